"""The solvers for independent labels and for many classes, against objectives that are written out."""

import cvxpy
import numpy as np
import pytest
from hypothesis import given, settings, strategies as st
from scipy import sparse

import svmstruct
from helpers.plugins import plugin
from svmstruct.engine.independent import loop

SHAPES = {"labels": ("multilabel", {"label_pairs": "none"}), "classes": ("multiclass", {})}


@pytest.fixture(autouse=True, scope="module")
def also_for_few_classes():
    with pytest.MonkeyPatch.context() as monkeypatch:
        monkeypatch.setattr(loop, "_FEW_CLASSES", 1)
        yield


def problem(shape, seed=0, count=30, labels=5, is_dense=False):
    """With a first example that has no feature."""
    random = np.random.default_rng(seed)
    matrix = random.normal(size=(count, 8)) * (random.random((count, 8)) < (1 if is_dense else 0.3))
    matrix[0] = 0
    scores = matrix @ random.normal(size=(8, labels)) + random.normal(size=(count, labels))
    is_gold = scores > 1 if shape == "labels" else scores == scores.max(axis=1, keepdims=True)
    is_gold[1 : labels + 1] = np.eye(labels)
    ys = [frozenset(np.flatnonzero(row).tolist()) if shape == "labels" else int(row.argmax()) for row in is_gold]
    return list(zip(matrix if is_dense else sparse.csr_matrix(matrix), ys, strict=True)), matrix, is_gold


def learn(shape, examples, **options):
    name, own = SHAPES[shape]
    model = svmstruct.learn(examples, name, **{"qp": "block", "C": 20} | own | options)
    assert model.summary.oracle_calls is None  # which working sets would count
    return model


def optimum(shape, matrix, is_gold, costs, is_seen=False):
    features = np.column_stack([matrix, np.ones(len(matrix))]) if shape == "labels" else matrix
    w = cvxpy.Variable((features.shape[1], is_gold.shape[1]))
    scores = features @ w
    if shape == "labels":
        slacks = cvxpy.sum(cvxpy.pos(1 - cvxpy.multiply(2 * is_gold - 1, scores)), axis=1)
    else:
        slacks = cvxpy.max(scores + ~is_gold, axis=1) - cvxpy.sum(cvxpy.multiply(is_gold, scores), axis=1)
    unseen = [cvxpy.multiply((features != 0).T @ is_gold == 0, w) == 0] if is_seen else []
    return cvxpy.Problem(cvxpy.Minimize(cvxpy.sum_squares(w) / 2 + costs @ slacks), unseen).solve(solver="CLARABEL")


@settings(max_examples=25)
@given(st.sampled_from(list(SHAPES)), st.integers(0, 1000), st.booleans(), st.booleans(), st.sampled_from([None, 1e-6]))
def test_the_bounds_enclose_the_optimum(shape, seed, is_dense, is_seen, epsilon):
    (examples, matrix, is_gold), is_seen = problem(shape, seed, is_dense=is_dense), is_seen and shape == "labels"
    weights = np.random.default_rng(seed).choice([0, 0.5, 1, 3], len(examples))
    model = learn(shape, examples, weights=weights, epsilon=epsilon, pairs="seen" if is_seen else "all")
    best, summary = (
        optimum(shape, matrix, is_gold, 20 * weights / len(weights), is_seen and not is_dense),
        model.summary,
    )
    assert summary.certified
    assert summary.dual - 1e-6 <= best <= summary.primal + 1e-6
    assert summary.gap <= (0.01 * summary.primal if epsilon is None else 20 * epsilon)
    losses = [model.evaluate([example], warn=False).metrics["loss"] for example in examples]
    assert summary.training_loss == pytest.approx(np.mean(weights * losses))


@pytest.mark.parametrize("shape", SHAPES)
def test_the_primal_is_that_of_the_weights(shape):
    examples, matrix, is_gold = problem(shape, count=200, labels=40)
    sets = []
    model = learn(
        shape, examples, max_passes=1, callback=lambda progress: sets.extend(map(progress.working_set, range(200)))
    )
    if shape == "labels":
        scores = np.column_stack([matrix, np.ones(200)]) @ model.w.reshape(9, 40)
        slacks = np.maximum(1 - (2 * is_gold - 1) * scores, 0).sum(axis=1)
    else:
        scores = matrix @ model.w.reshape(8, 40)
        slacks = (scores + ~is_gold).max(axis=1) - scores[is_gold]
    assert model.summary.primal == pytest.approx(model.w @ model.w / 2 + 20 * slacks.mean())
    assert [one.slack for one in sets] == pytest.approx(slacks)
    assert sum(sum(one.alphas) for one in sets) > model.summary.dual
    assert model.summary.mean_slack == pytest.approx(slacks.mean())
    assert model.summary.loss_bound == pytest.approx(slacks.mean())


