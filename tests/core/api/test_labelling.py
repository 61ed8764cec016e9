"""`review`, `suggest` and `explain`, for every bundled plugin and for some of users."""

import functools
import json
import re

import numpy as np
import pytest
from hypothesis import given, strategies as st

import svmstruct
from helpers import data_sets
from helpers.plugins import plugin
from helpers.reference import DATA, ROOT
from svmstruct.api.near_duplicates import NearDuplicates, words_of
from svmstruct.structure.examples import stream_examples
from svmstruct.structure.searches import same

OWN = ROOT / "examples/plugins"
FILES = {
    "multiclass": DATA / "filme.train.tsv",
    "taxonomy": DATA / "fragen.tsv",
    "multilabel": DATA / "topics.train.tsv",
    "chain": DATA / "weather.train.dat",
    "tagger": DATA / "wortarten.train.conll",
    "ner": DATA / "addresses.train.jsonl",
    "graph": DATA / "clubs.train.jsonl",
    "ranking": DATA / "searches.train.dat",
    "pcfg": DATA / "toy.train.trees",
    "parser": DATA / "toy.train.trees",
    "dependencies": OWN / "data/trees.train.conllu",
    "crfsuite": ROOT / "tests/models/samples/named-sequences.txt",
    str(OWN / "matching.py"): OWN / "data/lists.train.txt",
    str(OWN / "alignment.py"): OWN / "data/cognates.train.txt",
}
BUNDLED = [name for name in FILES if not name.endswith(".py")]
each_plugin = functools.partial(pytest.mark.parametrize, "name", ids=lambda name: name.rpartition("/")[2])


@functools.cache
def trained(name):
    return svmstruct.learn(FILES[name], name)


def read(model, path):
    return list(stream_examples(model._structure.hooks, path, model.options, model.state))


@each_plugin(FILES)
def test_the_contributions_add_up_to_the_difference_of_the_scores(name):
    model, explained = trained(name)._inside, 0
    for x, gold in read(model, FILES[name])[:12]:
        for y in (gold, None):
            found = model.explain(x, y)
            if found.rival is not None:
                explained += bool(found.contributions)
                assert not same(found.prediction, found.rival)
                difference = model.score(x, found.prediction) - model.score(x, found.rival)
                assert sum(one.value for one in found.contributions) == pytest.approx(difference, abs=1e-9)
                assert found.margin == pytest.approx(difference, abs=1e-9)
    assert explained


def test_a_graph_with_too_many_loops_for_its_two_best_still_has_a_runner_up():
    random = np.random.default_rng(0)
    labels = random.integers(3, size=(14, 14))
    grid = np.eye(3)[labels] + random.normal(size=(14, 14, 3))
    model = svmstruct.learn([(grid, labels)], "graph", max_passes=10)
    found = model.explain(grid)
    assert (found.prediction != found.rival).any()
    assert svmstruct.suggest(model, [(grid, None)])[0].score == pytest.approx(abs(found.margin))


@pytest.mark.parametrize("grades", ["{}", "0"], ids=["graded", "placeholders"])
def test_the_margin_of_a_ranking_is_the_least_gap_between_its_documents(grades, write):
    model = svmstruct.learn([([[1.0], [0.0]], [1, 0])], "ranking", C=1000, epsilon=1e-6)
    queries = [(0, 0.5, 9), (0, 0.01, 5), (0, 3, 3.1)]
    lines = (
        f"{grades.format(grade)} qid:{qid} 0:{value}\n"
        for qid, values in enumerate(queries, 1)
        for grade, value in enumerate(values)
    )
    found = svmstruct.suggest(model, write("pool", "".join(lines)))
    assert [one.place.index for one in found] == [1, 2, 0]
    assert [one.score for one in found] == pytest.approx([0.01, 0.1, 0.5], rel=1e-3)


