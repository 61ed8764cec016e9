"""Known optima and scores on real corpora. These tests skip where the corpora are absent."""

import pytest

import svmstruct
from helpers.corpora import LAYOUTS
from helpers.reference import SHARED
from svmstruct_ner.schemes import Scheme
from svmstruct_words import read_tagged


@pytest.mark.parametrize(
    ("name", "plugin", "options", "optimum", "error"),
    [
        ("letters", "multiclass", {"C": 1000, "epsilon": 0.001}, (651.08, 651.457), 0.247),
        ("ocr", "chain", {"C": 100, "epsilon": 0.01, "boundary": False}, (397.12, 397.14), 0.166),
        ("chunk", "chain", {"C": 1000, "epsilon": 0.1, "boundary": False}, (1164.1, 1165.2), 0.040),
    ],
)
def test_svm_optima(workloads, name, plugin, options, optimum, error):
    model = svmstruct.learn(workloads / f"{name}.train.dat", plugin, **options)
    assert model.summary.dual <= optimum[1] and model.summary.primal >= optimum[0]
    assert model.summary.gap <= options["C"] * options["epsilon"]
    accuracy = svmstruct.classify(model, workloads / f"{name}.test.dat").metrics["accuracy"]
    assert 1 - accuracy == pytest.approx(error, abs=0.005)


def test_the_crf_optimum(workloads):
    options = {"boundary": False, "learner": "crf", "pairs": "seen", "l2": 2}
    model = svmstruct.learn(workloads / "chunk.train.dat", "chain", **options)
    assert len(model.w) == 452_738 and 13_263 <= model.summary.primal <= 13_263.05 * 1.001


def test_entities_and_tags_with_default_options(workloads):
    ner = svmstruct.learn(workloads / "esp.train.conll", "ner")
    assert svmstruct.classify(ner, workloads / "esp.test.conll").metrics["f1"] >= 0.805
    german = SHARED / "data/ud-german-gsd"
    tagger = svmstruct.learn(german / "de_gsd-ud-dev.conllu", "tagger")
    assert svmstruct.classify(tagger, german / "de_gsd-ud-test.conllu").metrics["accuracy"] >= 0.92


def test_spanish_entities_as_json_lines_score_as_their_columns(workloads, tmp_path):
    scores = []
    for layout in ("plain.conll", "prodigy.jsonl"):
        for part in ("dev", "test"):
            examples = read_tagged(workloads / f"esp.{part}.conll", feature_columns="none")
            sentences = [(x.words, y, Scheme("iob2").spans(y)) for x, y in examples]
            (tmp_path / f"{part}.{layout}").write_text(LAYOUTS[layout](sentences), encoding="utf-8")
        model = svmstruct.learn(tmp_path / f"dev.{layout}", "ner")
        scores.append(svmstruct.classify(model, tmp_path / f"test.{layout}").metrics["per_type"])
    assert scores[0] == scores[1]
