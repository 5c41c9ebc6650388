"""Format counts, and escape users' text for terminals, documents and spreadsheets."""

import re

# C0, DEL, C1, and the two noncharacters that XML forbids.
_ESCAPES = {
    code: chr(code).encode("unicode_escape").decode()
    for code in (*range(0x20), *range(0x7F, 0xA0), 0xFFFE, 0xFFFF)
}


def format_count(count: float, noun: str) -> str:
    """Return `count` and the regular `noun` in agreement, as in "1 order" and "1,200 orders"."""
    return f"1 {noun}" if count == 1 else f"{count:,.15g} {noun}s"


def escape_control_characters(text: str, keep: str = "") -> str:
    r"""Replace each control character that is not in `keep` by its escape, such as `\x1b`."""
    if text.isprintable():
        return text
    return text.translate(_ESCAPES | {ord(character): character for character in keep})


def escape_formula(text: str) -> str:
    """Prefix `text` with an apostrophe if a spreadsheet would evaluate it as a formula."""
    if text[:1].isalnum():
        return text
    is_formula = re.match(r"\s*([=@]|[+-].*[^\W\d]|[+-].*[(=+*/&^])", text) and len(text) > 1
    is_number = re.fullmatch(r"\s*[+-][\d.,]+(e[+-]?\d+)?", text, re.IGNORECASE)
    return f"'{text}" if is_formula and not is_number else text
