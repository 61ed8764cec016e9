"""How `learn` ends, and how a model prints."""

import re
import shlex

from hypothesis import given, strategies as st

import svmstruct
from helpers.reference import DATA
from svmstruct.model import wording
from svmstruct.training.results import Summary

CHAIN = ("learn", "--plugin", "chain", DATA / "weather.train.dat", "model")


def test_learn_ends_with_a_true_claim(cli):
    out, summary = cli(*CHAIN).out, cli(*CHAIN, "--json").json
    claimed = float(re.search(r"provably within ([\d.e-]+)% of the optimum", out)[1]) / 100
    assert claimed / 1.11 <= summary["gap"] / summary["primal"] <= claimed
    assert len(out.splitlines()) <= 6 and "primal" not in out and "primal" in cli(*CHAIN, "--verbose").out


def test_the_next_command_runs(cli, write):
    plugin = write("my plugin.py", "import svmstruct\n@svmstruct.hookimpl\ndef legend():\n    return 'mine'\n")
    _, *words = shlex.split(cli(*CHAIN, "--plugin", plugin).out.splitlines()[-1])
    cli(*[DATA / "weather.test.dat" if word == "TEST" else word for word in words])
    assert "<p>mine</p>" in plugin.with_name("report.html").read_text(encoding="utf-8")


def test_early_stopping_is_no_warning(cli):
    stopped = (*CHAIN, "--learner", "crf", "--l2", 1e-6, "--dev", DATA / "weather.test.dat", "--patience", 1)
    assert "ended by early stopping" in cli(*stopped).out
    run = cli(*stopped, "--quiet")
    assert run.out == run.err == ""


def test_a_bound_above_the_objective_is_not_printed(cli):
    stopped = (*CHAIN, "--learner", "crf", "--optimizer", "lbfgs", "--l2", 1e-4, "--max-passes", 1)
    summary, out = cli(*stopped, "--json").json, cli(*stopped, "--verbose").out
    assert summary["gap"] > summary["primal"]
    assert "ended by the pass limit" in out and "not near the optimum" in out and "gap" not in out


@given(st.floats(0, 3), st.booleans())
def test_a_wide_gap_is_not_called_near(share, converged):
    summary = Summary({"primal": 10.0, "gap": 10 * share, "converged": converged, "certified": False})
    sentence = wording.how_near_the_optimum(summary)
    assert ("not near the optimum" in sentence) == (share >= 0.5 and not converged)
    assert ("within" in sentence) == (share < 0.5 and (converged or share > 0))


@given(st.floats(0, 1))
def test_a_percentage_is_never_rounded_down(share):
    assert float(wording.as_percentage(share)[:-1]) >= 100 * share * (1 - 1e-12)


def test_a_model_prints_usefully():
    model = svmstruct.learn([({"a": 1}, "<up>"), ({"a": -1}, "down")], "multiclass", qp="block")
    assert "multiclass" in repr(model) and "\n" not in repr(model)
    assert "2 examples" in str(model) and "<up>" in str(model)
    assert "&lt;up&gt;" in model._repr_html_() and "<up>" not in model._repr_html_()


def test_the_plot_shows_every_pass_and_the_development_score():
    from svmstruct.cli.plot import _panels

    model = svmstruct.learn(DATA / "weather.train.dat", "chain", learner="crf", dev=DATA / "weather.test.dat")
    curves = {name: points for panel, _ in _panels(model.summary.history) for name, points in panel.items()}
    (development,) = (points for name, points in curves.items() if "development" in name)
    assert len(development) == len(curves["objective"]) == len(model.summary.history) > 2
