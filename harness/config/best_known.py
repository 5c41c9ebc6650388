"""The best known values that a suite provides."""

from pathlib import Path

from relagg.core.errors import InputError
from relagg.harness.tasks import Instance
from relagg.instances.datasets.best_known import Reference, read_references


class BestKnownValues:
    """An instance entry's `best_known`: the name of a CSV file, or one number per grid point.

    Attributes:
        has_unmatched_file: Whether it is a file in which no instance has been found so far.
    """

    def __init__(
        self,
        setting: str | list[float] | None,
        directory: Path,
        dataset_count: int,
        point_count: int,
    ) -> None:
        self._table = read_references(directory / setting) if isinstance(setting, str) else None
        self._values = setting if isinstance(setting, list) else []
        if self._values and (dataset_count > 1 or len(self._values) != point_count):
            raise InputError(
                "best_known needs a value for each instance: a list with one for each count, or "
                "a file with the columns name and best_known."
            )
        self._point_count = point_count
        self.has_unmatched_file = self._table is not None

    def find_reference(self, instance: Instance, source: str, point_index: int) -> Reference | None:
        """Return the suite's value in relagg's objective, or else the library's value."""
        library_reference = instance.reference
        reference = self._find_suite_value(instance.name, source, point_index)
        if reference is None:
            return library_reference
        self.has_unmatched_file = False
        if (offset := instance.objective_offset) is not None:
            # A good LOLIB order scores at least half the offset, so a lower value must already
            # be in relagg's objective.
            is_converted = instance.sense == -1 and 2 * reference.value < offset
            if not is_converted:
                reference = reference._replace(value=offset - reference.value)
        # A suite that repeats the library's optimum keeps the library's proof.
        if (
            library_reference is not None
            and library_reference.proven
            and library_reference.value == reference.value
        ):
            return library_reference
        return reference

    def _find_suite_value(self, name: str, source: str, point_index: int) -> Reference | None:
        if self._values:
            return Reference(self._values[point_index], False, "the suite")
        if self._table is None:
            return None
        reference = self._table.find_reference(name)
        if reference is None and self._point_count == 1:
            return self._table.find_reference(source)
        return reference
