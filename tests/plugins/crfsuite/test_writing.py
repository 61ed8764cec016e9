"""Models for CRFsuite, which python-crfsuite must open."""

import gc
import os
import pickle

import numpy as np
import pytest
from hypothesis import given, settings, strategies as st

import svmstruct
from helpers.reference import DATA, with_random_weights
from svmstruct.sklearn import CRF
from svmstruct_crfsuite import write_crfsuite

pycrfsuite = pytest.importorskip("pycrfsuite")
NAMES = st.lists(
    st.text(st.characters(codec="utf-8", min_codepoint=1), min_size=1, max_size=40), min_size=1, unique=True
)
WORDS = [([{"w=a": 1, "n": 0.5}, {"w=b": 1}, {"w=c": 2}], "XYZ"), ([{"w=b": 1}, {"w=a": 1}], "YY")]


def assert_same_answers(model, path, x):
    tagger = pycrfsuite.Tagger()
    tagger.open(str(path))
    y = model.predict_one(x)
    assert model.score(x, tuple(tagger.tag(x))) == pytest.approx(model.score(x, y))
    assert tagger.probability(list(y)) == pytest.approx(model.probability(x, y))
    for token, row in enumerate(model.marginals(x).tags):
        assert {tag: tagger.marginal(tag, token) for tag in tagger.labels()} == pytest.approx(row)


@settings(max_examples=25)
@given(NAMES, st.integers(0, 2**32))
def test_crfsuite_finds_names_of_any_length(tmp_path_factory, names, seed):
    x, path = [{name: 1.5} for name in names] * 2, tmp_path_factory.mktemp("crfsuite") / "model"
    y = ["né", "b"] * len(names)
    model = svmstruct.learn([(x, y)], "crfsuite", learner="crf", all_possible_states=True, max_passes=1)
    write_crfsuite(model := with_random_weights(model, seed), path)
    assert_same_answers(model, path, [*x, {"never seen": 1}])


@pytest.mark.parametrize("options", [{"boundary": False}, {"order": 0}, {"boundary": False, "l1": 100}])
def test_convert_writes_a_chain_that_both_programs_open(options, cli):
    model = svmstruct.learn(WORDS, "chain", learner="crf", standardize=False, **options)
    model.save("model")
    cli("convert", "model", "out.crfsuite")
    assert_same_answers(model, "out.crfsuite", WORDS[0][0])
    assert svmstruct.load("out.crfsuite").score(*WORDS[0]) == pytest.approx(model.score(*WORDS[0]))


@pytest.mark.parametrize(
    ("data", "plugin", "options", "cause"),
    [
        (WORDS, "chain", {}, "--no-boundary"),
        (WORDS, "chain", {"boundary": False, "order": 2}, "order 2"),
        (WORDS, "chain", {"boundary": False, "edge_features": True}, "--edge-features"),
        (WORDS, "chain", {"boundary": False, "bias": True}, "--bias"),
        ([([{"a\0b": 1}, {"c": 1}], "XY")], "chain", {"boundary": False}, "NUL"),
        (DATA / "weather.train.dat", "chain", {"boundary": False}, "numbered features"),
        (DATA / "wortarten.train.conll", "tagger", {}, "the features of tagger"),
    ],
)
def test_what_the_format_cannot_hold_is_refused_by_name(data, plugin, options, cause, cli):
    svmstruct.learn(data, plugin, C=10, **options).save("model")
    assert cause in cli("convert", "model", "out.crfsuite", status=1).message
    assert not os.path.exists("out.crfsuite")


def test_the_estimators_modelfile():
    random = np.random.default_rng(0)
    X = [
        [{"word": f"w{number}", "even": number % 2 == 0} for number in row]
        for row in random.integers(900, size=(200, 6))
    ]
    y = [[str(len(token["word"]) + token["even"]) for token in x] for x in X]
    assert CRF().modelfile.name is None
    crf = pickle.loads(pickle.dumps(CRF(c1=0.01).fit(X, y)))
    tagger, name = pycrfsuite.Tagger(), crf.modelfile.name
    tagger.open(name)
    assert [tagger.tag(x) for x in X] == crf.predict(X).tolist()
    assert tagger.info().state_features == pytest.approx(crf.state_features_, abs=1e-6)
    assert pickle.loads(pickle.dumps(crf)).modelfile.name != name
    del crf
    gc.collect()
    assert not os.path.exists(name)
