import itertools

import cvxpy
import numpy as np
import pytest
from hypothesis import given, strategies as st
from scipy.sparse import csr_array
from sklearn import metrics

import svmstruct
from helpers.reference import DATA
from svmstruct.testing import assert_conforms
from svmstruct_ranking.scores import RankScorer
from svmstruct_ranking.swaps import TIES, balances, ranked


def pairs_of(grades):
    return [(i, j) for i, j in itertools.permutations(range(len(grades)), 2) if grades[i] > grades[j]]


@given(st.lists(st.tuples(st.integers(-2, 3), st.integers(-6, 6)), min_size=1, max_size=12), st.sampled_from([TIES, 1]))
def test_swaps_are_those_of_the_listed_pairs(documents, margin):
    grades, scores = np.array(documents).T / 2
    swapped = [(i, j) for i, j in pairs_of(grades) if scores[i] - scores[j] < margin]
    ranks, pairs = ranked(grades)
    count, found = balances(ranks, scores, margin)
    assert (count, pairs) == (len(swapped), len(pairs_of(grades)))
    assert found.tolist() == [sum((i == k) - (j == k) for i, j in swapped) for k in range(len(grades))]


def problem(is_sparse):
    """With a query of one document, and one without a pair."""
    random, examples = np.random.default_rng(0), []
    for size in (6, 1, 9, 4, 7):
        grades = random.integers(3, size=size) * (size != 4)
        x = random.normal(size=(size, 12)) + grades[:, None] / 3
        examples.append((csr_array(x * (random.random(x.shape) < 0.2)) if is_sparse else x, grades))
    return examples


@pytest.mark.parametrize("solver", [{"qp": "block"}, {"qp": "osqp"}, {"qp": "interior"}, {"one_slack": True}], ids=str)
@pytest.mark.parametrize("loss", ["count", "share"])
@pytest.mark.parametrize("is_sparse", [False, True])
def test_it_reaches_the_optimum_with_every_pair_written_out(is_sparse, loss, solver):
    examples, w = problem(is_sparse), cvxpy.Variable(12)
    objective = cvxpy.sum_squares(w) / 2
    for x, grades in examples:
        matrix = x.toarray() if is_sparse else x
        if differences := [matrix[i] - matrix[j] for i, j in pairs_of(grades)]:
            hinges = cvxpy.sum(cvxpy.pos(1 - np.array(differences) @ w))
            objective += 3 / len(examples) * hinges / (len(differences) if loss == "share" else 1)
    optimum = cvxpy.Problem(cvxpy.Minimize(objective)).solve(solver="CLARABEL")
    summary = svmstruct.learn(examples, "ranking", C=3, epsilon=1e-4, loss=loss, **solver).summary
    assert summary.certified and summary.converged
    assert summary.dual - 1e-6 <= optimum <= summary.primal + 1e-6 <= optimum + 4e-4


@pytest.mark.parametrize("is_sparse", [False, True])
def test_it_passes_check(is_sparse):
    assert_conforms("ranking", problem(is_sparse))


def test_one_large_query_takes_few_passes():
    random = np.random.default_rng(0)
    x = random.normal(size=(5000, 30))
    summary = svmstruct.learn([(x, x[:, :9].sum(axis=1) / 3 + random.normal(size=5000) > 1)], "ranking").summary
    assert summary.converged and summary.iterations < 50


@given(st.lists(st.integers(0, 3), min_size=2, max_size=15).filter(lambda grades: 0 in grades and any(grades)))
def test_the_scores_are_those_of_scikit_learn(grades):
    grades, scores, scorer = np.array(grades), np.random.default_rng(len(grades)).random(len(grades)), RankScorer(3)
    scorer.add(grades, scores)
    assert scorer.metrics()["map"] == pytest.approx(metrics.average_precision_score(grades > 0, scores))
    for k in (3, 10):
        assert scorer.metrics()[f"ndcg@{k}"] == pytest.approx(metrics.ndcg_score([2.0**grades - 1], [scores], k=k))
    binary = RankScorer(10)
    binary.add(grades > 0, scores)
    assert 1 - binary.metrics()["swapped"] == pytest.approx(metrics.roc_auc_score(grades > 0, scores))


def test_ties_count_as_the_worst_order_and_large_grades_stay_finite():
    scorer = RankScorer(10)
    scorer.add([5000, 0], [1.0, 1.0])
    assert scorer.metrics() == pytest.approx(
        {"map": 0.5, "ndcg@10": 1 / np.log2(3), "swapped": 1, "swapped_pairs": 1, "pairs": 1}
    )


def test_a_trec_run_names_the_documents_and_scores_as_the_scores_do(cli, write, tmp_path):
    cli("learn", "--plugin", "ranking", DATA / "searches.train.dat", "model")
    test = write("test", "0 qid:7 1:0 #docid = GX1 inc = 1\n2 qid:7 1:2 # second\n1 qid:3 1:1\n")
    result = cli("classify", "--json", "--output", "trec", "--run-name", "my run", test, "model", "run").json
    rows = [line.split() for line in (tmp_path / "run").read_text().splitlines()]
    assert [row[:4] for row in rows] == [["7", "Q0", "second", "1"], ["7", "Q0", "GX1", "2"], ["3", "Q0", "3", "1"]]
    assert rows[0][5] == "my_run"
    assert cli("evaluate", "--plugin", "ranking", "--json", test, "run").json == result


def test_query_sizes_do_what_qids_do(cli, write):
    lines = [line.split() for line in (DATA / "searches.train.dat").read_text().splitlines()[1:]]
    write("plain", "".join(f"{grade} {' '.join(rest)}\n" for grade, _, *rest in lines))
    learn = "learn", "--plugin", "ranking", "--json"
    primal = cli(*learn, DATA / "searches.train.dat", "model").json["primal"]
    assert cli(*learn, "plain", "model").json["examples"] == 1
    assert cli(*learn, "--query-sizes", write("sizes", "8\n" * 30), "plain", "model").json["primal"] == primal
    assert cli("classify", "--json", DATA / "searches.test.dat", "model").json["examples"] == 10
    write("plain.query", "8\n" * 30)
    assert cli(*learn, "plain", "model").json["primal"] == primal
    write("plain.query", "8\n" * 29)
    assert "add up to 232, but plain has 240" in cli(*learn, "plain", "model", status=1).message


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("1 1:1", "some have none"),
        ("good qid:2 1:1", "finite number"),
        ("qid:2 1:1", "no grade"),
    ],
)
def test_bad_lines_are_named(line, cause, cli, write):
    write("data", f"1 qid:1 1:1\n0 qid:1 1:2\n1 qid:2 1:1\n{line}\n")
    message = cli("learn", "--plugin", "ranking", "data", "model", status=1).message
    assert message.startswith("data:4: ") and cause in message


def test_mistakes_from_python_are_named():
    with pytest.raises(svmstruct.InputError, match="example 1 has 3 documents, but 2 grades"):
        svmstruct.learn([(np.eye(3), [1, 0])], "ranking")
    with pytest.raises(svmstruct.InputError, match="nothing to learn"):
        svmstruct.learn([(np.eye(3), [1, 1, 1])], "ranking")
