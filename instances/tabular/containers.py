"""Parse a file into a `Sheet`: delimited text, a workbook, Parquet, JSON, ARFF, SPSS or Stata."""

import csv
import io
import re
from dataclasses import replace

from relagg.core.errors import InputError, make_unknown_name_error
from relagg.core.text import format_count
from relagg.instances.tabular.arff import read_arff
from relagg.instances.tabular.cell_text import normalize_text
from relagg.instances.tabular.columns import Column
from relagg.instances.tabular.delimited_text import read_delimited
from relagg.instances.tabular.file_content import PREFIX_BYTES, decode_prefix, decode_text
from relagg.instances.tabular.frames import convert_to_sheet
from relagg.instances.tabular.merged_cells import fill_merged_cells, iterate_ods_ranges
from relagg.instances.tabular.number_parsing import AMBIGUOUS_NUMERAL
from relagg.instances.tabular.sheet import Sheet

_WORKBOOK_SIGNATURE = re.compile(rb"PK\x03\x04|\xd0\xcf\x11\xe0")
_SPSS_SIGNATURE = re.compile(rb"\$FL[23]")
_STATA_SIGNATURE = re.compile(rb"<stata_dta>|[\x68-\x73][\x01\x02]\x01\x00")
_UNSUPPORTED_SIGNATURES = {
    "a PDF": rb"%PDF",
    "an R data file": rb"RD[XA]\d\n|[XB]\n\0\0\0",
    "a SAS file": rb"\0{12}\xc2\xea\x81\x60|HEADER RECORD\*{7}",
    "a portable SPSS file": rb"(?s).{0,80}SPSS PORT FILE",
    "a MATLAB file": rb"MATLAB \d",
    "an HDF5 file": rb"\x89HDF",
    "a NumPy file": rb"\x93NUMPY",
    "a pickle": rb"\x80[\x02-\x05]",
    "an Arrow or Feather file": rb"ARROW1|FEA1",
    "an SQLite database": rb"SQLite format",
    "an Access database": rb"\0\x01\0\0Standard",
    "an image": rb"\x89PNG|\xff\xd8\xff|GIF8[79]a",
    "rich text": rb"\{\\rtf",
    "HTML or XML": rb"(?i)(\xef\xbb\xbf)?\s*<(\?xml|!doctype|html|table)",
    "a Word or PowerPoint document": rb"(?s)PK\x03\x04.*(word|ppt)/(document|presentation)\.xml",
    "a bzip2 archive": rb"BZh\d1AY",
    "an xz archive": rb"\xfd7zXZ",
    "a Zstandard archive": rb"\x28\xb5\x2f\xfd",
    "a 7-Zip or RAR archive": rb"7z\xbc\xaf|Rar!\x1a",
    "a tar archive": rb"(?s).{257}ustar",
}


def read_sheet(content: bytes, header: bool | None = None, sheet_name: str | None = None) -> Sheet:
    """Parse `content` in the file format that its signature indicates.

    `header` says whether the first row names the columns; `None` infers it. `sheet_name` selects
    a sheet of a workbook.
    """
    for description, signature in _UNSUPPORTED_SIGNATURES.items():
        if re.match(signature, content[:PREFIX_BYTES]):
            raise InputError(
                f"It is {description}, which relagg does not read. Save the table as CSV."
            )
    if _WORKBOOK_SIGNATURE.match(content):
        return _read_workbook(content, header, sheet_name)
    if _SPSS_SIGNATURE.match(content) or _STATA_SIGNATURE.match(content):
        return _read_spss_or_stata(content)
    prefix = decode_prefix(content)
    if content.startswith(b"PAR1") or re.match(r'\s*(\[\s*)?\{\s*"', prefix):
        return _read_parquet_or_json(content)
    if re.match(r"(?i)(?>\s|%.*)*+@relation\b", prefix):
        return read_arff(decode_text(content))
    return read_delimited(decode_text(content), header)


def _make_parse_error(description: str, error: BaseException) -> InputError:
    first_line = str(error).partition("\n")[0]
    return InputError(f"It cannot be read as {description}: {first_line}")


def _read_parquet_or_json(content: bytes) -> Sheet:
    import polars as pl

    is_parquet = content.startswith(b"PAR1")
    try:
        if is_parquet:
            return convert_to_sheet(pl.read_parquet(content))
        document = decode_text(content).lstrip().encode()
        read_json = pl.read_json if document.startswith(b"[") else pl.read_ndjson
        return convert_to_sheet(read_json(document, infer_schema_length=None))
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError) as error:
        description = "Parquet" if is_parquet else "JSON lines, or a JSON list of records"
        raise _make_parse_error(description, error) from None


