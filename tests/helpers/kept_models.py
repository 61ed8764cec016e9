"""The models and checkpoints that lie directly in models/, which were made between releases, and their samples.

Many tests use them as ready-made models. New samples go to `kept_releases`.
"""

import re
from pathlib import Path
from typing import NamedTuple

import pytest

import svmstruct

MODELS = Path(__file__).parents[1] / "models"
SAMPLES = MODELS / "samples"
TEMPLATES = ["bias", "lower[0]", "tag[-1] pattern[0]"]


class Case(NamedTuple):
    plugin: str
    sample: str
    options: dict


CASES = {
    "multiclass-vectors": Case("multiclass", "vectors.dat", {}),
    "multiclass-text": Case("multiclass", "documents.txt", {"ngrams": 1}),
    "multiclass-table": Case("multiclass", "table.csv", {}),
    "multiclass-kernel": Case("multiclass", "vectors.dat", {"kernel": "rbf"}),
    "multiclass-crf": Case("multiclass", "vectors.dat", {"learner": "crf"}),
    "taxonomy": Case("taxonomy", "topics.txt", {"ngrams": 1, "pairs": "seen"}),
    "chain": Case("chain", "sequences.dat", {}),
    "chain-crf": Case("chain", "sequences.dat", {"learner": "crf", "order": 2}),
    "tagger": Case("tagger", "columns.conll", {"templates": [*TEMPLATES, "column2[0]"], "tag_dictionary": 1}),
    "tagger-conllu": Case("tagger", "words.conllu", {"templates": TEMPLATES}),
    "ner": Case("ner", "names.conll", {"templates": TEMPLATES, "gazetteer": {"city": ["New York"]}}),
    "pcfg": Case("pcfg", "trees.mrg", {}),
    "pcfg-spans": Case("pcfg", "trees.mrg", {"features": "spans", "lexical": True}),
    "pcfg-mle": Case("pcfg", "trees.mrg", {"learner": "mle"}),
}
# These plugins and options came after the first release.
LATER_CASES = {
    "parser": Case("parser", "trees.mrg", {}),
    "graph": Case("graph", "clubs.jsonl", {}),
    "multilabel": Case("multilabel", "label-sets.tsv", {"ngrams": 1}),
    "ranking": Case("ranking", "searches.dat", {}),
    "crfsuite": Case("crfsuite", "attributes.txt", {"learner": "crf"}),
    "multiclass-word-vectors": Case("multiclass", "documents.txt", {"ngrams": 1, "vectors": "words.vec"}),
}
ALL_CASES = CASES | LATER_CASES
# Each was stopped after two passes, and is named after the case that it continues.
CHECKPOINTS = {"chain": {"C": 100}, "chain-crf": {"l2": 0.1}, "multiclass-crf": {"optimizer": "sgd", "l2": 1}}
# The endings of the checkpoints' files in format versions 1 and 2.
CHECKPOINT_SUFFIXES = (".checkpoint", ".v2.checkpoint")
# The dual ascent came with format version 2.
DUAL_CHECKPOINT = MODELS / "multiclass-crf.dual.v2.checkpoint"
CRFS = [name for name, case in CASES.items() if case.options.get("learner") == "crf"]
NUMBER = re.compile(r"(?:(?<=\t)|(?<=probability = ))-?\d[-+.e\d]*")


def open_model(name, **options):
    return svmstruct.load(MODELS / f"{name}.model", **options)


def train(name, data=None, **more):
    plugin, sample, options = ALL_CASES[name]
    solver = {} if "learner" in options else {"qp": "block"}
    return svmstruct.learn(data or SAMPLES / sample, plugin, **solver, **options, **more)


def assert_same_predictions(found_path, expected_path):
    """The text is the same, and the scores or probabilities in it agree but for rounding."""
    found = found_path.read_text(encoding="utf-8")
    expected = expected_path.read_text(encoding="utf-8")
    assert NUMBER.sub("", found) == NUMBER.sub("", expected)
    found_numbers = [float(number) for number in NUMBER.findall(found)]
    expected_numbers = [float(number) for number in NUMBER.findall(expected)]
    assert found_numbers == pytest.approx(expected_numbers, rel=1e-4, abs=1e-9)
