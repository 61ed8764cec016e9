import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import svmstruct
from reference import assert_searches_are_exact, chain_problem, tag_sequences, with_random_weights


def untrained(examples, **options):
    return svmstruct.learn(examples, "chain", C=1, qp="block", max_passes=1, **options)


@given(st.integers(0, 10**6), st.booleans(), st.sampled_from(["hamming", "zero-one"]), st.sampled_from([0.1, 1]))
def test_searches_agree_with_enumeration(seed, boundary, loss, scale):
    examples = chain_problem(seed, count=3, longest=3)
    model = with_random_weights(untrained(examples, boundary=boundary, loss=loss), seed, scale)
    for x, y in examples[1:]:
        assert_searches_are_exact(model, x, y, tag_sequences("abc")(x))


def test_a_very_long_sequence_trains_by_margin_and_is_refused_by_slack():
    tags = np.random.default_rng(0).integers(2, size=100_000)
    examples = [(np.eye(2)[tags], tags.tolist())]
    assert svmstruct.learn(examples, "chain", C=1, qp="block").predict_one(examples[0][0]) == tuple(tags)
    with pytest.raises(svmstruct.InputError, match=r"100,000 tokens .* limit"):
        svmstruct.learn(examples, "chain", C=1, rescaling="slack")


def test_tokens_may_be_named_features():
    examples = [([{"word": "the"}, {"word": "dog", "size": 3}], ["D", "N"]), ([{"word": "dog"}], ["N"])]
    model = svmstruct.learn(examples, "chain", C=10, qp="block")
    assert model.predict([[{"word": "the"}, {"word": "cat"}], []]) == [("D", "N"), ()]


def test_tags_must_match_tokens():
    with pytest.raises(svmstruct.InputError, match="2 tokens but 3 tags"):
        svmstruct.learn([(np.eye(2), "aba")], "chain")
