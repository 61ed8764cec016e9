import numpy as np
import pytest
from hypothesis import given, strategies as st

import svmstruct
from helpers.reference import (
    DATA,
    assert_searches_are_exact,
    chain_problem,
    chain_psi,
    tag_sequences,
    with_random_weights,
)
from svmstruct_chain import Pinned, Posterior


def untrained(examples, **options):
    return svmstruct.learn(examples, "chain", C=1, qp="block", max_passes=1, **options)


@given(
    st.integers(0, 10**6),
    st.integers(0, 3),
    st.tuples(st.booleans(), st.booleans()),
    st.sampled_from(["all", "seen"]),
    st.sampled_from(["hamming", "zero-one"]),
    st.sampled_from([0.1, 1]),
)
def test_searches_agree_with_enumeration(seed, order, switches, pairs, loss, scale):
    examples = chain_problem(seed, count=3)
    options = {"order": order, "boundary": switches[0], "edge_features": switches[1] and order > 0}
    model = with_random_weights(untrained(examples, loss=loss, pairs=pairs, **options), seed, scale)
    for x, y in examples[1:]:
        assert_searches_are_exact(model, x, y, tag_sequences("abc")(x))


@pytest.mark.parametrize(
    ("order", "boundary", "edges"), [(0, True, False), (1, True, True), (2, True, True), (3, False, True)]
)
def test_psi_has_the_inner_products_of_the_naive_one(order, boundary, edges):
    examples = chain_problem(longest=5)
    model = untrained(examples, order=order, boundary=boundary, edge_features=edges)

    def gram(psis):
        return np.array(
            [[sum(value * other.get(name, 0) for name, value in psi.items()) for other in psis] for psi in psis]
        )

    naive = gram([chain_psi(x, y, order, boundary, edges) for x, y in examples])
    assert gram([model.psi(x, y) for x, y in examples]) == pytest.approx(naive)


def test_seen_pairs_are_just_those_of_training():
    examples = [(x * (x > 0), y) for x, y in chain_problem(count=3)]
    seen = {name for x, y in examples for name, value in chain_psi(x, y, 2, True, True).items() if value}
    assert len(untrained(examples, order=2, edge_features=True, pairs="seen").w) == len(seen)


@given(st.integers(0, 10**6), st.integers(0, 2), st.dictionaries(st.integers(0, 3), st.sampled_from("abc")))
def test_pinned_tags_agree_with_enumeration(seed, order, pins):
    model, x = with_random_weights(untrained(chain_problem(), order=order), seed), np.eye(4, 3) - 0.3
    fitting = [y for y in tag_sequences("abc")(x) if all(y[position] == tag for position, tag in pins.items())]
    scores = sorted((model.score(x, y) for y in fitting), reverse=True)
    assert model.predict_one(Pinned(x, pins)) in fitting
    assert model.score(x, model.predict_one(Pinned(x, pins))) == pytest.approx(scores[0])
    assert [score for _, score in model.k_best(Pinned(x, pins), 5)] == pytest.approx(scores[:5])


@pytest.mark.parametrize("order", [1, 2])
def test_a_beam_is_declared_inexact_and_still_learns(order):
    examples = chain_problem(count=40, features=30, tags="abcdefghijklmnopqrst")
    summary = svmstruct.learn(examples, "chain", order=order, beam=2, C=100, qp="block").summary
    assert summary.converged and not summary.certified and summary.training_loss < 0.1


def test_pins_and_k_best_from_the_command_line(cli, write):
    cli("learn", "--plugin", "chain", "--qp", "block", DATA / "weather.train.dat", "model")
    test = write("test", "_ qid:1 1:3 2:-3 3:2\nsnow qid:1 1:3 2:-3 3:2\n")
    assert cli("classify", "--pin", test, "model", "-").out == "sun\nsnow\n"
    lines = cli("classify", "--k-best", 2, test, "model", "-").out.splitlines()
    assert len(lines) == 6 and lines[1:3] == ["sun", "sun"] and lines[3].startswith("# rank = 2 score = ")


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


def test_a_tag_that_training_never_saw_has_no_marginal():
    x = [{"a": 1}, {"b": 1}]
    model = svmstruct.learn([(x, "xy")], "chain", learner="crf")
    posterior = Posterior(model.state, model.w, x)
    assert posterior.of_tags(["x", "unseen"]) == [posterior.tags[0, 0], 0.0]
