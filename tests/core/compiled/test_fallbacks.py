"""Whichever of numba's insides changes, kernels give the right results."""

import json
import os
import subprocess
import sys

import numpy as np
import pytest

pytestmark = pytest.mark.skipif(bool(os.environ.get("NUMBA_DISABLE_JIT")), reason="compilation is off")

PROGRAM = """
import builtins
import json

import numba
import numpy as np
from numba.core import caching, cpu, dispatcher, event

def fail(*arguments, **named):
    raise TypeError("this has changed")

def hide(*names):
    # Only from svmstruct, since numba itself needs them.
    plain_import = builtins.__import__
    def guarded_import(name, globals=None, locals=None, fromlist=(), level=0):
        if (globals or dict()).get("__name__", "").startswith("svmstruct") and set(names) & set(fromlist or ()):
            raise ImportError(name)
        return plain_import(name, globals, locals, fromlist, level)
    builtins.__import__ = guarded_import

{damage}

from svmstruct.blocks import LANES, borrowing_kernel, choose, exponentiate, load, splat, store, total, unsigned
from svmstruct.compiled.support import SUPPORT

@borrowing_kernel
def clip_and_double(numbers):
    result = 0.0
    for at in range(0, numbers.size, LANES):
        x = load(numbers, unsigned(at), numbers.size - at)
        result += total(x)
        store(numbers, at, numbers.size - at, choose(x, splat(0), splat(0), x) * splat(2))
    return result

numbers = np.arange(-8.0, 2.0).reshape(2, 5)
result = clip_and_double(numbers)
if {exponentiates}:
    exponentiate(numbers, numbers.size)
print(json.dumps([SUPPORT, result, numbers.ravel().tolist()]))
"""

OTHER_CACHE_PROTOCOL = """
plain_compile = dispatcher.Dispatcher.compile
def compile(self, signature):
    if type(self._cache) is not caching.NullCache:
        self._cache.load_overload(signature, self.targetctx, "a further argument")
    return plain_compile(self, signature)
dispatcher.Dispatcher.compile = compile
"""
OTHER_CACHE_ATTRIBUTE = """
shared = caching.NullCache()
def set_cache(self, cache):
    if type(cache) is not caching.NullCache:
        raise AttributeError("_cache")
dispatcher.Dispatcher._cache = property(lambda self: shared, set_cache)
"""
OTHER_EVENTS = """
plain_trigger = event.trigger_event
event.trigger_event = lambda kind, data=None: plain_trigger(kind, None if kind == "numba:compile" else data)
"""
NO_NRT_OPTION = """
plain_njit = numba.njit
numba.njit = lambda *arguments, **options: plain_njit(*arguments, **{
    name.replace("_nrt", "unknown_option"): value for name, value in options.items()
})
"""
FAILING_CODEC = "caching.CompileResultCacheImpl.reduce = fail"
FAILING_INTRINSIC = "from llvmlite import ir; ir.IRBuilder.shuffle_vector = fail"
WRONG_INTRINSIC = (
    "from svmstruct.compiled import vector_lanes as v; v._mask = lambda b, n: v._repeat(b, v.ir.IntType(1)(0))"
)

# The damage, and whether the cache and the fast code stay in use.
CASES = {
    "caching is missing": ("hide('caching')", False, True),
    "serialize is missing": ("hide('serialize')", False, True),
    "rtsys and events are missing": ("hide('rtsys', 'event')", False, True),
    "the cache is called differently": (OTHER_CACHE_PROTOCOL, False, True),
    "the cache cannot be replaced": (OTHER_CACHE_ATTRIBUTE, False, True),
    "saving fails, and events differ": (FAILING_CODEC + OTHER_EVENTS, True, True),
    "_nrt is unknown": (NO_NRT_OPTION, True, False),
    "intrinsics are missing": ("hide('lower_builtin')", True, False),
    "an intrinsic fails": (FAILING_INTRINSIC, True, False),
    "an intrinsic is wrong": (WRONG_INTRINSIC, True, False),
}


def check(write, damage, cache=True, fast_code=True, exponentiates=False):
    program = write("program.py", PROGRAM.format(damage=damage, exponentiates=exponentiates))
    environment = os.environ | {"NUMBA_CACHE_DIR": str(program.parent / "kernels")}
    done = subprocess.run([sys.executable, program], env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    support, result, numbers = json.loads(done.stdout)
    expected = 2 * np.minimum(np.arange(-8.0, 2.0), 0)
    assert result == -35
    assert numbers == pytest.approx(np.exp(expected) if exponentiates else expected, rel=1e-13)
    assert support == [cache, fast_code]
    assert ("does not fully support numba" in done.stderr) == (not cache or not fast_code)


@pytest.mark.parametrize("case", CASES)
def test_results_are_right_when(case, write):
    check(write, *CASES[case], exponentiates=case == "intrinsics are missing")


def test_loading_may_fail(write, tmp_path):
    check(write, "")
    assert list(tmp_path.rglob("*.kernel"))
    check(write, "caching.CompileResultCacheImpl.rebuild = fail")
    check(write, "from svmstruct.compiled import cache; cache.rtsys = cache.serialize = None")
