"""Plugins: the three forms of Ψ, derived oracles, layering, and errors that name the hook."""

from importlib.metadata import EntryPoint
from types import SimpleNamespace

import numpy as np
import pytest
import scipy.sparse

import svmstruct
from helpers.plugins import dense_psi, plugin
from helpers.reference import FORMULATIONS, chain_problem, class_problem, class_psi, written_out_optimum, zero_one
from svmstruct.loading import plugins as loading


def distance(y, y_hat):
    return abs(ord(y) - ord(y_hat))


def ranked(w, x):
    return sorted("abc", key=lambda y: -(w @ dense_psi(x, y)))


def optimum(loss, **flags):
    return pytest.approx(written_out_optimum(class_problem(), lambda x: "abc", class_psi, loss, 5, **flags), rel=1e-4)


def primal(plugins, **flags):
    return svmstruct.learn(class_problem(), plugins, C=5, epsilon=1e-6, **flags).summary.primal


@pytest.mark.parametrize("qp", ["osqp", "block"])
@pytest.mark.parametrize("psi", [dense_psi, class_psi, lambda x, y: scipy.sparse.csr_matrix(dense_psi(x, y))])
def test_every_form_of_psi_gives_the_same_optimum(psi, qp, tmp_path):
    custom = plugin(psi=psi, outputs=lambda: "abc", loss=distance)
    model = svmstruct.learn(class_problem(), custom, C=5, epsilon=1e-6, qp=qp)
    assert model.summary.primal == optimum(distance)
    model.save(tmp_path / "model")
    xs = [x for x, _ in class_problem(1)]
    assert svmstruct.load(tmp_path / "model", custom).predict(xs) == model.predict(xs)


def test_named_weights_are_a_read_only_mapping():
    w = svmstruct.learn(class_problem(), plugin(psi=class_psi, outputs=lambda: "abc"), qp="block").w
    assert w["a", 0] != 0 and w["never", 7] == 0.0 and ("never", 7) not in w
    with pytest.raises(TypeError):
        w["a", 0] = 1


@pytest.mark.parametrize("flags", FORMULATIONS.values())
def test_oracles_are_derived(flags):
    def best_per_loss(w, x, y):
        return {distance(y, other): other for other in reversed(ranked(w, x))}.values()

    stratified = plugin(psi=dense_psi, loss=distance, predict=lambda w, x: ranked(w, x)[0], best_per_loss=best_per_loss)
    assert primal(stratified, qp="block", **flags) == optimum(distance, **flags)
    two_best = plugin(psi=dense_psi, k_best=lambda w, x, k: ranked(w, x)[:k])
    assert primal(two_best, qp="block", **flags) == optimum(zero_one, **flags)


def test_a_loss_on_top_replaces_the_compiled_oracle():
    assert primal(["multiclass", plugin(loss=distance)]) == optimum(distance)


def test_none_asks_the_plugin_below():
    layer = plugin(loss=lambda y, y_hat: 3 if (y, y_hat) == ("a", "b") else None)
    assert primal(["multiclass", layer]) == optimum(lambda y, other: 3 if (y, other) == ("a", "b") else 1)


def test_a_loss_that_the_oracle_cannot_follow_is_refused():
    with pytest.raises(svmstruct.PluginError, match=r"most_violated of chain does not fit .* of Custom"):
        svmstruct.learn(chain_problem(), ["chain", plugin(loss=lambda y, y_hat: float(y[0] != y_hat[0]))])


@pytest.mark.parametrize(
    ("hooks", "flags", "message"),
    [
        ({"psi": dense_psi, "output": lambda: "abc"}, {}, "no hook 'output'; did you mean 'outputs'"),
        ({"outputs": lambda: "abc"}, {}, "needs the hook psi"),
        ({"psi": dense_psi}, {}, "needs the hook predict or outputs"),
        (
            {"psi": dense_psi, "predict": lambda: "a", "most_violated": lambda: "a"},
            {"rescaling": 1},
            "most_violated_slack",
        ),
        ({"psi": lambda x, label: x}, {}, "label"),
        ({"psi": lambda x, y: x if y == "a" else x[:2], "outputs": lambda: "abc"}, {}, "length 2 here but length 3"),
        ({"psi": dense_psi, "outputs": lambda: "abc", "loss": lambda: -1}, {}, "loss must be"),
        ({"psi": dense_psi, "outputs": lambda: 1 / 0}, {}, r"Custom: the hook outputs raised Zero.*\(example \d+\)"),
        ({"psi": dense_psi, "outputs": lambda: "abc", "init_state": lambda: [print]}, {}, "cannot be saved"),
        ({"psi": lambda x, y: dense_psi(x, y) * np.nan, "outputs": lambda: "abc"}, {"C": 1}, "NaN"),
    ],
)
def test_faults_are_named(hooks, flags, message):
    with pytest.raises(svmstruct.Error, match=message):
        svmstruct.learn(class_problem(), plugin(**hooks), qp="block", **flags)


