"""Render each table and figure in every format in which a report offers it."""

import io
from collections.abc import Iterable

from relagg.reports.formats.csv import render_csv_table
from relagg.reports.formats.latex import render_latex_table
from relagg.reports.formats.markdown import render_markdown_table
from relagg.reports.parts import ReportFigure, ReportPart, ReportTable


def render_exports(parts: Iterable[ReportPart]) -> dict[str, bytes]:
    """Return the content of each exported file, by its path relative to the output directory."""
    files: dict[str, bytes] = {}
    for part in parts:
        if isinstance(part, ReportTable):
            contents = [
                render_csv_table(part),
                render_latex_table(part).encode(),
                render_markdown_table(part).encode(),
            ]
        elif isinstance(part, ReportFigure):
            contents = [_render_image(part, "png"), _render_image(part, "pdf")]
        else:
            continue
        files |= dict(zip(part.export_paths, contents, strict=True))
    return files


def _render_image(part: ReportFigure, image_format: str) -> bytes:
    import matplotlib

    buffer = io.BytesIO()
    # Journals reject the Type 3 fonts that matplotlib embeds by default.
    with matplotlib.rc_context({"pdf.fonttype": 42}):
        part.figure.savefig(buffer, format=image_format, dpi=150)
    return buffer.getvalue()
