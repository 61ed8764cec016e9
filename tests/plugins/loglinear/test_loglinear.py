import itertools

import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression

import svmstruct
from helpers.plugins import dense_psi, plugin
from helpers.reference import DATA, chain_problem, class_problem, class_psi
from svmstruct.training.likelihood import Likelihood
from svmstruct_loglinear.objective import Objective

EXAMPLES = class_problem(count=60, features=6)
X, Y = np.array([x for x, _ in EXAMPLES]), [y for _, y in EXAMPLES]


def crf(examples, structure, **options):
    return svmstruct.learn(examples, structure, learner="crf", **options)


def written_out(l1, l2):
    import cvxpy

    w = cvxpy.Variable((6, 3))
    likelihood = cvxpy.sum(cvxpy.log_sum_exp(X @ w, axis=1)) - cvxpy.sum(
        cvxpy.multiply(X @ w, np.equal.outer(Y, list("abc")))
    )
    return cvxpy.Problem(
        cvxpy.Minimize(likelihood + l1 * cvxpy.sum(cvxpy.abs(w)) + l2 / 2 * cvxpy.sum_squares(w))
    ).solve("CLARABEL")


@pytest.mark.parametrize(
    "structure",
    ["multiclass", plugin(psi=dense_psi, outputs=lambda: "abc"), plugin(psi=class_psi, outputs=lambda: "abc")],
)
def test_probabilities_agree_with_scikit_learn(structure):
    peer = LogisticRegression(C=0.5, fit_intercept=False, tol=1e-10).fit(X, Y)
    model = crf(EXAMPLES, structure, l2=2, tolerance=1e-10)
    assert np.array([[model.probability(x, y) for y in "abc"] for x in X]) == pytest.approx(
        peer.predict_proba(X), abs=1e-4
    )
    assert model.summary.converged and model.summary.dual <= model.summary.primal
    assert crf(EXAMPLES, structure, l2=2, optimizer="minibatch", batch_size=6).summary.primal == pytest.approx(
        model.summary.primal, rel=0.01
    )


@pytest.mark.parametrize(("l1", "l2"), [(0, 1), (2, 0), (2, 1)])
@pytest.mark.parametrize(
    ("optimizer", "closeness"), [("lbfgs", 1e-3), ("batch", 1e-3), ("sgd", 0.01), ("minibatch", 0.01)]
)
def test_all_optimisers_approach_the_optimum(optimizer, closeness, l1, l2):
    model = crf(EXAMPLES, "multiclass", l1=l1, l2=l2, optimizer=optimizer, epochs=300)
    assert written_out(l1, l2) - 1e-5 <= model.summary.primal <= written_out(l1, l2) * (1 + closeness)
    assert ((model.w == 0).sum() >= 4) == (l1 > 0)


def test_stochastic_steps_on_a_chain():
    best = crf(chain_problem(count=20), "chain", l2=1, tolerance=1e-8).summary.primal
    assert crf(
        chain_problem(count=20), "chain", l2=1, optimizer="sgd", schedule="sqrt"
    ).summary.primal == pytest.approx(best, rel=0.02)


def test_l1_gives_a_smaller_file(tmp_path):
    for name in ("l1", "l2"):
        crf(DATA / "wortarten.train.conll", "tagger", **{name: 0.5}).save(tmp_path / name)
    assert (tmp_path / "l1").stat().st_size < (tmp_path / "l2").stat().st_size / 2


@pytest.mark.parametrize(
    ("flags", "status", "message"),
    [
        ("--optimizer batch --learning-rate 1000", 1, "diverges"),
        ("--optimizer sgd --learning-rate 1e200", 1, "diverges"),
        ("-c 5", 2, "-c is an option of --learner svm"),
        ("--one-slack", 2, "--one-slack is an option of --learner svm"),
        ("--loss zero-one", 2, "--loss has no effect"),
        ("--batch-size 4", 2, "no effect on --optimizer auto"),
        ("--beam 2", 2, "exact sums"),
    ],
)
def test_refusals(cli, tmp_path, flags, status, message):
    result = cli(
        "learn",
        "--plugin",
        "chain",
        "--learner",
        "crf",
        *flags.split(),
        DATA / "weather.train.dat",
        "model",
        status=status,
    )
    assert message in result.message and not (tmp_path / "model").exists()


def test_a_missing_hook_and_a_missing_probability(cli):
    with pytest.raises(svmstruct.PluginError, match="needs the hook expectation or outputs"):
        crf(EXAMPLES, plugin(psi=dense_psi, predict=lambda: "a"))
    with pytest.raises(svmstruct.UsageError, match="l2 is an option of --learner crf"):
        svmstruct.learn(EXAMPLES, "multiclass", l2=1)
    cli("learn", "--plugin", "chain", "--qp", "block", DATA / "weather.train.dat", "model")
    assert (
        "no probabilities" in cli("classify", "--probabilities", DATA / "weather.test.dat", "model", status=2).message
    )


