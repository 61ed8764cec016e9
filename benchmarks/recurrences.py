"""What each extra recurrence of the chain buys, against the general one, on one core and in one process."""

import functools
import itertools
import timeit
from collections.abc import Callable
from typing import Any, NamedTuple
from unittest import mock

import numpy as np

import svmstruct
from svmstruct import Block
from svmstruct.blocks import Array, kernel
from svmstruct.structure.shard import Shard
from svmstruct_chain import read_sequences
from svmstruct_chain.arcs import ArcScorer, new_arc_scorer
from svmstruct_chain.lattice import new_lattice
from svmstruct_chain.search import BlockSearch
from svmstruct_chain.searches.k_best_viterbi import k_best_paths
from svmstruct_chain.searches.viterbi import best_path

# The quadratic searches run on so many sequences.
SAMPLE = 1000


class Problem(NamedTuple):
    model: svmstruct.Model
    shard: Shard
    indices: Array


def _problem(examples: list[Any], **options: Any) -> Problem:
    model = svmstruct.learn(examples, "chain", boundary=False, jobs=1, **options)
    return Problem(model, Shard(model._structure, examples), np.arange(len(examples)))


def _seconds(work: Callable[[], Any]) -> float:
    """The least of several runs, so that the first, which may compile, does not count."""
    return min(timeit.repeat(work, number=1, repeat=4))


def _speeds(ours: float, other: float) -> str:
    return f"{1000 * ours:.0f} ms against {1000 * other:.0f} ms, {other / ours:.1f} times as fast"


def _on_the_general_lattice() -> Any:
    return mock.patch.object(BlockSearch, "is_plain", lambda search, has_few_open_tags: False)


def _first_order_viterbi(problem: Problem) -> str:
    model, shard, indices = problem
    search = functools.partial(shard.violations, model.w, indices, None)
    ours = _seconds(search)
    with _on_the_general_lattice():
        return _speeds(ours, _seconds(search))


def _likelihood(problem: Problem) -> tuple[str, str]:
    """What the first-order recurrence buys, and what going feature by feature does."""
    model, shard, indices = problem
    likelihood = functools.partial(shard.likelihood, model.w, indices, np.ones(len(indices)))
    ours = _seconds(likelihood)
    with _on_the_general_lattice():
        general = _seconds(likelihood)
    tokens = shard.pack().kinds["token"]
    with mock.patch.object(tokens, "features", tokens.features._replace(turned=None)):
        return _speeds(ours, general), _speeds(ours, _seconds(likelihood))


@kernel
def _runner_up_by_viterbi(scorer: ArcScorer, scores: Array) -> float:
    """The second-best path differs from the best at some token, so forbid each of its tags in turn."""
    best, other = np.empty(len(scores), np.int32), np.empty(len(scores), np.int32)
    best_path(scorer, new_lattice(scorer.steps, scores, 0), best)
    top = -np.inf
    for t in range(len(scores)):
        narrowed = scores.copy()
        narrowed[t, best[t]] = -np.inf
        top = max(top, best_path(scorer, new_lattice(scorer.steps, narrowed, 0), other))
    return top


def _k_best(problem: Problem) -> str:
    model, shard, indices = problem
    block = Block(shard.pack(), model.w, indices[:SAMPLE])
    scorer = new_arc_scorer(model.state.search.steps(block))
    sequences = np.split(block.scores["token"], block.starts["token"][1:-1])
    lattices = [new_lattice(scorer.steps, scores, 0) for scores in sequences]

    def ours() -> list[float]:
        return [k_best_paths(scorer, lattice, 2)[1][1] for lattice in lattices]

    def repeated() -> list[float]:
        return [_runner_up_by_viterbi(scorer, scores) for scores in sequences]

    np.testing.assert_allclose(ours(), repeated())
    return _speeds(_seconds(ours), _seconds(repeated))


def _by_cost(problem: Problem, examples: list[Any]) -> str:
    model, shard, indices = problem

    def slack_violations(power: float | None) -> Array:
        found = shard.violations(model.w, indices[:SAMPLE], power)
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
    first_order_sums, by_feature = _likelihood(_problem(examples, learner="crf", pairs="seen", max_passes=10))
    rows = [
        ["`first_order_viterbi`", "`viterbi`", _first_order_viterbi(svm)],
        ["`first_order_forward_backward`", "`forward_backward`", first_order_sums],
        ["`by_feature`, for seen pairs", "scoring and counting row by row", by_feature],
        ["`k_best_viterbi`, k = 2", "`viterbi` once more for each token", _k_best(svm)],
        ["`viterbi_by_cost`, for slack rescaling", "Viterbi with the loss added", _by_cost(svm, examples)],
    ]
    return {"seconds": timeit.default_timer() - began, "rows": rows}
