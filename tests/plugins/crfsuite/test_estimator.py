"""`svmstruct.sklearn.CRF` against the installed sklearn-crfsuite."""

import inspect
import pickle

import numpy as np
import pytest
from hypothesis import given, strategies as st
from scipy.stats import expon
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.metrics import make_scorer
from sklearn.model_selection import RandomizedSearchCV

from svmstruct import InputError, UsageError
from svmstruct.sklearn import CRF, metrics, scorers, utils
from svmstruct_crfsuite.items import Attributes

theirs = pytest.importorskip("sklearn_crfsuite")
their_metrics = pytest.importorskip("sklearn_crfsuite.metrics")
pycrfsuite = pytest.importorskip("pycrfsuite")


def objective(crf, X, y):
    total = 0.0
    for x, tags in zip(X, y, strict=True):
        crf.tagger_.set(x)
        total -= np.log(crf.tagger_.probability(tags))
    w = np.array([*crf.state_features_.values(), *crf.transition_features_.values()])
    return total + (crf.c1 or 0) * np.abs(w).sum() + (1 if crf.c2 is None else crf.c2) * w @ w


def test_the_arguments_and_members_are_theirs():
    def defaults(kind):
        return [(one.name, one.default) for one in inspect.signature(kind).parameters.values()]

    assert defaults(CRF) == defaults(theirs.CRF)
    assert {name for name in vars(theirs.CRF) if not name.startswith("_")} <= set(dir(CRF))
    assert {name for name in vars(their_metrics) if name.endswith(("_score", "_report"))} <= set(dir(metrics))


@pytest.mark.parametrize(
    "arguments",
    [
        {},
        {"c1": 0.1, "c2": 0.1},
        {"c2": 0.3, "min_freq": 3},
        {"all_possible_states": True},
        {"all_possible_transitions": True, "min_freq": 2},
        {"all_possible_transitions": True, "all_possible_states": True, "c1": 0.5},
    ],
    ids=str,
)
def test_the_model_is_theirs(arguments, sentences):
    ours = CRF(**arguments).fit(*sentences)
    peer = theirs.CRF(**arguments, epsilon=1e-9, delta=1e-10).fit(*sentences)
    assert objective(ours, *sentences) == pytest.approx(objective(peer, *sentences), rel=2e-4)
    assert ours.classes_ == peer.classes_
    for name in ("state_features_", "transition_features_"):
        found, expected = getattr(ours, name), getattr(peer, name)
        if "c1" not in arguments:
            assert set(found) == set(expected)
        assert max(abs(found.get(key, 0) - expected.get(key, 0)) for key in {*found, *expected}) < 0.1
    for found, expected in zip(ours.predict_marginals(sentences[0]), peer.predict_marginals(sentences[0]), strict=True):
        assert found == [pytest.approx(token, abs=0.02) for token in expected]
    assert ours.score(*sentences) == pytest.approx(peer.score(*sentences), abs=0.01)


names = st.text("ab: é\n", min_size=1, max_size=3)
plain = st.one_of(names, names.map(str.encode), st.booleans(), st.integers(-2, 3), st.sampled_from([0.0, 1.0, 0.25]))
nested = st.recursive(plain | st.lists(names) | st.sets(names), lambda inner: st.dictionaries(names, inner, max_size=3))
items = st.dictionaries(names, plain) | st.dictionaries(names, nested) | st.lists(names, unique=True)


def flattened(item):
    """One entry at a time, since python-crfsuite shows just one of several values for a name, but adds them up."""
    if isinstance(item, list | set):
        return [[name] for name in item]
    found = []
    for key, value in item.items():
        found += (
            [{key: inner} for inner in flattened(value)] if isinstance(value, dict | list | set) else [{key: value}]
        )
    return found


@given(st.lists(items, min_size=1, max_size=4))
def test_every_form_of_item_means_what_it_does_in_python_crfsuite(x):
    encoder, rows = Attributes.fit([x])
    for item, first, stop in zip(x, rows.starts, rows.starts[1:], strict=False):
        found = zip(
            map(encoder.name, rows.indices[first:stop].tolist()), rows.explicit_values()[first:stop], strict=True
        )
        expected = [entry for one in pycrfsuite.ItemSequence(flattened(item)).items() for entry in one.items()]
        assert sorted(found) == sorted(expected)


def test_item_sequences_generators_and_empty_sequences_are_taken(sentences):
    X, y = sentences
    expected = CRF().fit(X, y).predict(X).tolist()
    crf = CRF().fit((pycrfsuite.ItemSequence(x) for x in [*X, []]), iter([*y, []]))
    assert crf.predict([[], *X]).tolist() == [[], *expected]
    assert crf.predict_single(pycrfsuite.ItemSequence(X[0])) == expected[0]
    assert crf.predict_marginals_single([]) == []


@pytest.mark.parametrize("algorithm", ["l2sgd", "ap", "pa", "arow"])
def test_the_other_algorithms_are_as_accurate(algorithm, sentences):
    X, y = sentences
    ours, peer = (kind(algorithm).fit(X[:50], y[:50]).score(X[50:], y[50:]) for kind in (CRF, theirs.CRF))
    assert ours > peer - 0.05


def test_development_data_is_scored_and_changes_nothing(sentences, capsys):
    X, y = sentences
    crf = CRF(max_iterations=4, verbose=True).fit(X[:50], y[:50], X[50:], y[50:])
    assert crf.state_features_ == CRF(max_iterations=4).fit(X[:50], y[:50]).state_features_
    assert crf.training_log_.last_iteration["item_accuracy_float"] == pytest.approx(crf.score(X[50:], y[50:]))
    assert len(crf.training_log_.iterations) == capsys.readouterr().out.count("Iter") == 4


