"""A first prediction does not wait for the compiler, and gives what compiled code gives."""

import os
import subprocess
import sys

import pytest

from helpers.reference import DATA

pytestmark = pytest.mark.skipif(bool(os.environ.get("NUMBA_DISABLE_JIT")), reason="compilation is off")

# The plugin, its training file, how many of its lines to predict, and the options of `learn` and of `classify`.
CASES = {
    "ner": ("namen.train.conll", 10, [], []),
    "ner with probabilities": ("namen.train.conll", 10, ["--learner", "crf"], ["--probabilities"]),
    "tagger": ("wortarten.train.conll", 10, ["--order", "2"], ["--k-best", "3"]),
    "chain": ("weather.train.dat", 8, [], []),
    "multiclass": ("filme.train.tsv", 6, [], []),
    "taxonomy": ("fragen.tsv", 6, [], []),
    "pcfg": ("toy.train.trees", 3, [], []),
}


def with_empty_cache(tmp_path, *command):
    environment = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path / "kernels")}
    done = subprocess.run([sys.executable, *map(str, command)], env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done


@pytest.mark.parametrize("case", CASES)
def test_small_inputs_are_answered_without_compiling(case, cli, write, tmp_path):
    name, lines, learning, classifying = CASES[case]
    training = DATA / name
    small = write(name, "".join(training.read_text(encoding="utf-8").splitlines(keepends=True)[:lines]))
    cli("learn", "--plugin", case.split()[0], *learning, training, "model")
    cli("classify", *classifying, small, "model", "compiled")
    done = with_empty_cache(tmp_path, "-m", "svmstruct", "classify", *classifying, small, "model", "plain")
    assert "compiling" not in done.stderr and "overflow" not in done.stderr
    assert (tmp_path / "plain").read_bytes() == (tmp_path / "compiled").read_bytes()


PROGRAM = """
import numpy as np

from svmstruct.base.haste import always_compiling, answering_quickly
from svmstruct.blocks import allow_uncompiled, kernel

@kernel
def add_one(numbers, at, step=1):
    numbers[at] += step

@kernel
def count(numbers, rounds):
    for _ in range(rounds):
        for at in range(len(numbers)):
            add_one(numbers, at)

def run(rounds):
    numbers = np.zeros(1000)
    count(numbers, rounds)
    assert (numbers == rounds).all()
    return bool(count.signatures)

{steps}
"""
STEPS = {
    "a large call is undone and made again": """
allow_uncompiled("__main__")
with answering_quickly():
    assert not run(2) and run(2000)
""",
    "small calls add up": """
allow_uncompiled("__main__")
with answering_quickly():
    assert [run(250) for _ in range(3)] == [False, False, True]
""",
    "other packages' kernels are always compiled": """
with answering_quickly():
    assert run(1)
""",
    "training is always compiled": """
allow_uncompiled("__main__")
with always_compiling(), answering_quickly():
    assert run(1)
""",
}


@pytest.mark.parametrize("case", STEPS)
def test_when_compiling_begins(case, write, tmp_path):
    with_empty_cache(tmp_path, write("program.py", PROGRAM.format(steps=STEPS[case])))


def test_a_cached_kernel_is_used(write, tmp_path):
    steps = 'allow_uncompiled("__main__")\nwith answering_quickly():\n    assert run(1)'
    with_empty_cache(tmp_path, write("program.py", PROGRAM.format(steps="run(1)")))
    with_empty_cache(tmp_path, write("program.py", PROGRAM.format(steps=steps)))