def sloppy(**more):
    calls = iter(range(10**9))

    def most_violated(w, x, y):
        by_violation = sorted("abc", key=lambda other: -(distance(y, other) + w @ dense_psi(x, other)))
        return by_violation[next(calls) % 5 == 0]

    return plugin(
        psi=dense_psi, loss=distance, predict=lambda w, x: ranked(w, x)[0], most_violated=most_violated, **more
    )


def test_an_inexact_search_has_no_certificate():
    summary = svmstruct.learn(class_problem(), sloppy(inexact=lambda: True), C=5).summary
    assert summary.converged and not summary.certified and summary.gap is None


def test_an_oracle_that_loses_to_a_stored_row_voids_the_certificate(notices):
    summary = svmstruct.learn(class_problem(), sloppy(), C=5, epsilon=1e-6).summary
    assert not summary.certified and summary.gap is None and "less violated" in notices.text


FILE_PLUGIN = """
import svmstruct

@svmstruct.hookimpl
def add_options():
    return [svmstruct.Option("suffix_length", int, 1, "letters to look at")]

@svmstruct.hookimpl
def read_examples(path):
    print("reading")
    return [tuple(line.split()) for line in open(path)]

@svmstruct.hookimpl
def init_state(examples, options):
    return {"labels": {y for _, y in examples}, "length": options.suffix_length}

@svmstruct.hookimpl
def psi(state, x, y):
    return {(x[-state["length"]:], y): 1}

@svmstruct.hookimpl
def outputs(state):
    return sorted(state["labels"])
"""


def test_a_single_file_is_a_plugin(cli, write):
    write("mine.py", FILE_PLUGIN), write("words", "walked V\nred A\ntalked V\nbed N\n")
    assert cli("learn", "--plugin", "mine.py", "--suffix-length", 3, "--json", "words", "model").json["converged"]
    assert "--plugin mine.py" in cli("classify", "words", "model", status=1).message
    result = cli("classify", "--plugin", "mine.py", "--json", "words", "model", "out")
    assert result.json == {"examples": 4, "metrics": {"loss": 0.0}}
    assert cli("evaluate", "--plugin", "mine.py", "--json", "words", "out").json == result.json
    write("mine.py", FILE_PLUGIN + "# edited\n")
    assert "differs from" in cli("classify", "--plugin", "mine.py", "words", "model").err


def test_an_exception_shows_the_users_code(cli, write):
    write("mine.py", FILE_PLUGIN.replace('sorted(state["labels"])', 'state["nope"]')), write("words", "a V\nb A\n")
    result = cli("learn", "--plugin", "mine.py", "words", "model", status=1)
    assert 'state["nope"]' in result.err and "hooks.py" not in result.err
    assert result.message.startswith("mine.py: the hook outputs raised KeyError")


def test_a_broken_plugin_leaves_the_others_working(cli, monkeypatch):
    broken = EntryPoint("broken", "no_such_module", "svmstruct")._for(SimpleNamespace(name="other"))
    monkeypatch.setitem(loading.installed(), "broken", broken)
    listed = {one["name"]: one for one in cli("plugins", "--json").json["plugins"]}
    assert "no_such_module" in listed["broken"]["error"] and "psi" in listed["chain"]["hooks"]
    assert "BROKEN" in cli("plugins").out
    assert svmstruct.learn(class_problem(), "multiclass", qp="block").summary.converged


def test_a_learner_may_report_numpy_figures(tmp_path):
    def train(training):
        training.report(1, np.zeros(training.size), mistakes=np.int64(3))
        return svmstruct.Fit(np.zeros(training.size), {"converged": np.True_})

    plugins = ["multiclass", plugin(learners=lambda: [svmstruct.Learner("idle", train)])]
    svmstruct.learn(class_problem(), plugins, learner="idle").save(tmp_path / "model")
    summary = svmstruct.load(tmp_path / "model", plugins[1]).summary
    assert summary.converged is True and summary.history[0]["mistakes"] == 3
