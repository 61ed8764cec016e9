"""A model says nothing of the order in which its training data was read, or of the folders that it lay in."""

import json
import pickle
import random
import re
import zipfile

import numpy as np
import pytest
from hypothesis import given, strategies as st

import svmstruct
from svmstruct.io import plain_data
from svmstruct_words import Featuriser, Keys, renumbered

WORDS = [f"{first}{mark}{last}" for first in "bcd" for mark in ("", "-", "'") for last in "aeiou"]
SETTINGS = {
    "tagger": {"tag_dictionary": 1},
    "ner": {},
    "pcfg": {"lexical": True, "features": "spans"},
    "parser": {},
}


def examples_for(plugin):
    chance = random.Random(0)
    for _ in range(12):
        a, b, c = chance.sample(WORDS, 3)
        if plugin in ("tagger", "ner"):
            yield [(a, b), (b, c), (c, a)], ["O", "B-X", "O"]
        else:
            yield None, f"(ROOT (S (NP (D {a}) (N {b})) (VP (V {c}))))"


def without_weights(saved):
    """The parser's state has those of its tagger, which depend on the order of training's steps."""
    return saved | {"tagger": saved["tagger"]["state"]} if "tagger" in saved else saved


def as_stored(saved):
    arrays = []
    return json.dumps(plain_data.encode(saved, arrays)), [array.tolist() for array in arrays]


@pytest.mark.parametrize("plugin", SETTINGS)
def test_the_stored_state_does_not_depend_on_the_order_of_examples_or_lists(plugin):
    def state(step):
        lists = {"lexicon": dict.fromkeys(WORDS[:9][::step], "T"), "gazetteer": {"x": WORDS[:9][::step]}}
        options = SETTINGS[plugin] | (lists if plugin in ("tagger", "ner") else {})
        model = svmstruct.learn(list(examples_for(plugin))[::step], plugin, qp="block", max_passes=1, **options)
        return as_stored(without_weights(model._structure.saved_state()))

    assert state(1) == state(-1)


def test_lists_and_features_from_python_are_not_stored_as_they_came(tmp_path):
    words = ["tell", "ida", "ninety", "crowns", "remain"]
    options = {"lexicon": dict.fromkeys(words, "T"), "gazetteer": {"x": words}}
    model = svmstruct.learn([(words, "ABABA")], "tagger", feature_function=lambda tokens, i: tokens[i], **options)
    model.save(tmp_path / "model")
    with zipfile.ZipFile(tmp_path / "model") as archive:
        stored = [archive.read("header.json"), archive.read("content.json"), pickle.dumps(model)]
    for content in stored:
        assert b"tell ida ninety" not in b" ".join(re.findall("|".join(words).encode(), content))
        assert b"ninety" in content


def test_a_run_that_began_before_keeps_the_unused_features_of_a_bag():
    sizes = [Featuriser.fit([["a", "b"]], templates=["word[-1..1]"], as_before=flag)[0].size for flag in (False, True)]
    assert sizes == [2, 4]


def test_the_state_names_no_folder_and_no_word_below_the_cut_off(write):
    files = {
        "lexicon": write("clients/lexicon", "oak N\n"),
        "gazetteer": write("clients/trees.txt", "oak\n"),
        "templates": write("clients/templates", "defaults\n"),
        "tokenizer": str(write("clients/cut.py", "def tokenizer(line):\n    return line.split()\n")),
    }
    examples = [(["an", "oak"], "AB")] * 40 + [(["an", "ida@example.org"], "AB")]
    for options in (files, {}):
        model = svmstruct.learn(examples, "tagger", qp="block", min_count=20, **options)
        stored = pickle.dumps(model._structure.saved_state())
        assert b"oak" in stored
        assert b"clients" not in stored
        assert b"example.org" not in stored


sentences = st.lists(st.lists(st.sampled_from(WORDS[:6]), min_size=1, max_size=5), min_size=1, max_size=5)


@given(sentences, st.integers(1, 3))
def test_the_commonest_come_first_and_each_token_keeps_its_features(xs, min_count):
    def fitted(**options):
        featuriser, rows = Featuriser.fit(xs, edges=True, min_count=min_count, **options)
        loaded = Featuriser.load(featuriser.save())
        assert loaded.encode(xs).nodes.to_dicts() == rows.nodes.to_dicts()
        names = [{loaded.name(one): value for one, value in row.items()} for row in rows.nodes.to_dicts()]
        return names, rows.nodes.indices.tolist()

    (names, numbers), (names_before, numbers_before) = fitted(), fitted(as_before=True)
    assert names == names_before
    counts = np.bincount(numbers).tolist()
    assert counts == sorted(counts, reverse=True)
    assert list(dict.fromkeys(numbers_before)) == sorted(set(numbers_before))


def test_keys_too_wide_for_one_number_are_sorted_all_the_same():
    chance = np.random.default_rng(0)
    keys = np.unique(chance.choice([-3, 0, 2**30, 2**31 - 1], (200, 6)).astype(np.int32), axis=0)
    keys = chance.permutation(np.pad(keys, ((0, 0), (1, 0))))
    counts = chance.integers(1, 3, len(keys))
    _, (kept,) = renumbered([], [Keys(keys, counts, np.zeros((1, 6), bool))])
    assert kept.keys.tolist() == [key for _, key in sorted(zip((-counts).tolist(), keys.tolist(), strict=True))]
    assert np.array_equal(kept.keys[kept.numbers[:-1]], keys)
