"""The input of a reader: a file's bytes or a sheet, with the read options."""

from functools import cached_property

from relagg.core.errors import InputError
from relagg.instances.read_options import ReadOptions
from relagg.instances.tabular.columns import Column, find_column, select_columns
from relagg.instances.tabular.containers import read_sheet
from relagg.instances.tabular.file_content import decode_prefix, decode_text
from relagg.instances.tabular.sheet import Sheet


class InputSource:
    """A file or a data frame. Each view of it is computed on first use, and shared by all readers.

    Attributes:
        prefix: The lossily decoded start of a file, or `""` for a data frame.
    """

    def __init__(self, content: bytes | Sheet, read_options: ReadOptions) -> None:
        self._content = content
        self.read_options = read_options
        self.prefix = decode_prefix(content) if isinstance(content, bytes) else ""

    @property
    def size(self) -> int:
        """The byte count of a file, or the cell count of a data frame."""
        content = self._content
        return len(content) * len(content.columns) if isinstance(content, Sheet) else len(content)

    def with_options(self, read_options: ReadOptions) -> InputSource:
        """Return this input with other `read_options`. It shares the sheet if they allow that."""
        source = InputSource(self._content, read_options)
        old = self.read_options
        is_same_sheet = (old.header, old.sheet) == (read_options.header, read_options.sheet)
        if is_same_sheet and "sheet" in vars(self):
            source.sheet = self.sheet
        return source

    @cached_property
    def text(self) -> str:
        if isinstance(self._content, Sheet):
            raise InputError("That format applies to text files, but the input is a data frame.")
        return decode_text(self._content)

    @cached_property
    def sheet(self) -> Sheet:
        if isinstance(self._content, Sheet):
            return self._content
        return read_sheet(self._content, self.read_options.header, self.read_options.sheet)

    @cached_property
    def columns(self) -> list[Column]:
        """The sheet's columns with the read options applied, without the ignored ones."""
        columns = self.read_options.apply_to_columns(self.sheet.columns, self.sheet.separator)
        ignored = set(select_columns(columns, self.read_options.ignore))
        if len(ignored) == len(columns):
            raise InputError("Every column is ignored.")
        return [column for column in columns if column not in ignored]

    def find_role_column(self, role: str) -> Column | None:
        """Return the last column that `--column` assigns to `role`, if any."""
        names = self.read_options.get_role_names(role)
        return find_column(self.columns, names[-1]) if names else None

    def find_id_column(self) -> Column | None:
        """Return the column that `--id` names, if any."""
        name = self.read_options.id_column_name
        return None if name is None else find_column(self.columns, name)

    def find_weight_column(self) -> Column | None:
        """Return the column that `--weights` names, if any."""
        name = self.read_options.weights
        return None if name is None else find_column(self.columns, name)

    def find_group_column(self) -> Column | None:
        """Return the column that `--by` names, if it is in the sheet and not in another file."""
        if not (name := self.read_options.by):
            return None
        return next((c for c in self.columns if c.name.casefold() == name.casefold()), None)

    def check_row_lengths(self) -> None:
        """Raise an error if a row has too few cells."""
        if message := self.sheet.short_row_error:
            raise InputError(f"{message} Write a missing cell as empty, or as '?'.")
