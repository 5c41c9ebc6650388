"""The placeholders in a command: `{name}` is replaced, and `{{name}}` is the literal `{name}`."""

import re
from collections.abc import Mapping, Sequence

_PATTERN = re.compile(r"\{(?P<literal>\{\w+\})\}|\{(?P<name>\w+)\}")


def find_placeholders(arguments: Sequence[str]) -> set[str]:
    return {match["name"] for match in _find_matches(arguments)}


def find_required_placeholders(arguments: Sequence[str]) -> set[str]:
    """Return the names except in a shell's `${HOME}` and in a regular expression's `{3}`."""
    return {
        match["name"]
        for match in _find_matches(arguments)
        if not match["name"].isdecimal() and not match.string.endswith("$", 0, match.start())
    }


def substitute_placeholders(
    arguments: Sequence[str], values: Mapping[str, object], *, keep_escapes: bool = False
) -> list[str]:
    """Replace each `{name}` that is in `values`. Set `keep_escapes` if another pass follows."""

    def format_value(match: re.Match[str]) -> str:
        if match["literal"]:
            return match[0] if keep_escapes else match["literal"]
        value = values.get(match["name"], match[0])
        return str(value).lower() if isinstance(value, bool) else str(value)

    return [_PATTERN.sub(format_value, argument) for argument in arguments]


def _find_matches(arguments: Sequence[str]) -> list[re.Match[str]]:
    return [
        match for argument in arguments for match in _PATTERN.finditer(argument) if match["name"]
    ]
