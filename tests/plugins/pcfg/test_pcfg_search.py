"""The parser's searches against a list of all trees."""

import math
from collections import Counter

import pytest
from hypothesis import assume, given, strategies as st

from helpers.reference import FORMULATIONS, assert_searches_are_exact, with_random_weights, written_out_optimum
from helpers.treebanks import all_trees, random_bank, rules, train
from svmstruct import InputError
from svmstruct_pcfg import TreeSearch


@given(
    st.integers(0, 10**6),
    st.sampled_from(["f1", "brackets", "zero-one"]),
    st.sampled_from(["rules", "spans"]),
    st.booleans(),
    st.sampled_from([("ROOT",), ("ROOT", "Q")]),
    st.sampled_from([0.1, 1]),
)
def test_searches_agree_with_enumeration(seed, loss, features, lexical, roots, scale):
    bank = random_bank(seed, roots)
    trees, model = train(bank, C=1, qp="block", max_passes=1, loss=loss, features=features, lexical=lexical)
    tree = max(trees, key=lambda tree: len(tree.words))
    outputs = all_trees(bank, tree, lexical)
    assume(len(outputs) < 400)
    model = with_random_weights(model, seed, scale)
    assert_searches_are_exact(model, tree.sentence, tree, outputs)
    assert {found for found, _ in model.k_best(tree.sentence, 400)} == outputs.keys()


def test_a_unary_cycle_with_positive_weight_is_bounded():
    bank = [("ROOT", (("A", (("B", (("A", (("x", "u"),)),)),)),))]
    (tree,), model = train(bank, learner="mle")
    model = with_random_weights(model, 0)
    model._vector[:] = 1
    assert model.predict_one(tree.sentence) == tree and len(model.k_best(tree.sentence, 9)) == 2


@pytest.mark.parametrize("flags", FORMULATIONS.values())
def test_training_reaches_the_written_out_optimum(flags):
    bank = random_bank(3, count=10)
    trees, model = train(bank, C=8, epsilon=1e-6, loss="f1", **flags)
    outputs = {tree.sentence: all_trees(bank, tree, False) for tree in trees}

    def loss(y, other):
        shared, total = Counter(y.brackets[1:]) & Counter(other.brackets[1:]), len(y.brackets + other.brackets) - 2
        return 1 - 2 * shared.total() / total

    examples = [(tree.sentence, tree) for tree in trees]
    optimum = written_out_optimum(examples, outputs.get, lambda x, y: rules(outputs[x][y]), loss, 8, **flags)
    assert model.summary.primal == pytest.approx(optimum, rel=1e-4)


def test_mle_gives_relative_frequencies():
    bank = random_bank(5, count=20)
    _, model = train(bank, learner="mle")
    counts = sum(map(rules, bank), Counter())
    weights = dict(zip(model.weight_names(range(len(model.w))), model.w, strict=True))
    assert len(weights) == len(counts)
    for (parent, *children), count in counts.items():
        total = sum(other for rule, other in counts.items() if rule[0] == parent)
        assert weights[f"{parent} → {' '.join(children)}"] == pytest.approx(math.log(count / total))


def test_a_checkpoint_of_the_first_format_resumes_with_its_defaults(monkeypatch, tmp_path, notices):
    bank = [*random_bank(3, count=40), ("ROOT", (("x", "u"),) * 25)]
    options = {"loss": "brackets", "qp": "block", "checkpoint": tmp_path / "checkpoint"}
    with monkeypatch.context() as earlier:
        earlier.setattr("svmstruct.Options._release", "0.0.0")
        train(bank, max_passes=2, **options)
    _, resumed = train(bank, resume=True, **options)
    assert resumed.summary.examples == len(bank) - 1 and "resuming after pass 1" in notices.text
    assert resumed.summary["C"] == len(bank) - 1
    assert train(bank)[1].summary.examples == len(bank)


def test_a_search_on_plain_scores_explains_its_limit(monkeypatch):
    def overflow(*arguments):  # a forest at the real limit takes over a gigabyte
        raise OverflowError

    monkeypatch.setattr("svmstruct_pcfg.decoders.expected_counts", overflow)
    with pytest.raises(InputError, match="up to 3 tokens has more than"):
        TreeSearch().marginals([[0.0]] * 3, [[[0.0]]])
