"""The alternation, on plugins with named Ψ, with numbered Ψ and of parts."""

import numpy as np
import pytest
from scipy.optimize import approx_fprime
from scipy.special import logsumexp

import svmstruct
from helpers.plugins import plugin as plugin_of
from helpers.reference import written_out_optimum
from svmstruct import Parts, hookimpl
from svmstruct.testing import check

OUTPUTS = [(label, hidden) for label in range(2) for hidden in range(2)]


def problem(count=24):
    """Exclusive or, with first guesses that are often wrong."""
    random = np.random.default_rng(1)
    corners = np.array([[1, 1], [-1, -1], [1, -1], [-1, 1]])
    examples = []
    for number in np.arange(count) % 4:
        guess = number % 2 if random.random() < 0.7 else 1 - number % 2
        examples.append((corners[number] + 0.4 * random.normal(size=2), (int(number // 2), int(guess))))
    return examples


def psi(x, y):
    return {(*y, feature): value for feature, value in enumerate(x)}


def loss(y, other):
    return float(y[0] != other[0])


class Named:
    @hookimpl
    def psi(self, x, y):
        return psi(x, y)

    @hookimpl
    def loss(self, y, y_hat):
        return loss(y, y_hat)

    @hookimpl
    def outputs(self):
        return OUTPUTS

    @hookimpl
    def impute(self, w, x, y):
        return max([(y[0], 0), (y[0], 1)], key=lambda one: sum(w[name] * value for name, value in psi(x, one).items()))


class Numbered(Named):
    @hookimpl
    def psi(self, x, y):
        return np.outer(np.eye(4)[OUTPUTS.index(y)], x).ravel()

    @hookimpl
    def impute(self, w, x, y):
        return y[0], int((w.reshape(2, 2, 2)[y[0]] @ x).argmax())


class OfParts:
    @hookimpl
    def parts(self, x):
        return {"class": Parts(np.zeros((1, 1)), 2), "both": Parts(x[None], 4, cost=0)}

    @hookimpl
    def chosen(self, y):
        return {"class": [y[0]], "both": [OUTPUTS.index(y)]}

    @hookimpl
    def decode(self, scores):
        return OUTPUTS[(scores["both"].reshape(2, 2) + scores["class"].T).argmax()]

    @hookimpl
    def impute(self, y, scores):
        return y[0], int(scores["both"].reshape(2, 2)[y[0]].argmax())


def imputed(model, examples):
    return [(x, max([(y[0], 0), (y[0], 1)], key=lambda one: model.score(x, one))) for x, y in examples]


@pytest.mark.parametrize(
    "options", [{"qp": "block"}, {"qp": "osqp"}, {"qp": "interior"}, {"one_slack": True}, {"slack_norm": 2}], ids=str
)
@pytest.mark.parametrize("plugin", [Named, Numbered, OfParts])
def test_the_result_is_the_optimum_for_its_own_imputations(plugin, options):
    examples, norm = problem(), options.get("slack_norm", 1)
    model = svmstruct.learn(examples, plugin, C=10, epsilon=1e-5, **options)
    first, last = (
        written_out_optimum(own, lambda x: OUTPUTS, psi, loss, C=10, slack_norm=norm)
        for own in (examples, imputed(model, examples))
    )
    summary = model.summary
    assert summary.certified and summary.converged and summary.rounds > 1
    assert summary.dual - 1e-6 <= last <= summary.primal + 1e-6 < first
    assert model.evaluate(examples).metrics["loss"] < 0.1


def test_each_round_gets_the_y_of_the_data_and_the_parts_are_made_once():
    examples, seen = problem(), []

    class Watched(OfParts):
        @hookimpl
        def parts(self, x):
            seen.append("parts")
            return super().parts(x)

        @hookimpl
        def impute(self, x, y, scores):
            assert any(x is own_x and y is own_y for own_x, own_y in examples)
            return super().impute(y, scores)

    assert svmstruct.learn(examples, Watched).summary.rounds > 1
    assert len(seen) == len(examples)


@pytest.mark.parametrize("plugin", [Named, OfParts])
def test_a_run_resumes_in_any_round(plugin, tmp_path):
    options = {"C": 10, "qp": "block", "epsilon": 1e-3}
    whole = svmstruct.learn(problem(), plugin, **options)
    for passes in range(2, whole.summary.iterations):
        checkpoint = tmp_path / str(passes)
        stopped = svmstruct.learn(problem(), plugin, max_passes=passes, checkpoint=checkpoint, **options)
        resumed = svmstruct.learn(problem(), plugin, checkpoint=checkpoint, resume=True, **options)
        assert not stopped.summary.converged or stopped.summary.primal == pytest.approx(whole.summary.primal, abs=0.01)
        assert (resumed.summary.primal, resumed.summary.rounds) == (whole.summary.primal, whole.summary.rounds)


def test_tuning_and_warm_starts_keep_the_imputations():
    tuned = svmstruct.tune(problem(40), OfParts, dev=problem(), grid={"C": [3, 30]})
    assert max(row["loss"] for row in tuned.rows) < 0.1
    assert svmstruct.learn(problem(40), OfParts, warm_start=tuned.model, **tuned.best).summary.rounds == 1


class Forgetful(Numbered):
    @hookimpl
    def impute(self, w, x):
        return OUTPUTS[(w.reshape(4, 2) @ x).argmax()]


class Prying(Numbered):
    @hookimpl
    def loss(self, y, y_hat):
        return loss(y, y_hat) * (1 + y[1])


class Lazy(Numbered):
    @hookimpl
    def impute(self, y):
        return y


@pytest.mark.parametrize(
    ("plugin", "failed"), [(Named, []), (OfParts, []), (Forgetful, ["impute"]), (Prying, ["loss"]), (Lazy, ["impute"])]
)
def test_check_finds_faulty_hooks(plugin, failed):
    assert check(plugin, problem()).failed == failed


def test_what_cannot_work_is_said():
    with pytest.raises(svmstruct.TrainingError, match="must keep what is observed"):
        svmstruct.learn([*problem(), (np.ones(2), (1, 0))], Forgetful)
    with pytest.raises(svmstruct.UsageError, match="margin rescaling"):
        svmstruct.learn(problem(), Numbered, rescaling="slack")


@pytest.mark.parametrize("structure", [Named, Numbered])
def test_the_crf_ends_where_the_marginal_likelihood_is_flat(structure):
    examples = problem()
    model = svmstruct.learn(examples, structure, learner="crf", l2=1, tolerance=1e-8)
    xs, classes = np.array([x for x, _ in examples]), [y[0] for _, y in examples]

    def objective(w):
        scores = xs @ w.reshape(4, 2).T
        agreeing = logsumexp(scores.reshape(-1, 2, 2), axis=2)[range(len(xs)), classes]
        return (logsumexp(scores, axis=1) - agreeing).sum() + w @ w / 2

    w = np.array([model.score(x, y) for y in OUTPUTS for x in np.eye(2)])
    assert model.summary.primal == pytest.approx(objective(w)) and np.abs(approx_fprime(w, objective)).max() < 1e-2
    assert model.evaluate(examples).metrics["loss"] < 0.1
    assert model.summary.converged and not model.summary.certified and model.summary.gap is None
    with pytest.raises(svmstruct.UsageError, match="no dual"):
        svmstruct.learn(examples, structure, learner="crf", optimizer="dual")


@pytest.mark.parametrize("stop", [None, -2])
def test_a_useless_guess_does_no_harm(stop, tmp_path):
    """Each class lies on both sides of 0, and is guessed to be all of one subclass."""
    examples, options = [(x, (y[0], 0)) for x, y in problem()], {"C": 10, "qp": "block"}
    unguessed = svmstruct.learn(examples, [OfParts, plugin_of(hidden=lambda: "unknown")], **options).summary
    model = svmstruct.learn(examples, OfParts, **options)
    assert model.summary.certified and model.summary.primal <= 1.02 * unguessed.primal
    if stop:
        options["checkpoint"] = tmp_path / "run"
        svmstruct.learn(examples, OfParts, max_passes=model.summary.iterations + stop, **options)
        assert np.array_equal(svmstruct.learn(examples, OfParts, resume=True, **options).w, model.w)


def test_a_learner_may_say_that_it_imputes_and_a_plugin_that_it_hides_nothing():
    def train(training):
        return svmstruct.Fit(np.ones(training.size), {})

    learners = [svmstruct.Learner("plain", train), svmstruct.Learner("imputing", train, imputes=True)]
    layers = [Numbered, plugin_of(learners=lambda: learners)]
    assert svmstruct.learn(problem(), layers, learner="imputing").w.all()
    with pytest.raises(svmstruct.UsageError, match="hidden variables"):
        svmstruct.learn(problem(), layers, learner="plain")
    assert svmstruct.learn(problem(), [Numbered, plugin_of(hidden=lambda: "nothing")], learner="crf").summary.converged
