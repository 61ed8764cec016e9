"""What a plugin's author wrote as a hook is used, or refused. It is never passed over."""

import numpy as np
import pytest

import svmstruct
from helpers.reference import chain_problem, class_problem, class_psi, written_out_optimum
from svmstruct import hookimpl
from svmstruct_chain import Chain
from svmstruct_multiclass import Multiclass
from svmstruct_multilabel.plugin import Multilabel


def dear_a(y, y_hat):
    return 0.0 if y == y_hat else 7.0 if y == "a" else 1.0


class Classes:
    @hookimpl
    def psi(self, x, y):
        return class_psi(x, y)

    @hookimpl
    def outputs(self):
        return "abc"


def subclass(base, **methods):
    return type("Mine", (base,), methods)()


@pytest.mark.parametrize(
    "methods",
    [
        {"loss": lambda self, gold, guess: 1},
        {"default_c": lambda self: 1},
        {"prepare_examples": lambda self, examples: []},
    ],
    ids=lambda methods: next(iter(methods)),
)
def test_an_unmarked_method_is_refused(methods):
    with pytest.raises(svmstruct.PluginError, match=f"{next(iter(methods))} is named as a hook"):
        svmstruct.learn(class_problem(), subclass(Classes, **methods))


def test_an_unmarked_function_is_refused_but_a_helper_or_an_import_is_not(write):
    source = """
from struct import pack
from svmstruct import hookimpl
def draw(canvas): pass
@hookimpl
def psi(x, y): return {(x, y): 1}
@hookimpl
def outputs(): return [0, 1]
"""
    assert svmstruct.learn([("a", 1)], write("fine.py", source)).predict_one("a") == 1
    with pytest.raises(svmstruct.PluginError, match=r"slip\.py: loss is named as a hook"):
        svmstruct.learn([("a", 1)], write("slip.py", source + "def loss(y, y_hat): return 2"))


@pytest.mark.parametrize("mark", [hookimpl, lambda method: method], ids=["marked", "unmarked"])
def test_a_subclass_trains_on_its_own_loss(mark):
    examples, mine = class_problem(), subclass(Multiclass, loss=mark(lambda self, y, y_hat: dear_a(y, y_hat)))
    optimum = written_out_optimum(examples, lambda x: "abc", class_psi, dear_a, C=5)
    assert svmstruct.learn(examples, mine, C=5, epsilon=1e-5).summary.primal == pytest.approx(optimum, rel=1e-3)


def test_a_subclass_predicts_by_its_own_search():
    mine = subclass(Multiclass, predict=hookimpl(lambda self: "b"))
    assert set(svmstruct.learn(class_problem(), mine, C=5).predict(np.eye(3))) == {"b"}


def test_a_subclass_whose_loss_no_search_follows_is_refused():
    loss = hookimpl(lambda self, y, y_hat: 3.0 * (tuple(y) != tuple(y_hat)))
    with pytest.raises(svmstruct.PluginError, match="of its base class does not fit the loss of Mine"):
        svmstruct.learn(chain_problem(), subclass(Chain, loss=loss))
    with pytest.raises(svmstruct.PluginError, match="needs the hook"):
        svmstruct.learn([([1.0], {"a"}), ([-1.0], {"b"})], subclass(Multilabel, loss=loss))
