import itertools
import json

import numpy as np
import pytest
from sklearn import metrics

import svmstruct
from helpers.reference import crf_optimum, written_out_optimum
from svmstruct.testing import assert_conforms
from svmstruct_multilabel.label_graph import choose_pairs


def problem(labels=4, count=14):
    random = np.random.default_rng(0)
    xs = random.normal(size=(count, 3))
    return xs, (xs @ random.normal(size=(3, labels)) + random.normal(size=(count, labels)) > 0).astype(int)


def as_sets(xs, rows):
    return [(x, frozenset(np.flatnonzero(row).tolist())) for x, row in zip(xs, rows, strict=True)]


def outputs(x):
    return [frozenset(one) for size in range(5) for one in itertools.combinations(range(4), size)]


@pytest.mark.parametrize(("kind", "count"), [("none", 0), ("tree", 3), ("all", 6)])
def test_both_learners_reach_the_written_out_optimum(kind, count):
    examples = as_sets(*problem())
    model = svmstruct.learn(examples, "multilabel", label_pairs=kind, C=5, epsilon=1e-5)
    pairs = model.state.graph.pairs.tolist()

    def psi(x, y):
        alone = {(label, number): value for label in y for number, value in enumerate([*x, 1])}
        return alone | {("pair", *pair): 1 for pair in pairs if y >= set(pair)}

    assert len(pairs) == count and model.summary.certified
    optimum = written_out_optimum(examples, outputs, psi, lambda y, other: len(y ^ other), C=5)
    assert model.summary.primal == pytest.approx(optimum, rel=1e-4)
    for x, _ in examples:
        assert model.score(x, model.predict_one(x)) == pytest.approx(max(model.score(x, y) for y in outputs(x)))
    crf = svmstruct.learn(examples, "multilabel", label_pairs=kind, learner="crf", l2=1, tolerance=1e-6)
    assert crf.summary.primal == pytest.approx(crf_optimum(examples, outputs, psi, 0, 1), rel=1e-4)
    assert_conforms("multilabel", examples, label_pairs=kind)


def test_the_tree_joins_the_labels_that_depend_on_each_other():
    random = np.random.default_rng(0)
    chain = (
        np.cumsum(random.random((500, 5)) < [0.5, 0.1, 0.9, 0.1, 0.1], axis=1) % 2
    )  # each copies or negates the last
    pairs = choose_pairs("tree", 5, [np.flatnonzero(row) for row in chain])
    assert sorted(pairs.tolist()) == [[0, 1], [1, 2], [2, 3], [3, 4]]


def test_many_labels_with_all_pairs_get_a_bound_and_no_crf():
    examples = as_sets(*problem(labels=22))
    summary = svmstruct.learn(examples, "multilabel", label_pairs="all").summary
    assert summary.converged and summary.gap >= 0
    with pytest.raises(svmstruct.UsageError, match="--label-pairs tree"):
        svmstruct.learn(examples, "multilabel", label_pairs="all", learner="crf")
    with pytest.raises(svmstruct.InputError, match="at most 200 labels"):
        svmstruct.learn(as_sets(*problem(labels=250)), "multilabel", label_pairs="all")


def test_the_scores_are_those_of_scikit_learn_and_rows_of_0_and_1_are_taken():
    xs, rows = problem(count=60)
    model = svmstruct.learn(zip(xs, rows, strict=True), "multilabel")
    found = np.array([[label in y for label in range(4)] for y in model.predict(xs)])
    ours = model.evaluate(zip(xs, rows, strict=True)).metrics
    assert ours["hamming"] == pytest.approx(metrics.hamming_loss(rows, found))
    assert ours["exact_match"] == pytest.approx(metrics.accuracy_score(rows, found))
    for mean in ("micro", "macro"):
        assert ours[f"{mean}_f1"] == pytest.approx(metrics.f1_score(rows, found, average=mean))


SETS = [[], ["red", "big one"], ["red"], ["big one"]] * 3
TEXTS = ["plain", "crimson huge", "crimson", "huge"] * 3


def table(header, cells):
    return "\n".join([header, *(f"{text},{cells(labels)}" for text, labels in zip(TEXTS, SETS, strict=True))]) + "\n"


def lines(line):
    return "".join(line(text, labels) + "\n" for text, labels in zip(TEXTS, SETS, strict=True))


FILES = {
    "text": (lines(lambda text, labels: f"{', '.join(labels)}\t{text} thing here"), []),
    "own separator": (lines(lambda text, labels: f"{'+'.join(labels)}\t{text} thing here"), ["--label-separator", "+"]),
    "table": (table("colour,label", "|".join), []),
    "table from pandas": (table("colour,label", lambda labels: f'"{labels}"'), []),
    "table of 0 and 1": (
        table("colour,red,big one", lambda labels: f"{int('red' in labels)},{'big one' in labels}"),
        ["--label-columns", "red,big one"],
    ),
    "json": (lines(lambda text, labels: json.dumps({"text": text, "labels": labels})), []),
}


@pytest.mark.parametrize("name", FILES)
def test_every_format_gives_the_same_sets(name, cli, write, tmp_path):
    text, flags = FILES[name]
    data = write("data", text)
    cli("learn", "--plugin", "multilabel", "-c", 100, *flags, data, "model")
    result = cli("classify", "--json", data, "model", "out").json
    assert (result["examples"], result["metrics"]["exact_match"]) == (12, 1)
    written = (tmp_path / "out").read_text().splitlines()
    if name == "json":
        written = [",".join(json.loads(line)["labels"]) for line in written]
    assert written == [",".join(sorted(labels)) for labels in SETS]
    del result["metrics"]["precision@1"]  # which needs the model
    assert cli("evaluate", "--plugin", "multilabel", "--json", *flags, data, "out").json == result


def test_libsvm_lines_without_labels_are_empty_sets_unless_all_are(cli, write, tmp_path):
    cli("learn", "--plugin", "multilabel", "-c", 100, write("data", " 3:1\n3,7 1:1 2:1\n7 2:1\n3 1:1\n"), "model")
    assert cli("classify", "--json", "data", "model").json["metrics"]["exact_match"] == 1
    assert cli("classify", "--json", write("plain", " 2:1\n3:1\n"), "model", "out").json["metrics"] is None
    assert (tmp_path / "out").read_text() == "7\n\n"
    unseen = cli("classify", "--json", write("new", "7,9 2:1\n"), "model")
    assert unseen.json["metrics"]["hamming"] == 1 / 3 and "'9'" in unseen.err


def test_bad_label_columns_are_named(cli, write):
    learn = "learn", "--plugin", "multilabel", "--label-columns"
    write("data.csv", "size,a,b\n1,0,1\n2,maybe,0\n")
    assert cli(*learn, "a,b", "data.csv", "model", status=1).message.startswith("data.csv:3: the label column 'a'")
    assert "lacks the label column 'c'" in cli(*learn, "a,c", "data.csv", "model", status=1).message