def test_an_explanation_by_hand():
    own = plugin(psi=lambda x, y: {(y, word): 1 for word in x.split()}, outputs=lambda: ["no", "yes", "maybe"])
    w = {("yes", "good"): 2, ("no", "good"): -1, ("no", "not"): 1.5, ("maybe", "not"): 0.25}
    model = svmstruct.Model.assemble(own, None, w)
    prediction, rival, margin, contributions = model.explain("not good film")
    assert (prediction, rival, margin) == ("yes", "no", 1.5)
    assert [one[2:] for one in contributions] == [(("yes", "good"), 2), (("no", "not"), -1.5), (("no", "good"), 1)]
    assert model.explain("not good film", "maybe").margin == 1.75


def test_an_explanation_names_only_the_tokens_that_differ(cli, write):
    model, words = trained("tagger"), ["Der", "Verlag", "druckt", "eine", "Ausgabe"]
    y = list(model.predict_one(words))
    y[2] = "N"
    parts = {one.part for one in model.explain(words, y).contributions}
    assert parts == {"token 3: druckt", "token 4: eine", "the order of the tags"}  # the next word sees the tag too
    model.save("model")
    test = write("test", "\n" + "".join(f"{word} {tag}\n" for word, tag in zip(words, y, strict=True)))
    assert "token 3: druckt" in cli("classify", "--explain", "--report", "page.html", test, "model").out
    page = (test.parent / "page.html").read_text()
    assert "Example 1, line 2, loss 1" in page
    assert "token 3: druckt" in page
    (found,) = cli("classify", "--explain", "--json", test, "model").json["explanations"]
    assert (found["line"], found["rival"]) == (2, y)
    assert sum(one["value"] for one in found["contributions"]) == pytest.approx(found["margin"])


@pytest.mark.parametrize("learner", ["svm", "crf"])
def test_a_report_takes_as_many_searches_however_many_entities_there_are(learner, write, monkeypatch):
    model = svmstruct.learn([("Ida Lund met us. " * 2, [(0, 8, "PER"), (17, 25, "PER")])], "ner", learner=learner)
    batches, batch = [], type(model.state).batch
    monkeypatch.setattr(type(model.state), "batch", lambda *given: batches.append(None) or batch(*given))
    counts = []
    for repeats in (3, 60):
        spans = [[17 * number + 9, 17 * number + 12, "PER"] for number in range(repeats)]
        test = write("test.jsonl", json.dumps({"id": "<b>", "text": "Ida Lund met us. " * repeats, "label": spans}))
        svmstruct.classify(model, test, report=test.parent / "page.html")
        counts.append(len(batches) - sum(counts))
        assert "id &lt;b&gt;" in (test.parent / "page.html").read_text()
    assert counts[0] == counts[1]


@each_plugin(FILES)
def test_review_gives_the_line_of_each_suspect(name, cli):
    options = ["--folds", 2, "--top", 5, "--max-passes", 3, FILES[name]]
    found = cli("review", "--plugin", name, "--json", "--report", "page.html", *options).json["examples"]
    assert [one["score"] for one in found] == sorted((one["score"] for one in found), reverse=True)
    lines, examples = FILES[name].read_text().splitlines(), read(trained(name), FILES[name])
    for one in found:
        assert one["label"] != one["prediction"]
        assert lines[one["line"] - 1].strip()
        first_word = getattr(examples[one["index"]][0], "words", [""])[0]
        assert first_word in lines[one["line"] - 1]
    assert cli("review", "--plugin", name, *options).out.count("prediction:") == len(found)


def test_review_finds_spoilt_labels_in_several_files(write, tmp_path):
    random, lines = np.random.default_rng(0), []
    for number in range(200):
        x = random.normal(size=2) + 5 * (number % 2)
        lines.append(f"{number % 2 ^ (number in (7, 150))} 1:{x[0]} 2:{x[1]}\n")
    write("a.dat", "# a comment\n" + "".join(lines[:100]))
    write("b.dat", "\n\n" + "".join(lines[100:]))
    found = svmstruct.review(tmp_path / "*.dat", "multiclass", top=2)
    expected = {(7, str(tmp_path / "a.dat"), 9, "0", "1"), (150, str(tmp_path / "b.dat"), 53, "1", "0")}
    assert {(*one.place[:3], one.label, one.prediction) for one in found} == expected