def _read_workbook(content: bytes, header: bool | None, sheet_name: str | None) -> Sheet:
    """Convert the worksheet to CSV, so that titles and headers are detected as they are in text."""
    from python_calamine import CalamineError, CalamineWorkbook

    is_ods = b"opendocument.spreadsheet" in content[:200]
    try:
        workbook = CalamineWorkbook.from_filelike(io.BytesIO(content))
        if sheet_name is not None and sheet_name not in workbook.sheet_names:
            raise make_unknown_name_error("sheet", sheet_name, workbook.sheet_names)
        worksheets = [
            workbook.get_sheet_by_name(name, load_merged_cells=not is_ods)
            for name in (workbook.sheet_names if sheet_name is None else [sheet_name])
        ]
        tables = [table for table in worksheets if min(table.height, table.width) > 1]
        if not tables:
            tables = [table for table in worksheets if table.height][:1]
        if len(tables) > 1:
            names = ", ".join(table.name for table in tables)
            raise InputError(f"It has several sheets ({names}). Choose one with --sheet.")
        if not tables:
            raise InputError("The file is empty.")
        table = tables[0]
        rows = table.to_python(skip_empty_area=False)
        ranges = iterate_ods_ranges(content, table.name) if is_ods else table.merged_cell_ranges
    except CalamineError as error:
        if content.startswith(b"PK") and b"xl/" not in content and b"mimetype" not in content:
            raise InputError("It is a ZIP archive, and not a workbook. Unzip it first.") from None
        raise _make_parse_error("a workbook", error) from None
    range_count = fill_merged_cells(rows, ranges)
    buffer = io.StringIO()
    csv.writer(buffer, lineterminator="\n").writerows(map(_narrow_to_int, row) for row in rows)
    sheet = read_delimited(buffer.getvalue().replace("\r", " "), header, ",")
    # Numeric cells were written with a decimal point. Only a text cell can be ambiguous.
    text_cells = (cell.strip() for row in rows for cell in row if isinstance(cell, str))
    ambiguous_cells = set(filter(AMBIGUOUS_NUMERAL.match, text_cells))
    columns = [
        replace(column, decimal=".") if ambiguous_cells.isdisjoint(column.values) else column
        for column in sheet.columns
    ]
    notes = [f"Filled {format_count(range_count, 'merged range')}."] if range_count else []
    return replace(sheet, columns=columns, notes=(*sheet.notes, *notes))


def _narrow_to_int(cell: object) -> object:
    """Return an integral float as an `int`, and any other cell unchanged."""
    return int(cell) if isinstance(cell, float) and cell.is_integer() else cell


def _read_spss_or_stata(content: bytes) -> Sheet:
    """Replace values by their labels, and values that are declared missing by empty cells."""
    is_spss = _SPSS_SIGNATURE.match(content) is not None
    description = "an SPSS file" if is_spss else "a Stata file"
    try:
        import pyreadstat
    except ImportError:
        raise InputError(f"It is {description}. To read it: pip install 'relagg[spss]'") from None
    read_file = pyreadstat.read_sav if is_spss else pyreadstat.read_dta
    try:
        cells_by_name, metadata = read_file(io.BytesIO(content), output_format="dict")
    except (
        pyreadstat.ReadstatError,
        pyreadstat.PyreadstatError,
        ValueError,
        OverflowError,
    ) as error:
        raise _make_parse_error(description, error) from None
    columns = []
    for name, cells in cells_by_name.items():
        value_labels = metadata.variable_value_labels.get(name, {})
        labels: dict[object, str] = {
            value: normalize_text(label) for value, label in value_labels.items()
        }
        levels = {labels[value]: value for value in value_labels if not isinstance(value, str)}
        labelled_cells = [labels.get(cell, cell) for cell in map(_narrow_to_int, cells)]
        title = normalize_text(metadata.column_names_to_labels.get(name))
        column = Column.from_cells(name, labelled_cells)
        nominal = metadata.variable_measure.get(name) == "nominal"
        columns.append(replace(column, title=title, decimal=".", levels=levels, nominal=nominal))
    return Sheet(columns)