def test_early_stopping_keeps_the_best_pass():
    dev = [(x + np.random.default_rng(n).normal(size=6), y) for n, (x, y) in enumerate(EXAMPLES)]
    model = crf(EXAMPLES, "multiclass", l2=1e-4, tolerance=1e-12, dev=dev, patience=3)
    assert "early stopping" in model.summary.stopped_by
    assert model.evaluate(dev).metrics["accuracy"] == max(one["development_accuracy"] for one in model.summary.history)


def test_an_earlier_pass_that_is_kept_for_its_score_has_not_converged():
    dev = [(x, "abc"[("abc".index(y) + 1) % 3]) for x, y in EXAMPLES]  # on which learning only does harm
    summary = crf(EXAMPLES, "multiclass", l2=1e-4, dev=dev, patience=1000).summary
    assert summary.primal > written_out(0, 1e-4) * 1.01
    assert not summary.converged and not summary.certified and "early stopping" in summary.stopped_by


def test_tune_searches_the_penalties():
    dev = [(x + np.random.default_rng(n).normal(size=6), y) for n, (x, y) in enumerate(EXAMPLES)]
    tuned = svmstruct.tune(
        EXAMPLES, "multiclass", learner="crf", dev=dev, tolerance=1e-9, standardize=False, bias=False
    )
    settings = [{"l1": row["l1"], "l2": row["l2"]} for row in tuned.rows]
    alone = [crf(EXAMPLES, "multiclass", tolerance=1e-9, **one).evaluate(dev).metrics["accuracy"] for one in settings]
    assert len({one["l1"] for one in settings}) >= 3 and len({one["l2"] for one in settings}) >= 4
    assert [row["accuracy"] for row in tuned.rows] == alone and len(set(alone)) > 1
    assert tuned.best == settings[np.argmax(alone)]
    assert tuned.model.summary.primal == pytest.approx(written_out(**tuned.best), rel=1e-6)


@pytest.mark.parametrize("optimizer", ["lbfgs", "batch", "sgd"])
@pytest.mark.parametrize("evaluations", [0, 1, 6])
def test_a_run_that_is_cut_short_keeps_its_best(optimizer, evaluations, monkeypatch):
    total, calls = Likelihood.total, itertools.count()

    def cutting(self, w, **options):
        if next(calls) >= evaluations:
            raise svmstruct.CutShort("a test")
        return total(self, w, **options)

    monkeypatch.setattr(Likelihood, "total", cutting)
    model = crf(EXAMPLES, "multiclass", l2=1, optimizer=optimizer, tolerance=1e-12)
    summary, scores = model.summary, X @ model.w.reshape(6, 3)
    assert (summary.converged, summary.certified, summary.stopped_by) == (False, False, "a test")
    assert summary.primal == min((one["objective"] for one in summary.history), default=None)
    assert model.w.any() == (evaluations > 1 or (evaluations, optimizer) == (1, "sgd"))
    if evaluations > 1:
        surprise = np.log(np.exp(scores).sum(axis=1)).sum() - scores[np.equal.outer(Y, list("abc"))].sum()
        assert summary.primal == pytest.approx(surprise + model.w @ model.w / 2)


@pytest.mark.parametrize("is_stored", [True, False])
def test_a_resumed_run_keeps_the_default_l2_that_it_began_with(is_stored, tmp_path, monkeypatch):
    if not is_stored:  # as in the earliest checkpoints
        saved = Objective._saved
        monkeypatch.setattr(Objective, "_saved", lambda *both: {k: v for k, v in saved(*both).items() if k != "l2"})
    whole = crf(EXAMPLES, "multiclass")
    crf(EXAMPLES, "multiclass", max_passes=2, checkpoint=tmp_path / "state")
    monkeypatch.setattr("svmstruct_loglinear.plugin._usual_l2", lambda training: 123.0)
    resumed = crf(EXAMPLES, "multiclass", checkpoint=tmp_path / "state", resume=True)
    assert resumed.summary.l2 == whole.summary.l2 and np.array_equal(resumed.w, whole.w)


@pytest.mark.parametrize(
    ("structure", "data", "line", "field"),
    [
        ("multiclass", "filme.{}.tsv", 0, 1),
        ("chain", "weather.{}.dat", 1, 1),
        ("ner", "namen.{}.conll", 2, 3),
        ("pcfg", "toy.{}.trees", 0, 0),
    ],
)
def test_probabilities_from_classify(cli, structure, data, line, field):
    train, test = (DATA / data.format(split) for split in ("train", "test"))
    assert "gradient norm" in cli("learn", "--plugin", structure, "--learner", "crf", train, "model").err
    assert (
        0 < float(cli("classify", "--probabilities", test, "model", "-").out.splitlines()[line].split("\t")[field]) <= 1
    )
    assert cli("classify", "--probabilities", "--k-best", 2, test, "model", "-").out
    scores = [
        cli("classify", "--json", "--decode", way, test, "model").json["metrics"]["loss"]
        for way in ("best", "marginals")
    ]
    assert scores[1] == pytest.approx(scores[0], abs=0.3)
