"""Render a table or a report as Markdown."""

from collections.abc import Iterable

from relagg.reports.formats.escaping import escape_markdown
from relagg.reports.parts import Heading, Paragraph, ReportFigure, ReportPart, ReportTable


def render_markdown_document(
    title: str, findings: Iterable[str], parts: Iterable[ReportPart]
) -> str:
    lines = [f"# {escape_markdown(title)}", ""]
    lines += [f"- {escape_markdown(finding)}" for finding in findings]
    for part in parts:
        lines += ["", _render_part(part).rstrip()]
    return "\n".join(lines) + "\n"


def render_markdown_table(table: ReportTable) -> str:
    rows = [[escape_markdown(cell) for cell in row] for row in table.cells]
    for i, heading in table.bold_cells:
        j = table.headings.index(heading)
        rows[i][j] = f"**{rows[i][j]}**"
    headings = [escape_markdown(heading) for heading in table.headings]
    alignments = ["---:" if is_numeric else "---" for is_numeric in table.is_numeric]
    body = "".join(f"| {' | '.join(row)} |\n" for row in [headings, alignments, *rows])
    return f"{escape_markdown(table.caption)}\n\n{body}"


def _render_part(part: ReportPart) -> str:
    match part:
        case Heading():
            return f"## {escape_markdown(part.text)}"
        case Paragraph():
            return escape_markdown(part.text)
        case ReportTable():
            return render_markdown_table(part)
        case ReportFigure():
            return f"![{part.name}](figures/{part.name}.png)\n\n{escape_markdown(part.caption)}"
