import inspect
import pydoc
import re
import subprocess
import sys
from pathlib import Path

import pytest

import relagg


def test_mypy_reveals_type_of_every_public_name(tmp_path):
    lines = ["import relagg", *(f"reveal_type(relagg.{name})" for name in relagg.__all__)]
    (tmp_path / "use.py").write_text("\n".join([*lines, "relagg.sovle"]))
    command = [
        sys.executable,
        "-m",
        "mypy",
        "--follow-imports=silent",
        "--no-site-packages",
        "use.py",
    ]
    environment = {"MYPYPATH": str(Path(relagg.__file__).parents[1])}
    output = subprocess.run(
        command, cwd=tmp_path, env=environment, capture_output=True, text=True
    ).stdout
    assert (
        len(re.findall(r'Revealed type is "(Overload\()?def', output)) == len(relagg.__all__) > 20
    )
    assert "-> relagg.core.result.Result" in output
    assert 'has no attribute "sovle"' in output


def test_every_public_name_loads():
    assert all(getattr(relagg, name).__name__ == name for name in relagg.__all__)


@pytest.mark.parametrize("name", relagg.__all__)
def test_public_name_and_its_members_can_be_inspected(name):
    """An annotation that is imported under TYPE_CHECKING would raise `NameError` here."""
    value = getattr(relagg, name)
    functions = [value]
    if inspect.isclass(value):
        members = [member for key, member in inspect.getmembers(value) if not key.startswith("_")]
        functions = [value.__init__, *members]
        functions += [getattr(member, "fget", getattr(member, "func", None)) for member in members]
    for function in functions:
        if inspect.isfunction(function) or inspect.ismethod(function):
            inspect.signature(function)
    assert name in pydoc.render_doc(value)
