"""What each extra recurrence of the chain buys, against the general one, on one core and in one process."""

import functools
import itertools
import timeit
from collections.abc import Callable
from typing import Any, NamedTuple
from unittest import mock

import numpy as np
from svmstruct_chain.layout import emission_scores

import svmstruct
from svmstruct.blocks import Array, kernel
from svmstruct_chain import Chains, probabilities, read_sequences
from svmstruct_chain.arcs import ArcScorer, new_arc_scorer
from svmstruct_chain.chains import Packed
from svmstruct_chain.lattice import new_lattice
from svmstruct_chain.searches.k_best_viterbi import k_best_paths
from svmstruct_chain.searches.viterbi import best_path

# The quadratic searches run on so many sequences.
SAMPLE = 1000


class Problem(NamedTuple):
    state: Chains
    w: Array
    data: Packed
    indices: Array


def _problem(examples: list[Any], **options: Any) -> Problem:
    model = svmstruct.learn(examples, "chain", boundary=False, jobs=1, **options)
    return Problem(model.state, model.w, model.state.pack(examples), np.arange(len(examples)))


def _seconds(work: Callable[[], Any]) -> float:
    """The least of several runs, so that the first, which may compile, does not count."""
    return min(timeit.repeat(work, number=1, repeat=4))


def _speeds(ours: float, other: float) -> str:
    return f"{1000 * ours:.0f} ms against {1000 * other:.0f} ms, {other / ours:.1f} times as fast"


def _on_the_general_lattice() -> Any:
    return mock.patch.object(Chains, "is_plain_first_order", lambda state, data: False)


def _first_order_viterbi(problem: Problem) -> str:
    state, w, data, indices = problem
    search = functools.partial(state._best_paths, w, data, indices, loss_unit=1.0)
    ours = _seconds(search)
    with _on_the_general_lattice():
        return _speeds(ours, _seconds(search))


def _likelihood(problem: Problem) -> tuple[str, str]:
    """What the first-order recurrence buys without the split by frequency, and what the split adds."""
    state, w, data, indices = problem
    weights, gradient = np.ones(len(indices)), np.zeros(len(w))
    likelihood = functools.partial(probabilities.add_likelihood, state, w, data, indices, weights, gradient)
    split = _seconds(likelihood)
    with mock.patch.object(probabilities, "_WORTH_SPLITTING", len(indices) + 1):
        unsplit = _seconds(likelihood)
    with _on_the_general_lattice():
        general = _seconds(likelihood)
    return _speeds(unsplit, general), _speeds(split, unsplit)


@kernel
def _runner_up_by_viterbi(scorer: ArcScorer, scores: Array) -> float:
    """The second-best path differs from the best at some token, so forbid each of its tags in turn."""
    best, other = np.empty(len(scores), np.int32), np.empty(len(scores), np.int32)
    best_path(scorer, new_lattice(scorer.layout, scorer.w, scores, 0), best)
    top = -np.inf
    for t in range(len(scores)):
        narrowed = scores.copy()
        narrowed[t, best[t]] = -np.inf
        top = max(top, best_path(scorer, new_lattice(scorer.layout, scorer.w, narrowed, 0), other))
    return top


def _k_best(problem: Problem) -> str:
    state, w, data, indices = problem
    scorer = new_arc_scorer(state.layout, w, data.tokens)
    sequences = [emission_scores(state.layout, w, data.tokens, i) for i in indices[:SAMPLE]]
    lattices = [new_lattice(state.layout, w, scores, 0) for scores in sequences]

    def ours() -> list[float]:
        return [k_best_paths(scorer, lattice, 2)[1][1] for lattice in lattices]

    def repeated() -> list[float]:
        return [_runner_up_by_viterbi(scorer, scores) for scores in sequences]

    np.testing.assert_allclose(ours(), repeated())
    return _speeds(_seconds(ours), _seconds(repeated))


def _by_cost(problem: Problem, examples: list[Any]) -> str:
    state, w, data, indices = problem
    model = svmstruct.Model.assemble("chain", state, w)

    def slack_violations(power: float | None) -> Array:
        found = state.violations(w, data, indices[:SAMPLE], power)
        margins = [
            model.score(x, y) - model.score(x, found.output(k) or y) for k, (x, y) in enumerate(examples[:SAMPLE])
        ]
        return np.maximum(found.losses * (1 - np.array(margins)), 0)

    exact, with_loss_added = slack_violations(1.0), slack_violations(None)
    missed = np.mean(with_loss_added < exact - 1e-9)
    share = with_loss_added.sum() / exact.sum()
    return f"exact; the other misses the worst path of {missed:.0%} of sequences, and finds {share:.0%} of the slack"


def measure(path: str, most_sequences: int | None = None) -> dict[str, Any]:
    """The rows of the table, for `studies.recurrences`."""
    began = timeit.default_timer()
    examples = list(itertools.islice(read_sequences(path, None), most_sequences))
    svm = _problem(examples, C=1000, qp="block", max_passes=5)
    first_order_sums, split = _likelihood(_problem(examples, learner="crf", pairs="seen", max_passes=10))
    rows = [
        ["`first_order_viterbi`", "`viterbi`", _first_order_viterbi(svm)],
        ["`first_order_forward_backward`", "`forward_backward`", first_order_sums],
        ["`frequency_split`", "`first_order_forward_backward` without it", split],
        ["`k_best_viterbi`, k = 2", "`viterbi` once more for each token", _k_best(svm)],
        ["`viterbi_by_cost`, for slack rescaling", "Viterbi with the loss added", _by_cost(svm, examples)],
    ]
    return {"seconds": timeit.default_timer() - began, "rows": rows}
