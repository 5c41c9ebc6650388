"""Download the US Census 1990 table into the cache."""

import os
import shutil
import tempfile
import zipfile
from pathlib import Path

from relagg.core.errors import InputError

URL = "https://archive.ics.uci.edu/static/public/116/us+census+data+1990.zip"
FILE_NAME = "USCensus1990.data.txt"
ROW_COUNT = 2_458_285
COLUMN_COUNT = 69
HEADER_PREFIX = b"caseid,dAge,dAncstry1,dAncstry2,iAvail,"


def get_cache_path() -> Path:
    from platformdirs import user_cache_path

    return Path(os.environ.get("RELAGG_CACHE") or user_cache_path("relagg")) / FILE_NAME


def fetch_table(source: str = URL, show_progress: bool = True) -> Path:
    """Validate and cache the table from `source`: the URL or path of a zip or text file."""
    cache_path = get_cache_path()
    if cache_path.exists() and source == URL:
        return cache_path
    cache_path.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=cache_path.parent) as directory:
        table_path = Path(directory, FILE_NAME)
        try:
            local_path = source
            if "://" in source:
                import pooch

                pooch.get_logger().setLevel("WARNING")
                local_path = pooch.retrieve(
                    source, None, "download", directory, progressbar=show_progress
                )
            if zipfile.is_zipfile(local_path):
                _extract_table(local_path, table_path, source)
            else:
                shutil.copyfile(local_path, table_path)
        except (OSError, zipfile.BadZipFile) as error:
            raise InputError(
                f"Cannot get {source}: {error}. With your own copy: relagg fetch census --from FILE"
            ) from None
        _validate_table(table_path, source)
        table_path.replace(cache_path)
    return cache_path


def _extract_table(archive_path: str, table_path: Path, source: str) -> None:
    with zipfile.ZipFile(archive_path) as archive:
        members = [name for name in archive.namelist() if Path(name).name == FILE_NAME]
        if not members:
            raise InputError(f"{source} has no member {FILE_NAME}.")
        Path(archive.extract(members[0], table_path.parent)).replace(table_path)


def _validate_table(table_path: Path, source: str) -> None:
    with table_path.open("rb") as file:
        header = file.readline(10_000)
        if not header.startswith(HEADER_PREFIX) or header.count(b",") != COLUMN_COUNT - 1:
            raise InputError(f"{source} does not have the Census table's header.")
        row_count = sum(line.count(b",") == COLUMN_COUNT - 1 for line in file)
    if row_count != ROW_COUNT:
        raise InputError(
            f"{source} has {row_count:,} complete rows, but the Census table has {ROW_COUNT:,}."
        )
