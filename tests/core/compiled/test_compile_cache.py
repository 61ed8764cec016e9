"""The cache of compiled kernels never breaks a run, and never serves old code."""

import os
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

    def run(count=1, **environment):
        """What each of some simultaneous runs prints, and whether it compiled."""
        environment = {name: value for name, value in os.environ.items() if name != "NUMBA_CACHE_DIR"} | environment
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
        started = [
            subprocess.Popen([sys.executable, "-B", "outer.py"], cwd=tmp_path, env=environment, **pipes)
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
