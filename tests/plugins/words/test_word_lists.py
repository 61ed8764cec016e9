"""Word lists that hold the training data's own names."""

import pickle
import random

import numpy as np
import pytest

import svmstruct
from svmstruct import Options
from svmstruct_words import Featuriser, Sentence, withhold_rare_entries


def reports(count, seed, with_cues=True):
    """A made-up word is a name after "visited", mostly, and each occurs once."""
    chance = random.Random(seed)
    for _ in range(count):
        word, is_name = "".join(chance.choices("abcdefghij", k=7)), chance.random() < 0.5
        is_cued = is_name == (chance.random() < 0.9) if with_cues else False
        yield ["we", "visited" if is_cued else "ate", word], ["O", "O", "B-X" if is_name else "O"]


def names_in(examples):
    return [words[2] for words, tags in examples if tags[2] != "O"]


def learn(examples, plugin="ner", **options):
    return svmstruct.learn(examples, plugin, qp="block", **options)


@pytest.mark.parametrize("kind", ["gazetteer", "lexicon"])
def test_a_list_of_the_training_names_does_no_harm(kind):
    train, test = list(reports(400, 0)), list(reports(200, 1))
    listed = {"x": names_in(train)} if kind == "gazetteer" else dict.fromkeys(names_in(train), "X")
    without, with_list = (learn(train, **options).evaluate(test).metrics["f1"] for options in ({}, {kind: listed}))
    assert without > 0.75
    assert with_list > without - 0.05


def test_a_tag_dictionary_leaves_something_to_learn_about_new_words():
    train, test = list(reports(400, 0)), list(reports(200, 1))
    assert learn(train, "tagger", tag_dictionary=1).evaluate(test).metrics["accuracy"] > 0.92  # guessing gives 0.83


def test_a_whole_catalogue_is_still_learnt_from():
    train, test = list(reports(400, 0, with_cues=False)), list(reports(200, 1, with_cues=False))
    model = learn(train, gazetteer={"x": names_in(train + test)})
    assert model.evaluate(test).metrics["recall"] > 0.95


def test_only_entries_of_one_block_are_withheld_and_only_in_training():
    names = [f"name{number}" for number in range(50)]
    plain = [Sentence(["oak", name]) for name in names]
    marked = withhold_rare_entries(plain, gazetteer={"x": ["oak", *names]})
    featuriser, rows = Featuriser.fit(marked, templates=["bias"])

    def listed(nodes):
        return np.array([len(row) > 1 for row in nodes.to_dicts()]).reshape(-1, 2).sum(axis=0).tolist()

    assert listed(rows.nodes) == [50, 10]
    assert listed(featuriser.encode(plain).nodes) == [50, 50]
    shipped, part = pickle.loads(pickle.dumps((featuriser, marked[20:])))
    assert shipped.encode(part).nodes.to_dicts() == rows.nodes.to_dicts()[40:]


@pytest.fixture(scope="module")
def training():
    train = list(reports(100, 0))
    return train, {"gazetteer": {"x": names_in(train)}, "lexicon": dict.fromkeys(names_in(train), "X")}


def test_a_resumed_run_withholds_the_same_entries(training, tmp_path):
    train, lists = training
    learn(train, checkpoint=tmp_path / "checkpoint", max_passes=2, **lists)
    resumed = learn(train, checkpoint=tmp_path / "checkpoint", resume=True, **lists)
    assert resumed.summary.primal == pytest.approx(learn(train, **lists).summary.primal, rel=0.02)


def test_a_run_that_began_with_the_whole_lists_keeps_them(training, tmp_path, monkeypatch):
    train, lists = training
    with monkeypatch.context() as earlier:
        earlier.setattr(Options, "_release", "0.1.0")
        learn(train, checkpoint=tmp_path / "checkpoint", max_passes=2, **lists)
    resumed = learn(train, checkpoint=tmp_path / "checkpoint", resume=True, **lists)
    assert resumed.summary.primal < learn(train, **lists).summary.primal / 2


def test_workers_withhold_the_same_entries(training):
    distributed = pytest.importorskip("distributed")
    train, lists = training
    settings = {"processes": False, "n_workers": 2, "threads_per_worker": 1, "dashboard_address": None}
    with distributed.Client(host="127.0.0.1", protocol="tcp", **settings) as client:
        remote = learn(train, cluster=client, **lists)
    assert remote.summary.primal == pytest.approx(learn(train, **lists).summary.primal, rel=0.02)


@pytest.mark.parametrize("words", [["青", "石", "镇"], ["Stoke", "-", "on", "-", "Trent"], ["Stoke-on-Trent"]])
def test_a_name_is_found_however_the_text_was_cut(words):
    featuriser, rows = Featuriser.fit([words], templates=["bias"], gazetteer={"x": ["青石镇", "Stoke-on-Trent"]})
    assert all("gazetteer=x" in map(featuriser.name, row) for row in rows.nodes.to_dicts())


def test_a_kind_may_have_a_single_name():
    featuriser, rows = Featuriser.fit([["Ulm", "l"]], templates=["bias"], gazetteer={"town": "Ulm"})
    names = [sorted(map(featuriser.name, row)) for row in rows.nodes.to_dicts()]
    assert names == [["bias", "gazetteer=town", "gazetteer=town:alone"], ["bias"]]


def test_a_lexicon_without_tags_is_refused():
    with pytest.raises(svmstruct.UsageError, match="a mapping from words to tags"):
        Featuriser.fit([["Ulm"]], lexicon=["Ulm"])
