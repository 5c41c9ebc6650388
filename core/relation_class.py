"""The five classes of transitive relations, defined by the states that a pair may take."""

from typing import NamedTuple


class RelationClass(NamedTuple):
    """The transitive relations x in which every pair a ≠ b has an allowed state (x_ab, x_ba).

    It is a tuple of Booleans, so a kernel can take it and read its fields, but not its properties.

    Attributes:
        allows_tie: Whether (1, 1) is allowed. If not, x_ab + x_ba ≤ 1.
        allows_strict: Whether (1, 0) and (0, 1) are allowed. If not, x_ab = x_ba.
        allows_incomparable: Whether (0, 0) is allowed. If not, x_ab + x_ba ≥ 1.
    """

    allows_tie: bool
    allows_strict: bool
    allows_incomparable: bool

    @property
    def name(self) -> str:
        """The key in `RELATION_CLASSES`, such as "weak"."""
        return next(name for name, value in RELATION_CLASSES.items() if value == self)

    @property
    def noun(self) -> str:
        """The term for one relation of this class, such as "weak order"."""
        return self.name if self in (PARTITION, PREORDER) else f"{self.name} order"

    @property
    def states(self) -> tuple[tuple[int, int], ...]:
        """The allowed values of (x_ab, x_ba)."""
        is_allowed = {
            (1, 0): self.allows_strict,
            (0, 1): self.allows_strict,
            (1, 1): self.allows_tie,
            (0, 0): self.allows_incomparable,
        }
        return tuple(state for state in is_allowed if is_allowed[state])

    @property
    def variables_per_pair(self) -> int:
        """1 if x_ab determines x_ba, as in a partition or a linear order, and otherwise 2."""
        return 1 if len(self.states) == 2 else 2


PARTITION = RelationClass(allows_tie=True, allows_strict=False, allows_incomparable=True)
LINEAR_ORDER = RelationClass(allows_tie=False, allows_strict=True, allows_incomparable=False)
WEAK_ORDER = RelationClass(allows_tie=True, allows_strict=True, allows_incomparable=False)
PARTIAL_ORDER = RelationClass(allows_tie=False, allows_strict=True, allows_incomparable=True)
PREORDER = RelationClass(allows_tie=True, allows_strict=True, allows_incomparable=True)

RELATION_CLASSES = {
    "partition": PARTITION,
    "linear": LINEAR_ORDER,
    "weak": WEAK_ORDER,
    "partial": PARTIAL_ORDER,
    "preorder": PREORDER,
}
