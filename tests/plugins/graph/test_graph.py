import itertools
import json
from collections import Counter

import numpy as np
import pytest
from scipy.sparse import csr_array

import svmstruct
from helpers.reference import DATA, crf_optimum, hamming, written_out_optimum
from svmstruct.testing import assert_conforms
from svmstruct_graph.searches import ordering


def problem(with_edge_features, count=5, seed=0):
    random, examples = np.random.default_rng(seed), []
    for _ in range(count):
        y = random.permutation([0, 1, 2, *random.integers(3, size=1)])
        edges = random.permutation(list(itertools.combinations(range(4), 2)))[: random.integers(4, 7)]
        x = np.eye(3)[y] + random.normal(size=(4, 3)), random.permuted(edges, axis=1)
        examples.append(((*x, random.normal(size=(len(edges), 2))) if with_edge_features else x, tuple(y.tolist())))
    return examples


def outputs(x):
    return list(itertools.product(range(3), repeat=len(x[0])))


def reference_psi(is_directed):
    def psi(x, y):
        found = Counter()
        for label, features in zip(y, x[0], strict=True):
            found.update({("node", label, number): value for number, value in enumerate(features)})
        for (first, second), features in zip(x[1], x[2] if len(x) == 3 else np.ones((len(x[1]), 1)), strict=True):
            pair = (y[first], y[second]) if is_directed else tuple(sorted([y[first], y[second]]))
            found.update({("edge", pair, number): value for number, value in enumerate(features)})
        return found

    return psi


@pytest.fixture
def message_passing(monkeypatch):
    monkeypatch.setattr(ordering, "MOST_NODES", 0)


@pytest.mark.parametrize("edges", [None, "directed", "symmetric"])
@pytest.mark.parametrize("with_edge_features", [False, True])
def test_both_learners_reach_the_written_out_optimum(with_edge_features, edges):
    examples = problem(with_edge_features)
    psi = reference_psi(with_edge_features if edges is None else edges == "directed")
    summary = svmstruct.learn(examples, "graph", edges=edges, C=5, epsilon=1e-5).summary
    assert summary.certified
    assert summary.primal == pytest.approx(written_out_optimum(examples, outputs, psi, hamming, C=5), rel=1e-4)
    crf = svmstruct.learn(examples, "graph", edges=edges, learner="crf", l2=1, tolerance=1e-6).summary
    assert crf.primal == pytest.approx(crf_optimum(examples, outputs, psi, 0, 1), rel=1e-4)


@pytest.mark.parametrize("options", [{"qp": "block"}, {"qp": "osqp"}, {"one_slack": True}, {"slack_norm": 2}], ids=str)
@pytest.mark.parametrize("seed", [0, 1])
def test_bounds_enclose_the_optimum_where_the_search_is_not_exact(message_passing, options, seed):
    examples = problem(True, count=12, seed=seed)
    norm = options.get("slack_norm", 1)
    optimum = written_out_optimum(examples, outputs, reference_psi(True), hamming, C=20, slack_norm=norm)
    summary = svmstruct.learn(examples, "graph", C=20, epsilon=1e-3, **options).summary
    assert summary.converged
    assert summary.dual - 1e-6 <= optimum <= summary.primal + 1e-6
    assert summary.gap == pytest.approx(summary.primal - summary.dual)
    assert summary.certified == (summary.gap <= 20 * 1e-3)


def test_a_bound_that_is_met_certifies_and_one_that_is_not_says_so(message_passing, notices):
    examples = problem(False, count=12)
    assert svmstruct.learn(examples, "graph", C=0.01).summary.certified
    assert "not certified" not in notices.text
    assert not svmstruct.learn(problem(True, count=12), "graph", C=50, sweeps=1).summary.certified
    assert "not certified" in notices.text


def test_the_crf_is_refused_where_sums_are_not_exact(message_passing):
    with pytest.raises(svmstruct.InputError, match=r"example 1: a CRF cannot.*exact sums"):
        svmstruct.learn(problem(False), "graph", learner="crf")


def test_it_passes_check():
    assert_conforms("graph", problem(True))


def test_it_passes_check_with_bounds(message_passing):
    assert_conforms("graph", problem(True))


