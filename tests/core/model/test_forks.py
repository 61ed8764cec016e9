"""A child that is forked while another thread is in the middle of something can do that thing itself."""

import multiprocessing
import sys
import threading
import types
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

import svmstruct
from svmstruct.blocks import cached_attribute, import_file, kernel

pytestmark = [
    pytest.mark.filterwarnings("ignore::DeprecationWarning"),
    pytest.mark.skipif("fork" not in multiprocessing.get_all_start_methods(), reason="this system cannot fork"),
]


class Gate:
    """Holds up the first thread that passes, until it is opened."""

    def __init__(self):
        self.reached, self.opened = threading.Event(), threading.Event()

    def __call__(self, patience=30):
        if not self.reached.is_set():
            self.reached.set()
            self.opened.wait(patience)


def works_in_a_child(check, gate, meanwhile):
    with ThreadPoolExecutor(1) as pool:
        held = pool.submit(meanwhile)
        assert gate.reached.wait(30)
        child = multiprocessing.get_context("fork").Process(target=lambda: sys.exit(not check()))
        child.start(), gate.opened.set(), child.join(60), child.kill(), held.result()
    return child.exitcode == 0


@pytest.fixture
def gate(monkeypatch):
    """A plugin file gets it by `from gates import gate`."""
    monkeypatch.setitem(sys.modules, "gates", types.SimpleNamespace(gate=Gate()))
    return sys.modules["gates"].gate


def test_a_cached_attribute(gate):
    class State:
        @cached_attribute
        def table(self):
            gate()
            return [1]

    state = State()
    assert works_in_a_child(lambda: state.table == [1], gate, lambda: state.table)
    assert state.table is state.table


def test_nothing_uses_the_cached_property_that_locks():
    root = Path(svmstruct.__file__).parent
    files = [*root.rglob("*.py"), *root.parent.glob("plugins/**/*.py")]
    assert [file.name for file in files if "cached_property" in file.read_text(encoding="utf-8")] == ["cached.py"]


def test_compiling(gate):
    from numba.core.compiler_lock import global_compiler_lock

    def compile_slowly():
        with global_compiler_lock:
            gate(patience=0.3)  # the fork waits for this

    assert works_in_a_child(lambda: kernel(lambda number: number + 1)(1) == 2, gate, compile_slowly)


def test_loading_a_plugin_file(gate, write):
    path = write("mine.py", "from gates import gate\ngate()\nis_whole = True")
    assert works_in_a_child(lambda: import_file(path).is_whole, gate, lambda: import_file(path))


def test_a_second_thread_waits_for_the_whole_plugin_file(gate, write):
    path = write("mine.py", "from gates import gate\ngate(patience=0.3)\nis_whole = True")
    with ThreadPoolExecutor(1) as pool:
        first = pool.submit(import_file, path)
        assert gate.reached.wait(30) and import_file(path).is_whole and import_file(path) is first.result()


def test_an_interrupted_plugin_file_is_run_again(write):
    path = write("mine.py", "raise KeyboardInterrupt")
    for _ in range(2):
        with pytest.raises(KeyboardInterrupt):
            import_file(path)
