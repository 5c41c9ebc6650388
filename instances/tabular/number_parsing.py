"""Parse numbers that have units, digit grouping, and a point or a comma as the decimal mark.

A numeral is the text of a number without its unit, such as `-1.200,5`.
"""

import re
from collections.abc import Iterable, Sequence

import numpy as np

from relagg.core.jit.kernels import Array
from relagg.instances.tabular.cell_text import NUMERIC_MISSING_KEYS

# The groups are the currency symbol, the numeral and the unit.
QUANTITY = re.compile(r"([$€£]?) ?([-+]?(?:\d[\d., ']*|[.,]\d+)(?:e[-+]?\d+)?) ?([^\d]{0,8})")
# A numeral such as `1.200`, which is 1200 or 1.2 depending on the decimal mark.
AMBIGUOUS_NUMERAL = re.compile(r"[-+]?[1-9]\d{0,2}[.,]\d{3}")
_ACCOUNTING_NEGATIVE = re.compile(r"\(([\d.,]+)\)|([\d.,]+)-")
_REPEATED_GROUPING = re.compile(r"[-+]?[1-9]\d{0,2}([.,])\d{3}(\1\d{3})+")
_GROUPED_INTEGER = re.compile(r"[-+]?\d{1,3}([.,]\d{2,3})*[.,]\d{3}")
OPPOSITE_MARK = {".": ",", ",": "."}


def extract_numerals(keys: Sequence[str]) -> list[str] | None:
    """Return each key's numeral, or `""` for a missing value.

    Return `None` if a key is not numeric or the keys have different units.
    """
    numerals = []
    units = {""}
    for key in keys:
        if key.isdecimal():
            numerals.append(key)
            continue
        if key in NUMERIC_MISSING_KEYS:
            numerals.append("")
            continue
        if negative := _ACCOUNTING_NEGATIVE.fullmatch(key):
            key = f"-{negative[1] or negative[2]}"
        if not (match := QUANTITY.fullmatch(key)):
            return None
        numerals.append(match[2].replace(" ", "").replace("'", ""))
        units.add(match[1] + match[3].removesuffix("s"))  # `1 star` and `2 stars` share a unit.
    return numerals if len(units) <= 2 else None


def infer_decimal_mark(numeral: str) -> str | None:
    """Return the decimal mark that `numeral` implies without context, if there is one."""
    mark_index = max(numeral.rfind("."), numeral.rfind(","))
    if mark_index < 0 or AMBIGUOUS_NUMERAL.fullmatch(numeral):
        return None
    grouping = _REPEATED_GROUPING.fullmatch(numeral)
    return OPPOSITE_MARK[grouping[1]] if grouping else numeral[mark_index]


def parse_numerals(numerals: list[str], default_mark: str) -> Array | None:
    """Return the numerals as floats, with NaN for `""`, or `None` if one is malformed.

    `default_mark` is the decimal mark of the numerals that do not imply one.
    """
    try:
        if default_mark == "." and not re.search(r",|\.\d+\.", " ".join(numerals)):
            return np.array([float(numeral or "nan") for numeral in numerals])
        return np.array([_parse_numeral(n, default_mark) if n else np.nan for n in numerals])
    except ValueError:
        return None


def _parse_numeral(numeral: str, default_mark: str) -> float:
    decimal_mark = infer_decimal_mark(numeral) or default_mark
    grouping_mark = OPPOSITE_MARK[decimal_mark]
    integer_part, _, fraction_part = numeral.partition(decimal_mark)
    if grouping_mark in integer_part and not _GROUPED_INTEGER.fullmatch(integer_part):
        raise ValueError(f"The digit grouping of {numeral!r} is invalid.")
    digits = integer_part.replace(grouping_mark, "")
    return float(f"{digits}.{fraction_part}" if fraction_part else digits)


def parse_plain_numbers(texts: Iterable[str]) -> list[float]:
    """Return the values of the texts that are plain decimal numbers, and skip the other texts."""
    return [float(text) for text in texts if re.fullmatch(r"-?\d+(\.\d+)?", text)]
