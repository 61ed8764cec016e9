"""Comparing two models."""

import itertools

import numpy as np
import pytest
from scipy import stats

import svmstruct
from helpers.reference import DATA
from svmstruct.api import significance
from svmstruct.api.significance import paired_test
from svmstruct_parsing_experiment.toy import toy_trees


def test_the_p_value_is_that_of_all_swaps():
    chance = np.random.default_rng(0)
    a, b = (np.column_stack([chance.integers(0, top, 10), chance.integers(5, 9, 10)]) for top in (4, 6))

    def difference(swapped):
        first, second = np.where(swapped, b.T, a.T).sum(axis=1), np.where(swapped, a.T, b.T).sum(axis=1)
        return abs(first[0] / first[1] - second[0] / second[1])

    differences = np.array([difference(swapped) for swapped in itertools.product([False, True], repeat=10)])
    assert paired_test(a, b)[0] == pytest.approx(np.mean(differences >= differences[0] - 1e-12), abs=0.015)


def test_between_equally_good_predictions_p_values_are_uniform_and_intervals_cover(monkeypatch):
    monkeypatch.setattr(significance, "ROUNDS", 300)
    chance, found = np.random.default_rng(0), []
    for seed in range(300):
        gold, ease = chance.integers(1, 12, 80), chance.uniform(0.3, 1, 80)
        right = chance.binomial(gold, ease, (2, 80))
        a, b = (np.column_stack([2 * own, gold + own + chance.poisson(1, 80)]) for own in right)  # the shares of F1
        found.append(paired_test(a, b, seed))
    assert stats.kstest([p for p, _ in found], "uniform").pvalue > 0.05
    assert np.mean([low <= 0 <= high for _, (low, high) in found]) == pytest.approx(0.95, abs=0.035)


@pytest.mark.parametrize(
    "plugin, name",
    [
        ("ner", "namen.{}.conll"),
        ("tagger", "wortarten.{}.conll"),
        ("multiclass", "filme.{}.tsv"),
        ("taxonomy", "topics.{}.tsv"),
        ("pcfg", "toy.{}.trees"),
        ("graph", "clubs.{}.jsonl"),
        ("ranking", "searches.{}.dat"),
    ],
)
def test_a_model_does_not_differ_from_itself(plugin, name):
    model, test = svmstruct.learn(DATA / name.format("train"), plugin, qp="block"), DATA / name.format("test")
    found = svmstruct.compare(test, model, model)
    assert found.p_value == 1 and found.interval == (0, 0)
    assert found.a == found.b == pytest.approx(svmstruct.classify(model, test).metrics[found.metric])


def test_the_command_names_the_better_model(cli, write):
    train, test = (write(f"{seed}.trees", "\n".join(map(str, toy_trees(300, seed)))) for seed in range(2))
    cli("learn", "--plugin", "pcfg", "--learner", "mle", train, "mle.model")
    cli("learn", "--plugin", "pcfg", "--features", "spans", train, "spans.model")
    for order in itertools.permutations(["mle.model", "spans.model"]):
        assert "spans.model is better" in cli("compare", test, *order).out
        assert "spans.model is better" in cli("compare", "--metric", "loss", test, *order).out
    found = cli("compare", "--json", test, "mle.model", "spans.model").json
    assert 0 < found["interval"][0] < found["b"] - found["a"] < found["interval"][1]
    assert "but by:" in cli("compare", "--metric", "speed", test, "mle.model", "mle.model", status=2).message
    assert "the order is" in cli("compare", "mle.model", "mle.model", test, status=2).message
