"""The registry of readers."""

import pkgutil
from importlib import import_module

import pytest

from relagg import InputError, load
from relagg.instances import readers
from relagg.instances.format_detection import READERS


def test_registry_lists_every_reader_module_once():
    module_infos = pkgutil.walk_packages(readers.__path__, f"{readers.__name__}.")
    modules = [import_module(module_info.name) for module_info in module_infos]
    expected_names = [module.__name__ for module in modules if hasattr(module, "read_layout")]
    assert sorted(entry.reader.__name__ for entry in READERS) == sorted(expected_names)


def test_load_lists_formats_of_the_problem_for_unknown_format():
    with pytest.raises(
        InputError, match=r"Choose from: cplib, edges, graph, matrix, pace, table\."
    ):
        load("felines", problem="condorcet", format="blt")


def test_load_reads_table_with_html_cell_as_table(tmp_path):
    (tmp_path / "notes.csv").write_text("colour,note\nred,<b>hi</b>\nblue,ok\nred,fine\n")
    assert load(tmp_path / "notes.csv").kind == "condorcet"