def test_a_grid_is_the_graph_of_its_neighbours():
    random = np.random.default_rng(0)
    ys = random.integers(2, size=(4, 2, 3))
    xs = np.eye(2)[ys] + random.normal(size=(4, 2, 3, 2))
    edges = [(0, 1), (1, 2), (3, 4), (4, 5), (0, 3), (1, 4), (2, 5)]
    grid = svmstruct.learn(zip(xs, ys, strict=True), "graph")
    listed = svmstruct.learn([((x.reshape(6, 2), edges), y.ravel()) for x, y in zip(xs, ys, strict=True)], "graph")
    assert grid.w == pytest.approx(listed.w)
    assert grid.predict_one(xs[0]).tolist() == listed.predict_one((xs[0].reshape(6, 2), edges)).reshape(2, 3).tolist()


def test_sparse_and_named_features_give_the_same_model():
    examples = problem(True)

    def named(matrix):
        return [{f"f{number}": value for number, value in enumerate(row)} for row in matrix.tolist()]

    primals = [
        svmstruct.learn([((form(x[0]), x[1], form(x[2])), y) for x, y in examples], "graph", C=3).summary.primal
        for form in (np.asarray, csr_array, named)
    ]
    assert primals == pytest.approx([primals[0]] * 3, rel=0.01)


def test_neighbours_help_and_probabilities_are_written(cli, tmp_path):
    cli("learn", "--plugin", "graph", "--learner", "crf", "--standardize", DATA / "clubs.train.jsonl", "model")
    result = cli("classify", "--probabilities", "--json", DATA / "clubs.test.jsonl", "model", "out").json
    graphs = list(map(json.loads, (DATA / "clubs.test.jsonl").read_text().splitlines()))
    alone = np.mean([np.argmax(one["nodes"], axis=1) == (np.array(one["labels"]) == "choir") for one in graphs])
    assert result["metrics"]["accuracy"] > alone
    first = json.loads((tmp_path / "out").read_text().splitlines()[0])
    assert len(first["labels"]) == len(first["probabilities"]) == 10 and np.mean(first["probabilities"]) > 0.7


GOOD = {"nodes": [[1, 0], [0, 1], [1, 1]], "edges": [[0, 1]], "labels": ["a", "b", "a"]}


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"edges": [[0, 3]]}, "missing node"),
        ({"edges": [[-1, 0]]}, "missing node"),
        ({"edges": [[0, 0.5]]}, "missing node"),
        ({"edges": [[1, 1]]}, "to itself"),
        ({"edges": [[0, 1, 2]]}, "pairs of node numbers"),
        ({"labels": ["a", "b"]}, "3 nodes, but 2 labels"),
        ({"labels": ["a", None, "b"]}, "a label must be"),
        ({"nodes": [[1, 0], [0], [1, 1]]}, "differ in their numbers"),
        ({"nodes": [[1], [0], [1]]}, "1 features here, but 2"),
        ({"nodes": [[1, 0], [0, float("nan")], [1, 1]]}, "node 1 hold NaN"),
        ({"edge_features": [[1], [2]]}, "1 edges, but features for 2"),
        ({"edge_features": [[1]]}, "some features here"),
    ],
    ids=str,
)
def test_bad_graphs_are_refused_at_their_line(change, cause, cli, write):
    good = write("good.jsonl", f"{json.dumps(GOOD)}\n{json.dumps(GOOD | {'edges': []})}\n")
    cli("learn", "--plugin", "graph", good, "model")
    write("bad.jsonl", f"{json.dumps(GOOD)}\n\n{json.dumps(GOOD | change)}\n")
    for command in (["learn", "--plugin", "graph", "bad.jsonl", "other"], ["classify", "bad.jsonl", "model"]):
        message = cli(*command, status=1).message
        assert message.startswith("bad.jsonl:3: ") and cause in message


def test_limits_and_mistakes_from_python():
    with pytest.raises(svmstruct.InputError, match=r"example 2: the edge \[0, 9\]"):
        svmstruct.learn([*problem(False, count=1), ((np.eye(3), [(0, 9)]), [0, 1, 2])], "graph")
    with pytest.raises(svmstruct.InputError, match="limit of 256"):
        svmstruct.learn([((np.ones((300, 1)), []), range(300))], "graph")
    with pytest.raises(svmstruct.InputError, match="edges × labels² is"):
        svmstruct.learn([(np.ones((60, 60, 1)), np.arange(3600).reshape(60, 60) % 250)], "graph")


def test_a_label_that_training_never_saw_uses_no_weight_of_its_edges():
    x = np.eye(2), [[0, 1]]
    model = svmstruct.learn([(x, ["a", "b"])], "graph")
    assert model.psi(x, ["a", "unseen"]) == {("node a", "0"): 1.0}