def test_review_counts_the_examples_that_training_leaves_out():
    own = plugin(
        psi=lambda x, y: {(x, y): 1},
        outputs=lambda: "ab",
        prepare_examples=lambda examples: [None if x == "skip" else (x, y) for x, y in examples],
    )
    examples = [("skip", "a")] * 3 + [("x", "a")] * 9 + [("x", "b")] + [("z", "b")] * 9
    assert [one.place.index for one in svmstruct.review(examples, own)] == [12]


@each_plugin(BUNDLED)
def test_suggestions_can_be_read_back_with_their_predictions(name, tmp_path):
    model, out = trained(name), tmp_path / f"next{FILES[name].suffix}"
    chosen = svmstruct.suggest(model, FILES[name], out, top=4)
    assert 0 < len(chosen) <= 4
    assert [one.score for one in chosen] == sorted(one.score for one in chosen)
    for one, (x, y) in zip(chosen, read(model, out), strict=True):
        assert words_of(x) == words_of(one.x) or name in ("ranking", "graph")
        assert model._structure.loss(y, one.prediction, x) == 0


def test_suggest_takes_the_smallest_margins_without_near_duplicates(cli, write, monkeypatch):
    monkeypatch.setattr("svmstruct.api.suggestion.BATCH", 7)
    model = trained("multiclass")
    model.save("model")
    texts = [line.partition("\t")[2] for line in (DATA / "filme.test.tsv").read_text().splitlines()]
    margins = [best - second for (_, best), (_, second) in (model.k_best(text, 2) for text in texts)]
    expected = np.argsort(margins, kind="stable")[:3].tolist()
    pool = write("pool.txt", "".join(f"{text}\n" for text in [*texts, *[texts[expected[0]].upper()] * 30]))
    found = cli("suggest", "--json", "--top", 3, pool, "model", "next.tsv").json["examples"]
    assert [(one["index"], one["line"]) for one in found] == [(index, index + 1) for index in expected]
    assert [one["score"] for one in found] == pytest.approx([margins[index] for index in expected])
    written = "".join(f"{model.predict_one(texts[index])}\t{texts[index]}\n" for index in expected)
    assert (pool.parent / "next.tsv").read_text() == cli("suggest", "--top", 3, pool, "model").out == written
    assert "would overwrite" in cli("suggest", pool, "model", pool, status=1).message


def test_suggest_keeps_the_fields_of_a_table(cli, write):
    trained("multiclass").save("model")
    pool = write("pool.csv", 'id,text\nk1,"gut, aber lang"\n')
    assert re.fullmatch(r'id,text,label\r?\nk1,"gut, aber lang",\w+\r?\n', cli("suggest", pool, "model").out)
    assert cli("suggest", "--json", pool, "model").json["examples"][0]["id"] == "k1"


@given(st.lists(st.sets(st.sampled_from([*"abcdefg", "hh", "iii"]), min_size=1), max_size=12))
def test_the_index_of_near_duplicates_misses_no_pair(sets):
    seen, kept = NearDuplicates(), []
    for words in sets:
        is_new = all(len(words & other) < 0.7 * len(words | other) for other in kept)
        assert seen.admits(words_of(" ".join(words))) == is_new
        kept += [words] * is_new


def test_vectors_are_near_duplicates_only_if_their_values_are():
    rows, seen = data_sets.Measurements(0).rows(50)[0], NearDuplicates()
    assert all(seen.admits(words_of(row)) for row in rows)
    assert not seen.admits(words_of(rows[0] * 1.00001))
