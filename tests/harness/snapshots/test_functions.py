import importlib
import os
import pickle
import subprocess
import sys
import threading
from pathlib import Path

import numpy as np
import pytest

from relagg import InputError
from relagg.harness.snapshots.functions import capture_function

SCRIPT = """
import dataclasses, enum, functools, random
from fractions import Fraction
from random import shuffle
import numba
import numpy as np

SCALE = 2
OFFSET = 5
UNUSED = 1
WORDS = {"alpha", "beta", "gamma", "delta"}
TABLE = np.arange(5000)
RATIO = Fraction(1, 3)

class Mode(enum.Enum):
    FAST = 1

@numba.njit
def add_offset(value):
    return value + OFFSET

@functools.cache
def count_down(value):
    return value and 1 + count_down(value - 1)

def compute_scaled(value, power=1, *, shift=0):
    return sum(SCALE * item**power + shift for item in [value])

def create_adder(increment):
    return lambda value: value + increment

add_one = create_adder(1)

@dataclasses.dataclass
class Search[T]:
    steps: int
    mode: Mode = Mode.FAST
    RESTARTS = 3

    def __call__(self, problem, run, depth=0):
        random.seed(0)
        items = list(range(9))
        shuffle(items)
        total = compute_scaled(self.steps) + count_down(4) + add_one(depth) + self.RESTARTS
        return items, total + len(WORDS) + TABLE[2500] + RATIO, "x" in {"x", "y", "z"}, add_offset

method = functools.partial(Search(7), depth=6)
"""


def capture_script(source):
    namespace = {"__name__": "__main__"}
    exec(source, namespace)
    return capture_function(namespace["method"], "method", Path.cwd())


@pytest.fixture
def import_helpers(tmp_path, monkeypatch):
    """A function that writes and imports the module `local_helpers`."""
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)

    def import_source(source):
        (tmp_path / "local_helpers.py").write_text(source)
        sys.modules.pop("local_helpers", None)
        importlib.invalidate_caches()
        return importlib.import_module("local_helpers")

    yield import_source
    sys.modules.pop("local_helpers", None)


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("SCALE = 2", "SCALE = 2.0"),
        ("OFFSET = 5", "OFFSET = 6"),
        ('"gamma"', '"epsilon"'),
        ("TABLE = np.arange(5000)", "TABLE = np.arange(5000); TABLE[2500] = 0"),
        ("Fraction(1, 3)", "Fraction(2, 3)"),
        ("FAST = 1", "FAST = 2"),
        ("value + OFFSET", "value - OFFSET"),
        ("@numba.njit", "@numba.njit(fastmath=True)"),
        ("and 1 +", "and 2 +"),
        ("power=1", "power=2"),
        ("shift=0", "shift=1"),
        ("SCALE * item", "SCALE + item"),
        ("create_adder(1)", "create_adder(2)"),
        ("RESTARTS = 3", "RESTARTS = 4"),
        ("Search(7)", "Search(8)"),
        ("depth=6", "depth=7"),
    ],
)
def test_digest_changes_with_each_dependency(old, new):
    assert capture_script(SCRIPT.replace(old, new)).digest != capture_script(SCRIPT).digest


def test_digest_ignores_layout_unused_globals_and_earlier_calls():
    edited = "# A comment.\n\n" + SCRIPT.replace("UNUSED = 1", "UNUSED = 2") + "method(0, 0)"
    assert capture_script(edited).digest == capture_script(SCRIPT).digest


def test_digest_is_equal_across_processes():
    footer = (
        "from relagg.harness.snapshots.functions import Path, capture_function\n"
        "print(capture_function(method, 'method', Path.cwd()).digest)"
    )
    environment = os.environ | {"PYTHONHASHSEED": "1"}
    output = subprocess.check_output([sys.executable, "-c", SCRIPT + footer], env=environment)
    assert output.decode().strip() == capture_script(SCRIPT).digest


def test_unpickled_function_returns_the_same_values():
    namespace = {"__name__": "__main__"}
    exec(SCRIPT, namespace)
    restored = pickle.loads(capture_script(SCRIPT).pickled_function)
    assert restored(None, None)[:3] == namespace["method"](None, None)[:3]


def test_unpickled_array_has_the_built_in_dtype():
    snapshot = capture_script("import numpy as np\nONES = np.ones(3, int)\nmethod = lambda: ONES")
    assert pickle.loads(snapshot.pickled_function)().dtype is np.dtype(int)


def test_unpickled_kernel_uses_changed_global():
    namespace = {"__name__": "__main__"}
    exec(SCRIPT, namespace)
    values = []
    for offset in (10, 20):
        namespace["OFFSET"] = offset
        snapshot = capture_function(namespace["add_offset"], "method", Path.cwd())
        values.append(pickle.loads(snapshot.pickled_function)(1))
    assert values == [11, 21]


def test_module_function_is_captured_with_its_current_globals(import_helpers, tmp_path):
    source = "SCALE = 1\ndef get_scale():\n    return SCALE\n"
    helpers = import_helpers(source)
    original = capture_function(helpers.get_scale, "method", tmp_path)
    helpers.SCALE = 2
    changed = capture_function(lambda: helpers.get_scale(), "method", tmp_path)
    assert capture_function(helpers.get_scale, "method", tmp_path).digest != original.digest
    helpers = import_helpers(source + "UNUSED = 0\n")
    assert capture_function(helpers.get_scale, "method", tmp_path).digest == original.digest
    assert pickle.loads(changed.pickled_function)() == 2


@pytest.mark.parametrize("is_import_deferred", [True, False])
def test_digest_covers_module_that_worker_imports(import_helpers, tmp_path, is_import_deferred):
    def read_deferred():
        import local_helpers

        return local_helpers.SCALE

    digests = []
    for scale in (1, 2, 1):
        helpers = import_helpers(f"import threading\nLOCK = threading.Lock()\nSCALE = {scale}")
        function = read_deferred if is_import_deferred else lambda module=helpers: module.SCALE
        snapshot = capture_function(function, "method", tmp_path)
        assert snapshot.source_files["local_helpers"] == tmp_path / "local_helpers.py"
        digests.append(snapshot.digest)
    assert digests[0] == digests[2] != digests[1]


def test_digest_is_never_repeated_for_dynamic_import():
    source = "import importlib\nmethod = lambda name: importlib.import_module(name)"
    assert capture_script(source).digest != capture_script(source).digest


def test_capture_function_rejects_unpicklable_global():
    lock = threading.Lock()
    with pytest.raises(InputError, match=r"'mine' cannot be pickled.*lock"):
        capture_function(lambda: lock, "mine", Path.cwd())
