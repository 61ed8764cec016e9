"""`svmstruct check` passes every bundled plugin, and names the hook behind each planted fault."""

import subprocess
import sys

import pytest

from helpers.plugins import OUTPUTS, SOUND
from helpers.reference import DATA
from svmstruct.testing import assert_conforms, check

FAULTS = {
    "ignores the loss": ("most_violated", " + (1 - np.eye(3)[y])", ""),
    "flips the loss": ("most_violated", "scores + (1", "scores - (1"),
    "greedy": ("predict", "decode(*tables(w, x))", "tables(w, x)[0].argmax(axis=1).tolist()"),
    "adds its score": ("predict", "return decode(*tables(w, x))", "return 1.5, decode(*tables(w, x))"),
    "omits a feature": ("psi", '    names += [("step", a, b) for a, b in zip(y, y[1:])]\n', ""),
    "loss of the truth": ("loss", "return sum(a != b", "return 1 + sum(a != b"),
    "changes x": ("predict", "    return decode(*tables(w, x))", "    x.reverse()\n    return decode(*tables(w, x))"),
    "not finite": ("psi", "names.count(name) for", "np.inf for"),
    "raises": ("loss", "return sum(a != b", "return 1 / 0 * sum(a != b"),
}


@pytest.mark.parametrize("listed", ["", OUTPUTS], ids=["candidates", "outputs"])
@pytest.mark.parametrize("fault", FAULTS)
def test_planted_faults_are_named(cli, write, fault, listed):
    hook, right, wrong = FAULTS[fault]
    assert right in SOUND
    write("mine.py", SOUND.replace(right, wrong) + listed)
    assert cli("check", "--plugin", "mine.py", "--json", "mine.py", status=1).json["failed"] == [hook]


def test_a_failure_shows_the_smallest_example_and_both_outputs(cli, write):
    write("mine.py", SOUND + OUTPUTS)
    assert cli("check", "--plugin", "mine.py", "--json", "mine.py").json["failed"] == []
    write("mine.py", SOUND.replace(*FAULTS["greedy"][1:]) + OUTPUTS)
    out = cli("check", "--plugin", "mine.py", "mine.py", status=1).out
    assert "x: ['b', 'a']" in out and "returned: " in out and "missed: " in out and out.count("[score ") == 2


def test_an_inexact_search_is_measured_instead(write):
    path = write(
        "mine.py", SOUND.replace(*FAULTS["greedy"][1:]) + "@svmstruct.hookimpl\ndef inexact():\n    return True\n"
    )
    report = check(path, path)
    assert not report.failed and report.beaten["predict"] > 0 == report.beaten["most_violated"]


@pytest.mark.parametrize(
    ("hook", "code"),
    [
        ("k_best", "def k_best(w, x, k):\n    return outputs(x)[:k]"),
        ("k_best", "def k_best(w, x, k):\n    return [predict(w, x)] * k"),
        ("best_per_loss", "def best_per_loss(w, x, y):\n    return [predict(w, x)]"),
        ("expectation", "def expectation(w, x):\n    return 0.0, psi(x, predict(w, x))"),
    ],
)
def test_optional_hooks_are_checked(write, hook, code):
    path = write("mine.py", f"{SOUND}{OUTPUTS}\n@svmstruct.hookimpl\n{code}\n")
    with pytest.raises(AssertionError, match=f"FAILED {hook}"):
        assert_conforms(path, path)


@pytest.mark.parametrize(
    ("plugin", "data", "options"),
    [
        ("multiclass", "filme.train.tsv", {}),
        ("taxonomy", "fragen.tsv", {}),
        ("chain", "weather.train.dat", {"order": 2}),
        ("tagger", "wortarten.train.conll", {}),
        ("ner", "namen.train.conll", {"recall_weight": 1.5}),
        ("pcfg", "toy.train.trees", {"features": "spans", "lexical": True}),
    ],
)
def test_bundled_plugins_conform(plugin, data, options):
    report = check(plugin, DATA / data, examples=5, rounds=4, **options)
    assert not report.failed, str(report)
    assert {"parts_batch", "loss", "decode_batch", "oracle_batch", "k_best_batch", "marginals_batch"} <= set(
        report.checked
    )


@pytest.mark.parametrize("flags", [[], ["--package"]])
def test_a_new_plugin_works_as_it_stands(cli, tmp_path, flags):
    cli("new", "my-stems", *flags)
    tests = subprocess.run(
        [sys.executable, "-m", "pytest", "-q"], cwd=tmp_path / "my-stems", capture_output=True, text=True
    )
    assert "2 passed" in tests.stdout, tests.stdout
    assert "exists already" in cli("new", "my-stems", status=1).message
