"""The agreement threshold of a table: the fraction above which two rows attract."""

from fractions import Fraction

from relagg.core.errors import InputError

DEFAULT_THRESHOLD = Fraction(1, 2)
MAX_DENOMINATOR = 1000


def parse_threshold(value: Fraction | float | str) -> Fraction:
    """Return `value` as a fraction in [0, 1] with a denominator of at most `MAX_DENOMINATOR`."""
    try:
        exact = Fraction(value if isinstance(value, str | Fraction) else float(value))
    except ValueError, TypeError, ArithmeticError:
        raise InputError(
            f"The threshold must be a fraction such as 2/3 or 0.6, or 'mean', not {value!r}."
        ) from None
    if not 0 <= exact <= 1:
        raise InputError(f"The threshold must be between 0 and 1, not {value}.")
    nearest = exact.limit_denominator(MAX_DENOMINATOR)
    if abs(nearest - exact) > 1e-7:
        raise InputError(
            f"The threshold's denominator may be at most {MAX_DENOMINATOR:,}. "
            f"The nearest such fraction to {value} is {nearest}."
        )
    return nearest
