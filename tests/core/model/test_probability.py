"""`Model.probability`, for outputs that the model can give and for others."""

import itertools

import pytest

import svmstruct
from helpers.reference import DATA, ROOT
from svmstruct.structure.examples import stream_examples

OWN = ROOT / "examples/plugins"
SENTENCES = [(["good", "film"], "AO"), (["dull", "film"], "BO"), (["odd", "one"], "CO")] * 2


@pytest.mark.parametrize("options", [{}, {"tag_dictionary": 1}, {"order": 2}, {"pairs": "seen"}], ids=str)
def test_all_taggings_sum_to_one_even_with_unseen_and_forbidden_tags(options):
    model, words = svmstruct.learn(SENTENCES, "tagger", learner="crf", **options), ["good", "new", "film"]
    found = {y: model.probability(words, y) for y in itertools.product("ABCO?", repeat=3)}
    assert {y: p for y, p in found.items() if p} == pytest.approx(dict(model.most_probable(words, 100)))
    assert sum(found.values()) == pytest.approx(1)


def test_an_unseen_class_has_no_probability():
    model = svmstruct.learn([(" ".join(words), y[0]) for words, y in SENTENCES], "multiclass", learner="crf")
    assert model.probability("good film", "?") == 0
    assert sum(model.probability("good film", y) for y in "ABC") == pytest.approx(1)


@pytest.mark.parametrize(
    ("plugin", "path"),
    [
        ("taxonomy", DATA / "fragen.tsv"),
        ("multilabel", DATA / "topics.train.tsv"),
        ("ner", DATA / "addresses.train.jsonl"),
        ("pcfg", DATA / "toy.train.trees"),
        ("dependencies", OWN / "data/trees.train.conllu"),
        (str(OWN / "alignment.py"), OWN / "data/cognates.train.txt"),
    ],
    ids=lambda value: str(value).rpartition("/")[2],
)
def test_what_the_model_gives_keeps_its_probability(plugin, path):
    model = svmstruct.learn(path, plugin, learner="crf", epochs=3)
    for x, _ in itertools.islice(stream_examples(model._structure.hooks, path, model.options, model.state), 5):
        for y, probability in model.most_probable(x, 3):
            assert probability > 0 and model.probability(x, y) == pytest.approx(probability)
