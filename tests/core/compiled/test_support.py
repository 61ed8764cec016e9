"""The fallbacks must not hide that the installed numba has stopped working with us."""

import os

import pytest

from svmstruct.compiled.support import SUPPORT


@pytest.mark.skipif(bool(os.environ.get("NUMBA_DISABLE_JIT")), reason="compilation is off")
def test_the_installed_numba_needs_no_fallback():
    assert SUPPORT.cache and SUPPORT.fast_code