@pytest.mark.parametrize("shape", SHAPES)
def test_neither_jobs_nor_a_checkpoint_change_the_model(shape, tmp_path):
    examples, options = problem(shape, count=100)[0], {"epsilon": 1e-7, "checkpoint": tmp_path / "checkpoint"}
    whole = learn(shape, examples, epsilon=1e-7, jobs=1)
    assert not learn(shape, examples, max_passes=2, **options).summary.certified
    resumed = learn(shape, examples, resume=True, jobs=2, **options)
    assert resumed.summary.iterations == whole.summary.iterations > 2
    assert (resumed.w == whole.w).all()


@pytest.mark.parametrize("shape", SHAPES)
def test_a_run_that_is_cut_short_has_true_bounds(shape, monkeypatch):
    examples, matrix, is_gold = problem(shape)
    checks = iter(range(1000))
    monkeypatch.setattr(svmstruct.Training, "must_cut_pass", lambda _: next(checks) >= 2)
    summary = learn(shape, examples, max_passes=1).summary
    assert not summary.certified
    assert 0 < summary.dual < optimum(shape, matrix, is_gold, np.full(30, 20 / 30)) < summary.primal


@pytest.mark.parametrize("shape", SHAPES)
def test_a_resumed_run_that_is_cut_short_at_once_keeps_what_was_learnt(shape, tmp_path, monkeypatch):
    examples, options = problem(shape)[0], {"epsilon": 1e-7, "max_passes": 2, "checkpoint": tmp_path / "checkpoint"}
    first = learn(shape, examples, **options)
    monkeypatch.setattr(svmstruct.Training, "must_cut_pass", lambda _: True)
    resumed = learn(shape, examples, resume=True, **options)
    assert resumed.w == pytest.approx(first.w)
    assert resumed.summary.gap == pytest.approx(first.summary.gap)


@pytest.mark.parametrize("shape", SHAPES)
def test_development_data_gets_the_best_pass(shape):
    examples, _, _ = problem(shape, count=120)
    model = learn(shape, examples[:60], dev=examples[60:], epsilon=1e-9, C=500, patience=2)
    name = "micro_f1" if shape == "labels" else "accuracy"
    best = max(one[f"development_{name}"] for one in model.summary.history)
    assert model.evaluate(examples[60:], warn=False).metrics[name] == best
    assert model.summary.primal in [one["primal"] for one in model.summary.history]


@pytest.mark.parametrize("shape", SHAPES)
def test_tune_goes_on_from_a_larger_c(shape):
    (examples, matrix, is_gold), (name, options) = problem(shape), SHAPES[shape]
    tuned = svmstruct.tune(
        examples, name, dev=examples, grid={"C": [300, 3]}, qp="block", standardize=False, bias=False, **options
    )
    summary = tuned.model.summary
    assert summary.dual <= optimum(shape, matrix, is_gold, np.full(30, tuned.best["C"] / 30)) <= summary.primal


def test_a_plugin_of_independent_parts_gets_the_solver_too():
    _, matrix, is_gold = problem("labels")
    features = np.column_stack([matrix, np.ones(30)])
    own = plugin(
        parts=lambda x: {"row": svmstruct.Parts(x, 5, many=True)},
        chosen=lambda y: {"row": y},
        from_chosen=lambda chosen: chosen["row"],
    )
    summary = svmstruct.learn(
        list(zip(np.split(features, 10), np.split(is_gold, 10), strict=True)), own, C=20, qp="block"
    ).summary
    assert summary.oracle_calls is None
    assert summary.dual <= optimum("labels", matrix, is_gold, np.full(30, 2.0)) <= summary.primal


def test_squared_slacks_keep_one_working_set_for_each_example():
    model = svmstruct.learn(problem("labels")[0], "multilabel", label_pairs="none", qp="block", slack_norm=2)
    assert model.summary.oracle_calls > 0
