"""Read a file of best known objective values, such as a library's `values.csv`."""

import csv
import math
import re
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from relagg.core.errors import InputError
from relagg.instances.tabular.file_content import decode_text, read_bytes

_BOOLEAN_BY_TEXT = {
    **dict.fromkeys(("true", "yes", "1"), True),
    **dict.fromkeys(("false", "no", "0", ""), False),
}


class Reference(NamedTuple):
    """A best known value, whether it is published as optimal, and who published it."""

    value: float
    proven: bool
    source: str


class ReferenceTable(dict[str, Reference]):
    """Reference values by instance name, which may have the prefix `family/`."""

    def find_reference(self, instance: str) -> Reference | None:
        """Return the entry for the longest listed tail of the name or path `instance`.

        A match that includes the file suffix takes precedence over one without it.
        """
        for name in (instance, remove_file_suffix(instance)):
            components = name.split("/")
            for start in range(len(components)):
                if (tail := "/".join(components[start:])) in self:
                    return self[tail]
        return None


def remove_file_suffix(name: str) -> str:
    return re.sub(r"(\.gr|\.[a-zA-Z]\w{2,6})?(\.gz)?$", "", name)


def read_references(path: Path) -> ReferenceTable:
    """Read the columns `name` and `best_known`, and optionally `family`, `proven` and `source`."""
    references = ReferenceTable()
    try:
        for row in read_rows(path):
            name = "/".join(filter(None, [row.get("family"), row["name"].strip()]))
            if name in references:
                raise InputError(f"It lists {name} twice.")
            references[name] = parse_reference(row, path.name)
    except (InputError, csv.Error) as error:
        raise InputError(f"{path.name}: {error}") from None
    return references


def read_rows(path: Path) -> list[dict[str, str]]:
    """Return the rows that have a `best_known` value."""
    rows = csv.DictReader(decode_text(read_bytes(path)).splitlines(), restval="")
    if not {"name", "best_known"} <= set(rows.fieldnames or ()):
        raise InputError("It needs the columns name and best_known, separated by commas.")
    return [row for row in rows if row["best_known"].strip()]


def parse_reference(row: dict[str, str], default_source: str) -> Reference:
    is_proven = _BOOLEAN_BY_TEXT.get(row.get("proven", "").strip().lower())
    if is_proven is None:
        raise InputError(f"The column proven must be true or false, not {row['proven']!r}.")
    value = _parse_number(row["best_known"])
    return Reference(value, is_proven, row.get("source") or default_source)


def _parse_number(text: str) -> float:
    """Parse a finite number. An integer stays an `int`, so that it keeps all its digits."""
    with suppress(ValueError):
        if math.isfinite(value := float(text)):
            return int(text) if re.fullmatch(r"\s*[+-]?\d+\s*", text) else value
    raise InputError(f"{text!r} is not a number.")
