"""Read a design: the level of each option on each component."""

from relagg.core.errors import InputError, make_unknown_name_error
from relagg.instances.tabular.cell_text import make_key
from relagg.instances.tabular.sheet import Sheet
from relagg.problems.orders.design import Design


def read_design(sheet: Sheet, options: list[str]) -> Design:
    """Read a sheet with the options in its first named column, and a column per component."""
    columns = [column for column in sheet.columns if column.name]
    if len(columns) < 2:
        raise InputError("A design needs a column of options, and one column per component.")
    option_column, *component_columns = columns
    option_by_key = {make_key(option): option for option in options}
    row_options = [
        name if name in options else option_by_key.get(make_key(name), name)
        for name in option_column.get_cells()
    ]
    for option in options:
        if option not in row_options:
            raise make_unknown_name_error("option in the design", option, row_options)
    if len(set(row_options)) < len(row_options):
        raise InputError("The design lists an option twice.")
    levels_by_component = {}
    level_columns = []
    for column in component_columns:
        column.check_no_missing("a level")
        level_by_key: dict[str, str] = {}
        level_columns.append(
            [level_by_key.setdefault(make_key(cell), cell) for cell in column.get_cells()]
        )
        levels_by_component[column.name] = list(level_by_key.values())
    level_rows = zip(*level_columns, strict=True)
    return Design(levels_by_component, dict(zip(row_options, level_rows, strict=True)))
