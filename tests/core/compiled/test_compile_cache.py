"""The cache of compiled kernels never breaks a run, and never serves old code."""

import os
import shutil
import subprocess
import sys

import pytest

pytestmark = pytest.mark.skipif(bool(os.environ.get("NUMBA_DISABLE_JIT")), reason="compilation is off")
INNER = "from svmstruct.blocks import kernel\n@kernel\ndef inner(x):\n    return x + {}\n"
OUTER = """
import logging
from inner import inner, kernel
logging.basicConfig(level="INFO")

@kernel
def outer(x):
    return 2 * inner(x)

print(outer(1))
"""


@pytest.fixture
def runs(write, tmp_path):
    write("inner.py", INNER.format(1)), write("outer.py", OUTER)

    def run(count=1, folder=tmp_path, **environment):
        """What each of some simultaneous runs prints, and whether it compiled."""
        environment = {name: value for name, value in os.environ.items() if name != "NUMBA_CACHE_DIR"} | environment
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
        started = [
            subprocess.Popen([sys.executable, "-B", "outer.py"], cwd=folder, env=environment, **pipes)
            for _ in range(count)
        ]
        return [(out.strip(), "compiling" in err) for out, err in (process.communicate() for process in started)]

    return run


def test_races_damage_and_changes(runs, write, tmp_path):
    assert [out for out, _ in runs(4)] == ["4"] * 4
    assert runs() == [("4", False)]
    for path in tmp_path.rglob("*.kernel"):
        path.write_bytes(path.read_bytes()[:200])
    assert runs() == [("4", True)]
    write("inner.py", INNER.format(10))
    assert runs() == [("22", True)]


def test_nowhere_to_write(runs, write):
    blocked = str(write("__pycache__", "a file, so that no folder can be made here"))
    assert runs(HOME=blocked, XDG_CACHE_HOME=blocked) == [("4", True)]


REACHING = """
import logging
import sys

import inner
from inner import STEPS, Pair
from svmstruct.blocks import kernel
logging.basicConfig(level="INFO")

def scaled(factor):
    return kernel(lambda x: x * factor)

def twice(callee):
    return kernel(lambda x: callee(callee(x)))

@kernel
def through_module(x):
    return inner.add(x)

@kernel
def module_constant():
    return inner.SHIFT

@kernel
def imported_array():
    return STEPS[1]

@kernel
def field(pair):
    return pair.left

print({})
"""
REACHED = """
from collections import namedtuple
import numpy as np
from svmstruct.blocks import kernel

SHIFT = {shift}
STEPS = np.array([0, {shift}])
Pair = namedtuple("Pair", "{fields}")

@kernel
def add(x):
    return x + {shift}
"""


def test_changes_in_another_file_are_seen(runs, write):
    write("outer.py", REACHING.format("through_module(1), module_constant(), imported_array(), field(Pair(7, 8))"))
    write("inner.py", REACHED.format(shift=1, fields="left right"))
    assert runs() == [("2 1 1 7", True)]
    write("inner.py", REACHED.format(shift=30, fields="right left"))
    assert runs() == [("31 30 30 8", True)]
    write("inner.py", "NEIGHBOUR = 1\n" + REACHED.format(shift=30, fields="right left"))
    assert runs() == [("31 30 30 8", False)]


def test_closures_are_kept_apart(runs, write):
    write("inner.py", REACHED.format(shift=1, fields="left right"))
    # Compiled in separate runs, the two would get the same symbol from numba.
    for factor in (2, 3):
        write("outer.py", REACHING.format(f"twice(scaled({factor}))(1), scaled({factor})(1)"))
        assert runs() == [(f"{factor**2} {factor}", True)]
    write("outer.py", REACHING.format("twice(scaled(2))(1), twice(scaled(3))(1), scaled(2)(1), scaled(3)(1)"))
    assert runs() == [("4 9 2 3", False)]


def test_a_moved_folder_keeps_its_kernels(runs, tmp_path, tmp_path_factory):
    assert runs() == [("4", True)]
    moved = shutil.copytree(tmp_path, tmp_path_factory.mktemp("moved"), dirs_exist_ok=True)
    assert runs(folder=moved) == [("4", False)]


def test_a_constant_that_changes_during_a_run_does_not_reach_later_runs(runs, write):
    write("inner.py", "from svmstruct.blocks import kernel\nK = 1\n@kernel\ndef get():\n    return K\n")
    program = "import inner\n{}\ninner.K = 2\n@inner.kernel\ndef outer():\n    return inner.get()\nprint(outer())"
    write("outer.py", program.format("inner.kernel(lambda: inner.get())()"))
    assert runs()[0][0] == "1"  # numba freezes a constant when it compiles
    write("outer.py", program.format(""))
    assert runs()[0][0] == "2"


FROM_A_WHEEL = """
import os, pathlib
from svmstruct.compiled import prebuilt
prebuilt.FOLDER = pathlib.Path("kernels")
if "LEVELS" in os.environ:
    prebuilt.levels = os.environ["LEVELS"].split
"""


def test_the_kernels_of_a_wheel_are_used_only_where_they_fit(runs, write, tmp_path):
    write("outer.py", FROM_A_WHEEL + OUTER)
    assert runs(NUMBA_CACHE_DIR="built", NUMBA_CPU_NAME="generic") == [("4", True)]
    (tmp_path / "kernels").mkdir()
    for path in tmp_path.glob("built/**/*.kernel"):
        shutil.copy(path, tmp_path / "kernels")
    blocked = str(write("__pycache__", "a file, so that no folder can be made here"))
    read_only = {"HOME": blocked, "XDG_CACHE_HOME": blocked}
    assert runs(**read_only) == [("4", False)]
    assert runs(**read_only, LEVELS="another") == [("4", True)]
    write("inner.py", INNER.format(10))
    assert runs(**read_only) == [("22", True)]


AHEAD = """
import logging, os
from inner import inner
from svmstruct.compiled.ahead import compile_ahead
import helper
logging.basicConfig(level="INFO")
compile_ahead([inner], helper.use)
print(inner(1))
"""


@pytest.mark.parametrize(("work", "compiles_itself"), [("inner(1)", False), ("raise SystemExit(1)", True)])
def test_a_helper_process_compiles_unless_it_fails(work, compiles_itself, runs, write):
    write("helper.py", f"from inner import inner\ndef use():\n    {work}\n")
    write("outer.py", AHEAD)
    assert runs() == [("2", compiles_itself)]
