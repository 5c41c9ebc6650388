"""Refuse by name the text formats that would otherwise be mistaken for delimited text."""

import re

from relagg.core.errors import InputError

_GRAPH_ADVICE = "Save it as GML or GraphML, or as CSV with the columns source, target and weight."
# A format's name, a pattern for the start of its files, and the advice.
_FORMATS = (
    (
        "a DOT graph",
        r"(?is)(?>\s|(?://|#)[^\n]*|/\*.*?\*/)*+(strict\s+)?(di)?graph\s*(\"[^\"]*\"|\w*)\s*\{",
        _GRAPH_ADVICE,
    ),
    ("a DIMACS file", r"(?>\s|c\b.*)*+p[ \t]+(?!cep)[a-z]+([ \t]+\d+){2,}\s*\n", _GRAPH_ADVICE),
    ("a GEXF graph", r"(?s)\s*(?=<).{0,2000}<gexf\b", _GRAPH_ADVICE),
    ("a GDF graph", r"(?i)\s*nodedef>", _GRAPH_ADVICE),
    ("a UCINET DL graph", r"(?i)\s*dl[\s,]+n[rc]?\s*=", _GRAPH_ADVICE),
    ("a LEDA graph", r"(?>\s|#.*)*+LEDA\.GRAPH", _GRAPH_ADVICE),
    ("a TSPLIB file", r"(?s)\s*NAME ?:.*\nDIMENSION ?:", _GRAPH_ADVICE),
    (
        "a PGN file of games",
        r'(?>\s|[%;].*)*+\[\w+ +".*"\]\s*\[\w+ +"',
        "Save it as CSV with the columns white, black and result.",
    ),
    (
        "an ABIF file of ballots",
        # Metadata before a ballot, a candidate's declaration, or a ballot with ratings.
        r"(?>\s|#.*)*+((\{.*\}\s*)+(#|=|\d+ *:)|= *\w+ *: *\[|\[.*\] *: *\w+\s*\n"
        r"|\d+ *: *(\[.*\]|[^\W\d]\w*)/\d+\s*[>=,\n])",
        "Save it as BLT or PrefLib, or with a ballot per line, such as '3: A > B = C'.",
    ),
)


def reject_foreign_format(prefix: str) -> None:
    """Raise `InputError` if `prefix` starts a file in a known format that no reader handles."""
    for description, pattern, advice in _FORMATS:
        if re.match(pattern, prefix):
            raise InputError(f"It is {description}, which relagg does not read. {advice}")
