"""A chain model as plain tables, against scores summed by hand."""

import numpy as np
import pytest
from hypothesis import given, strategies as st

import svmstruct
from helpers.reference import chain_problem, with_random_weights
from svmstruct_chain import ChainWeights, WeightTable


def score_from_tables(weights, x, y):
    tags, boundary = [weights.tags.index(tag) for tag in y], len(weights.tags)
    rows, total = weights.encoder.encode([x]).to_dicts(), 0.0
    for row, previous, tag in zip(rows, [boundary, *tags], tags, strict=False):
        for (feature, own), value in zip(*weights.emissions, strict=True):
            if own == tag:
                total += value * row.get(feature, 0)
        for (feature, *pair), value in zip(*(weights.edges or ([], [])), strict=True):
            if pair == [previous, tag]:
                total += value * row.get(feature, 0)
    for order, table in enumerate(weights.runs, 1):
        padded = [boundary] * order + tags + [boundary]
        windows = [padded[first : first + order + 1] for first in range(len(tags) + 1)]
        total += sum(value * windows.count(run.tolist()) for run, value in zip(*table, strict=True))
    return total


@given(st.integers(0, 10**6), st.integers(0, 3), st.booleans(), st.booleans(), st.sampled_from(["all", "seen"]))
def test_tables_hold_the_whole_model(seed, order, boundary, edges, pairs):
    examples = chain_problem(seed, count=3)
    options = {"order": order, "boundary": boundary, "edge_features": edges and order > 0, "pairs": pairs}
    model = with_random_weights(svmstruct.learn(examples, "chain", qp="block", max_passes=1, **options), seed)
    weights = ChainWeights.of(model)
    rebuilt = weights.to_model()
    for x, y in examples:
        assert score_from_tables(weights, x, y) == pytest.approx(model.score(x, y))
        assert rebuilt.score(x, y) == pytest.approx(model.score(x, y))
        assert rebuilt.predict_one(x) == model.predict_one(x)


def test_tables_that_make_no_model_are_refused():
    weights = ChainWeights.of(svmstruct.learn(chain_problem(0), "chain", qp="block", max_passes=1))
    with pytest.raises(svmstruct.UsageError, match="needs an encoder"):
        weights._replace(encoder=None).to_model()
    outside = [
        {"emissions": WeightTable(np.array([[0, 99]]), np.ones(1))},
        {"edges": WeightTable(np.array([[0, 0, len(weights.tags)]]), np.ones(1))},
        {"runs": [WeightTable(np.array([[99, 0]]), np.ones(1))]},
    ]
    for change in outside:
        with pytest.raises(svmstruct.UsageError, match="does not have"):
            weights._replace(**change).to_model()


def test_a_model_that_is_no_chain_is_refused():
    model = svmstruct.learn([({"a": 1}, "x"), ({"b": 1}, "y")], "multiclass")
    with pytest.raises(svmstruct.UsageError, match="needs a model of the plugin chain"):
        ChainWeights.of(model)
