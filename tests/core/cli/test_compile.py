"""`svmstruct compile` leaves nothing for the usual runs to compile."""

import os
import subprocess
import sys

import pytest

from helpers.reference import DATA

PROGRAM = """
import sys

from svmstruct.base.haste import always_compiling
from svmstruct.cli import main
from svmstruct.compiled.notices import _kernels

def loaded():
    return {(kernel.py_func.__name__, signature) for kernel in _kernels for signature in kernel.signatures}

plugin, data = sys.argv[1:]
assert main(["compile", "--plugin", plugin]) == 0
before = loaded()
with always_compiling():
    for learner in ("svm", "crf"):
        assert main(["learn", "--plugin", plugin, "--learner", learner, data, "model"]) == 0
        assert main(["classify", data, "model", "predictions"]) == 0
assert before and loaded() == before, loaded() - before
"""


@pytest.mark.skipif(bool(os.environ.get("NUMBA_DISABLE_JIT")), reason="compilation is off")
@pytest.mark.parametrize(("plugin", "data"), [("ner", "namen.train.conll"), ("multiclass", "filme.train.tsv")])
def test_nothing_is_left_to_compile(plugin, data, tmp_path):
    command = [sys.executable, "-c", PROGRAM, plugin, DATA / data]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr[-3000:]
    assert done.stdout.startswith(f"{plugin}: ready")


def test_a_learner_that_does_not_suit_the_plugin_is_passed_over(cli):
    assert cli("compile", "--plugin", "ranking").out.startswith("ranking: ready")


def test_a_plugin_without_samples_is_told_what_to_do(cli, write):
    plugin = write("own.py", "import svmstruct\n\n@svmstruct.hookimpl\ndef psi(x, y):\n    return {y: x}\n")
    assert "run learn and classify" in cli("compile", "--plugin", plugin).message
    assert "nre" in cli("compile", "--plugin", "nre", status=2).message