def test_pickles_clones_and_files(sentences, tmp_path):
    X, y = sentences
    crf = CRF(c1=0.1, model_filename=str(tmp_path / "model")).fit(X, y)
    assert crf.size_ == (tmp_path / "model").stat().st_size
    assert crf.num_attributes_ == len(crf.attributes_) == len({name for name, _ in crf.state_features_})
    for other in (pickle.loads(pickle.dumps(crf)), CRF(model_filename=tmp_path / "model"), clone(crf).fit(X, y)):
        assert other.predict(X).tolist() == crf.predict(X).tolist()


def test_a_randomised_search(sentences):
    scoring = make_scorer(metrics.flat_f1_score, average="weighted", labels=["noun", "verb"])
    space = {"c1": expon(scale=0.5), "c2": expon(scale=0.05)}
    crf = CRF(max_iterations=30, all_possible_transitions=True)
    search = RandomizedSearchCV(crf, space, n_iter=2, cv=2, scoring=scoring, random_state=0, error_score="raise")
    assert search.fit(*sentences).best_score_ > 0.6
    assert scorers.flat_accuracy(search.best_estimator_, *sentences) == search.best_estimator_.score(*sentences)


def test_the_metrics_are_theirs():
    gold, found = [["a", "b"], ["c"], ["a", "a", "c"]], [["a", "c"], ["c"], ["b", "a", "c"]]
    for name in ("flat_precision_score", "flat_recall_score", "flat_f1_score"):
        ours, peer = (getattr(module, name)(gold, found, average="macro") for module in (metrics, their_metrics))
        assert ours == peer
    assert metrics.sequence_accuracy_score(gold, found) == their_metrics.sequence_accuracy_score(gold, found)
    assert metrics.flat_accuracy_score(gold, found) == 4 / 6
    assert "0.667" in metrics.flat_classification_report(gold, found, digits=3)


def test_mistakes_are_named(sentences):
    X, y = sentences
    assert CRF().classes_ is None
    with pytest.raises(NotFittedError):
        CRF().predict(X)
    with pytest.raises(InputError, match="sequence 2 has"):
        CRF().fit(X[:2], [y[0], [*y[1], "noun"]])
    with pytest.raises(InputError, match="'size' must be a string or a finite number"):
        CRF().fit([[{"size": None}, {}]], [["a", "b"]])
    with pytest.raises(UsageError, match="c1 is no parameter"):
        CRF("ap", c1=0.1).fit(X, y)


@pytest.mark.parametrize("whole, real", [(np.int32, np.float32), (np.float64, np.array), (str, str)])
def test_numbers_of_numpy_and_strings_count_as_python_s_do(whole, real, sentences):
    plain = CRF(max_iterations=3, min_freq=2, c1=0.25, c2=0.5, all_possible_states=False).fit(*sentences)
    other = CRF(max_iterations=whole(3), min_freq=whole(2), c1=real(0.25), c2=real(0.5), all_possible_states=whole(0))
    assert other.fit(*sentences).state_features_ == plain.state_features_
    assert len(other.training_log_.iterations) == 3


@pytest.mark.parametrize("algorithm", ["lbfgs", "ap"])
def test_no_iterations_are_no_limit(algorithm, sentences):
    zero, free = (CRF(algorithm, max_iterations=limit).fit(*sentences) for limit in (np.int64(0), None))
    assert zero.state_features_ == free.state_features_
    with pytest.raises(UsageError, match="max_iterations must be at least 0"):
        CRF(algorithm, max_iterations=-1).fit(*sentences)


def test_the_scores_of_each_tag_are_theirs(sentences):
    X, y = sentences
    ours, peer = (kind().fit(X[:50], y[:50], X[50:], y[50:]).training_log_.last_iteration for kind in (CRF, theirs.CRF))
    assert ours["scores"] == {tag: pytest.approx(score, abs=1e-4) for tag, score in peer["scores"].items()}
    assert ours["avg_f1"] == pytest.approx(peer["avg_f1"], abs=1e-4)


def test_flatten_is_theirs():
    nested = [["a"], [], ("b", "c")]
    assert utils.flatten(nested) == theirs.utils.flatten(nested)


def test_a_model_lists_its_attributes_by_name(tmp_path):
    X, y = [[["w=the"], ["w=vault"], ["w=code"], ["w=\ud83d"], ["w=is"]]], [list("ababa")]
    crf = CRF(model_filename=tmp_path / "model").fit(X, y)
    for one in (pickle.loads(pickle.dumps(crf)), CRF(model_filename=tmp_path / "model")):
        assert one.predict(X).tolist() == y
        assert one.model_.state.observer.save()["names"] == sorted(name for (name,) in X[0])


def test_a_model_s_file_drops_the_names_that_have_no_weight(sentences, tmp_path):
    X, y = sentences
    crf = CRF(c1=3, model_filename=tmp_path / "model").fit(X, y)
    stored = CRF(model_filename=tmp_path / "model")
    assert stored.state_features_ == crf.state_features_
    names = stored.model_.state.observer.save()["names"]
    assert None in names
    assert [name for name in names if name is not None] == crf.attributes_
    assert stored.predict_marginals_single(X[0]) == crf.predict_marginals_single(X[0])


def test_a_tag_that_training_never_saw_has_no_probability():
    x = [["a"], ["b"]]
    tagger = CRF().fit([x], [["x", "y"]]).tagger_
    tagger.set(x)
    with pytest.raises(UsageError, match="no tag 'unseen'"):
        tagger.probability(["x", "unseen"])
