"""Serving from an install that has only what docs/serving.md lists, and the numpy forms of kernels."""

import json
import re
import shutil
import subprocess
import sys
import venv
from importlib.metadata import distribution
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, strategies as st

import svmstruct
from helpers import data_sets
from helpers.reference import ROOT
from svmstruct.features import tuples

PROGRAM = """
import json, sys
import svmstruct
from svmstruct_ner import entities

answers = {}
for name, xs in json.load(sys.stdin).items():
    model = svmstruct.load(name)
    answers[name] = [*map(model.predict_one, xs), *model.predict(xs)]
    if name.startswith("ner"):
        answers[name] += [[one.text, round(one.confidence or 0, 9)] for one in entities(model, xs[0])]
try:
    svmstruct.learn([([1.0], "a"), ([2.0], "b")], "multiclass", max_passes=1)
except svmstruct.UsageError as error:
    print(error, file=sys.stderr)
print(json.dumps(answers, default=sorted))
"""
TEXTS = [(f"the {word} was {other}", word) for word in ("goal", "rain", "soup") for other in ("late", "cold", "good")]


@pytest.fixture(scope="module")
def bare_python(tmp_path_factory):
    """The packages of the recipe are taken from this environment, so that no download is needed."""
    folder = tmp_path_factory.mktemp("bare")
    venv.create(folder, symlinks=True)
    (site,) = folder.glob("[lL]ib/**/site-packages")
    recipe = re.search(r"^pip install (numpy .*)$", (ROOT / "docs/serving.md").read_text("utf-8"), re.MULTILINE)[1]
    for name in recipe.split():
        for top in {Path(file.parts[0]) for file in distribution(name).files} - {Path(".."), Path("__pycache__")}:
            (site / top).symlink_to(distribution(name).locate_file(top))
    shutil.copytree(distribution("svmstruct")._path, site / "svmstruct-0.dist-info")
    (site / "svmstruct.pth").write_text(f"{ROOT}\n{ROOT / 'plugins'}\n")
    return shutil.which("python", path=f"{folder / 'bin'}") or folder / "Scripts/python"


@pytest.mark.parametrize("train", ["learn", "tune", "review"])
def test_all_that_trains_says_that_it_needs_numba(train, monkeypatch):
    monkeypatch.setattr("svmstruct.api.configuration.HAS_NUMBA", False)
    with pytest.raises(svmstruct.UsageError, match="can only predict"):
        getattr(svmstruct, train)(TEXTS, "multiclass")


def test_five_plugins_give_the_same_answers_with_numpy_alone(bare_python, tmp_path):
    cases = {
        "multiclass-texts": ("multiclass", TEXTS, {}),
        "multilabel-texts": ("multilabel", [(x, {y, x[-4:]}) for x, y in TEXTS], {"label_pairs": "none"}),
        "ner-crf": ("ner", data_sets.ner(0, 30).examples, {"learner": "crf", "pairs": "seen"}),
        "chain-edges": ("chain", data_sets.of_plugin("chain", 0, 48).examples, {"edge_features": True}),
        "chain-order-2": ("chain", data_sets.of_plugin("chain", 0, 48).examples, {"order": 2}),
    }
    for name in ("ner", "tagger", "chain", "multiclass", "multilabel"):
        cases[name] = name, data_sets.of_plugin(name, 0, 48).examples, {}
    inputs = {}
    for name, (plugin, examples, options) in cases.items():
        svmstruct.learn(examples[::2], plugin, qp="block" if "learner" not in options else None, **options).save(
            tmp_path / name
        )
        inputs[name] = [x.tolist() if isinstance(x, np.ndarray) else x for x, _ in examples]

    def run(python, program):
        done = subprocess.run(
            [python, "-c", program], input=json.dumps(inputs), capture_output=True, text=True, cwd=tmp_path
        )
        assert done.returncode == 0, done.stderr
        return done

    bare = run(bare_python, PROGRAM)
    compiled = f"from svmstruct.base.haste import always_compiling\nwith always_compiling():\n    exec({PROGRAM!r})"
    assert json.loads(bare.stdout) == json.loads(run(sys.executable, compiled).stdout)
    assert "can only predict" in bare.stderr
    assert subprocess.run([bare_python, "-c", "import numba"], capture_output=True).returncode
    command = subprocess.run([bare_python, "-m", "svmstruct", "classify", "a", "b"], capture_output=True, text=True)
    assert command.returncode == 1 and "the commands need" in command.stderr and "Traceback" not in command.stderr


@given(st.lists(st.lists(st.tuples(st.integers(-2, 3), st.integers(0, 3)), max_size=12), max_size=4))
def test_the_numpy_form_of_the_index_numbers_keys_as_a_dict_does(batches):
    with pytest.MonkeyPatch.context() as monkeypatch:
        compiled, index, expected = tuples._look_up, tuples.TupleIndex(np.empty((0, 2), np.int32)), {}
        for batch in batches:
            keys = np.array(batch, np.int32).reshape(-1, 2)
            monkeypatch.setattr(tuples, "_look_up", compiled.svmstruct_numpy)
            assert index.find(keys).tolist() == [expected.get(key, -1) for key in batch]
            numbers = [expected.setdefault(key, len(expected)) for key in batch]
            assert index.add(keys).tolist() == numbers
            monkeypatch.setattr(tuples, "_look_up", compiled)  # which may take over at any time
            assert index.find(keys).tolist() == numbers
