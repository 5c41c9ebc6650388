"""A file that mirrors a run's statistics, so that they outlive a killed worker.

A method may update a statistic in its inner loop. An update overwrites that statistic's entry in
place, which takes one system call and does not wake the executor.
"""

import os
import struct
import threading
from pathlib import Path

from relagg.harness.storage.records import Number

_FILE_NAME = "statistics.bin"
# An entry is the name's length in bytes, the value, and the name.
_LENGTH = struct.Struct("<I")
_VALUE = struct.Struct("<d")


class StatisticsWriter:
    """Writes the file in `directory`, and replaces that of an earlier run."""

    def __init__(self, directory: Path) -> None:
        self._file = (directory / _FILE_NAME).open("wb", buffering=0)
        self._value_offsets: dict[str, int] = {}
        self._lock = threading.Lock()

    def write_statistic(self, name: str, value: Number) -> None:
        packed_value = _VALUE.pack(value)
        with self._lock:
            if self._file.closed:  # The method overran its time limit.
                return
            if name in self._value_offsets:
                os.pwrite(self._file.fileno(), packed_value, self._value_offsets[name])
                return
            encoded_name = name.encode()
            self._value_offsets[name] = self._file.tell() + _LENGTH.size
            self._file.write(_LENGTH.pack(len(encoded_name)) + packed_value + encoded_name)

    def close(self) -> None:
        with self._lock:
            self._file.close()


def read_statistics(directory: Path) -> dict[str, Number]:
    content = (directory / _FILE_NAME).read_bytes()
    statistics: dict[str, Number] = {}
    offset = 0
    while offset < len(content):
        (name_length,) = _LENGTH.unpack_from(content, offset)
        (value,) = _VALUE.unpack_from(content, offset + _LENGTH.size)
        name_offset = offset + _LENGTH.size + _VALUE.size
        offset = name_offset + name_length
        name = content[name_offset:offset].decode()
        statistics[name] = int(value) if value.is_integer() else value
    return statistics
