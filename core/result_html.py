"""The HTML that a notebook displays for a result."""

from html import escape
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from relagg.core.result import Result

_MAX_CLUSTERS = 30
_HEADER = "<tr><th>Cluster</th><th>Size</th><th></th></tr>"


def render_result(result: Result) -> str:
    """Return the verdict, and a table of the first clusters."""
    clusters = result.describe_clusters()
    rows = "".join(
        f"<tr><td>{label}</td><td>{size}</td><td style='text-align:left'>{escape(text)}</td></tr>"
        for label, (size, text) in enumerate(clusters[:_MAX_CLUSTERS])
    )
    html = f"<p><b>{escape(result.solver)}</b>: {result.verdict}</p><table>{_HEADER}{rows}</table>"
    if len(clusters) > _MAX_CLUSTERS:
        html += f"<p>and {len(clusters) - _MAX_CLUSTERS:,} more clusters</p>"
    return html
