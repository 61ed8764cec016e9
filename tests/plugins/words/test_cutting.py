"""New text is cut as the training texts were, whichever way it reaches the model."""

import json
import pickle
import random

import pytest

import svmstruct
from svmstruct_ner import entities
from svmstruct_pcfg import parse_tree
from svmstruct_words import Cutting, Featuriser, Sentence


def listings(count, seed):
    """Texts with their spans, where a field goes on after a full stop."""
    chance = random.Random(seed)
    for _ in range(count):
        a, b, c = ("".join(chance.choices("lmnopqr", k=5)).title() for _ in range(3))
        seller, item = f"{a} Bros. {b} Ltd.", f"Oak chest. {c} lid, no key."
        yield f"{seller} {item}", [(0, len(seller), "seller"), (len(seller) + 1, len(seller) + 1 + len(item), "item")]


def as_records(pairs):
    return "".join(json.dumps({"text": text, "label": spans}) + "\n" for text, spans in pairs)


def as_columns(pairs):
    """Tokens keep their marks, and the tags are the fields' names."""
    blocks = ([f"{word}\t{kind}\n" for a, b, kind in spans for word in text[a:b].split()] for text, spans in pairs)
    return "".join("".join(lines) + "\n" for lines in blocks)


def reopened(model, tmp_path, **options):
    model.save(tmp_path / "model")
    return svmstruct.load(tmp_path / "model", **options)


@pytest.mark.parametrize("source", ["pairs", "records", "columns"])
def test_every_door_takes_a_text_whole_if_training_did(source, write, tmp_path):
    pairs, test = list(listings(30, 0)), list(listings(5, 1))
    data = {"pairs": pairs, "records": write("a", as_records(pairs)), "columns": write("b", as_columns(pairs))}[source]
    trained = svmstruct.learn(data, "ner", qp="block", scheme="plain" if source == "columns" else None)
    model = pickle.loads(pickle.dumps(reopened(trained, tmp_path, output="jsonl")))
    assert [[(one.start, one.end, one.type) for one in entities(model, text)] for text, _ in test] == [
        spans for _, spans in test
    ]
    assert model.evaluate(test).metrics["f1"] == 1
    assert svmstruct.classify(model, write("test", as_records(test))).metrics["f1"] == 1
    svmstruct.classify(model, write("text", "".join(f"{text}\n\n" for text, _ in test)), tmp_path / "out")
    written = map(json.loads, (tmp_path / "out").read_text().splitlines())
    assert [(one["line"], one["line_start"], one["line_end"], one["type"]) for one in written] == [
        (2 * number + 1, *span) for number, (_, spans) in enumerate(test) for span in spans
    ]
    assert entities(model, " \n") == []


def test_a_model_of_sentences_cuts_a_text_into_them(write, tmp_path):
    model = svmstruct.learn([(["Ida", "rows", "."], ["N", "V", "P"])] * 2, "tagger", qp="block")
    svmstruct.classify(model, write("text", "Ida rows. Ida rows.\n"), tmp_path / "out")
    assert (tmp_path / "out").read_text() == "Ida\tN\nrows\tV\n.\tP\n\n" * 2


@pytest.mark.parametrize("plugin", ["tagger", "ner"])
def test_converting_twice_changes_nothing(plugin):
    text, tags = "Ida rows. Bo sings.", ("B-P", "O", "O", "B-P", "O", "O")
    model = svmstruct.learn([(text, tags)], plugin, qp="block")

    def converted(examples):
        hooks = model._structure.hooks
        return hooks.first("convert_examples", state=model.state, examples=examples, options=model.options)

    once = converted([(text, tags), (text, None), (["Bo"], None)])
    assert once == converted(once)
    assert [(list(x.breaks), y) for x, y in once] == [([3], tags), ([3], None), ([], None)]


@pytest.mark.parametrize(
    ("training", "text", "tokens"),
    [
        ("it is n't Bo 's .", "Ida's isn't.", "Ida 's is n't ."),
        ("it isn't Bo's .", "Ida's isn't.", "Ida's isn't ."),
        ("an x - ray , then", "a well-made ray", "a well - made ray"),
        ("an x-ray - then - more", "a well-made ray", "a well-made ray"),
        ("Elm Inc. sells , too", "Oak Inc. buys.", "Oak Inc. buys ."),
        ("now . " * 30 + "now.", "go now.", "go now ."),
        ("Elm Road, Leeds, U.K.", "Oak Lane, York.", "Oak Lane, York."),
    ],
)
def test_tokens_are_like_those_of_training(training, text, tokens):
    cutting = Cutting.load(Cutting.fit([Sentence(training.split())]).save())
    sentence = cutting.sentence(text)
    assert list(sentence.words) == tokens.split()
    assert [text[start:end] for start, end in sentence.offsets] == tokens.split()


def test_the_tokeniser_that_cut_the_training_texts_is_kept():
    """Their tokens happen to be single characters, which is no reason to cut new words apart."""
    model = svmstruct.learn([("a B c", [(2, 3, "X")])], "ner", qp="block")
    assert list(model.state.observer.tokens("an ox").words) == ["an", "ox"]


@pytest.mark.parametrize(("plugin", "options"), [("parser", {}), ("pcfg", {"lexical": True})])
def test_a_parser_remembers_its_tokeniser(plugin, options, tmp_path):
    examples = [(None, "(ROOT (S (N Ida) (V rows) (. .)))")] * 2
    model = svmstruct.learn(examples, plugin, qp="block", tokenizer="whitespace", **options)
    assert reopened(model, tmp_path).predict_one("Ida rows.").words == ("Ida", "rows.")
    assert reopened(model, tmp_path, tokenizer="default").predict_one("Ida rows.").words == ("Ida", "rows", ".")
    tree = parse_tree(examples[0][1])
    once = model._structure.hooks.first("convert_examples", state=model.state, examples=[("Ida rows .", str(tree))])
    assert once == [((tree.words, None), tree)]
    assert model._structure.hooks.first("convert_examples", state=model.state, examples=once) == once


def test_a_model_that_does_not_know_its_unit_takes_a_string_for_one_sentence():
    saved = Featuriser.fit([["Ida", "is", "n't"]])[0].save()
    del saved["cutting"]
    cutting, text = Featuriser.load(saved).cutting, "Ida isn't. Bo is."
    assert (list(cutting.sentence(text).words), cutting.sentence(text).breaks) == (
        ["Ida", "isn't", ".", "Bo", "is", "."],
        (),
    )
    assert list(cutting.as_one(text).breaks) == [3]
    assert len(cutting.sequences(text)) == 2
