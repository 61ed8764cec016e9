"""Searches on lattices beside hand-written kernels, on the same blocks of scores, on one core and in one process."""

import itertools
import timeit
from collections.abc import Callable
from typing import Any

import numpy as np

import svmstruct
from measure import HERE
from svmstruct import Block, hookimpl
from svmstruct.blocks import Array, borrowing_kernel, import_file
from svmstruct.structure.parts.searches import Searches
from svmstruct.structure.shard import Shard
from svmstruct_chain import read_sequences

segments = import_file(str(HERE.parent / "examples/plugins/segments.py"))
LONGEST, FIRST, INSIDE, LAST, ALONE = (
    getattr(segments, name) for name in ["LONGEST", "FIRST", "INSIDE", "LAST", "ALONE"]
)
SEQUENCES = 1000


def _blocks(model: svmstruct.Model, examples: list[Any]) -> tuple[Searches, list[Block]]:
    shard = Shard(model._structure, examples)
    blocks = [Block(shard.pack(), model.w, own) for own in shard.pack().split(np.arange(len(examples)))]
    return Searches(model._structure.hooks, model.state), blocks


def _seconds(search: Callable[[Block], Any], blocks: list[Block]) -> float:
    return min(timeit.repeat(lambda: [search(block) for block in blocks], number=1, repeat=4))


@borrowing_kernel
def _best_pieces(
    token: Array, segment: Array, step: Array, starts: Array, room: Any, pieces: Array, out: Array
) -> None:
    """Viterbi for segments.py. `pieces` gets the (type, length) of the piece that ends at each token."""
    ready, done, going, came_from, lengths = room
    types = segment.shape[2]
    for k in range(len(out)):
        first, n = starts[k], starts[k + 1] - starts[k]
        for t in range(types + 1):
            done[0, t] = 0.0 if t == types else -np.inf
        for i in range(n + 1):
            for t in range(types + 1):
                ready[t] = -np.inf
                for before in range(types + 1):
                    if done[i, before] + step[before, t] > ready[t]:
                        ready[t], came_from[i, t] = done[i, before] + step[before, t], before
            if i == n:
                break
            at = first + i
            done[i + 1, types], lengths[i + 1, types] = ready[types] + token[at, 4 * types], 1
            for t in range(types):
                best, length = ready[t] + token[at, 4 * t + ALONE] + segment[at, 0, t], 1
                for back in range(min(i, LONGEST - 1), 0, -1):
                    score = going[t, back - 1] + token[at, 4 * t + LAST] + segment[at - back, back, t]
                    if score > best:
                        best, length = score, back + 1
                    going[t, back] = going[t, back - 1] + token[at, 4 * t + INSIDE]
                going[t, 0], done[i + 1, t], lengths[i + 1, t] = ready[t] + token[at, 4 * t + FIRST], best, length
        out[k], i, t = ready[types], n, types
        while i:
            t = came_from[i, t]
            pieces[first + i - 1, 0], pieces[first + i - 1, 1] = t, lengths[i, t]
            i -= lengths[i, t]


def _by_hand(block: Block) -> Array:
    token, starts, types = block.scores["token"], block.starts["token"], block.scores["segment"].shape[1]
    shape, out = (np.diff(starts).max() + 1, types + 1), np.empty(len(block))
    room = np.empty(types + 1), np.empty(shape), np.empty((types, LONGEST)), np.empty(shape, int), np.empty(shape, int)
    scores = block.scores["segment"].reshape(-1, LONGEST, types), block.scores["step"].reshape(types + 1, -1)
    _best_pieces(token, *scores, starts, room, np.empty((len(token), 2), np.int64), out)
    return out


def _segments(path: str) -> list[Any]:
    model = svmstruct.learn(path, segments, max_passes=2)
    examples = list(segments.read_examples(path, model.options, model.state))
    searches, blocks = _blocks(model, examples)
    found = searches.decode(blocks[0])[0]
    scores = [model.score(x, found.output(k)) for k, (x, _) in enumerate(examples[: len(blocks[0])])]
    np.testing.assert_allclose(scores, _by_hand(blocks[0]))
    return ["segments.py on esp: the best", _seconds(searches.decode, blocks), _seconds(_by_hand, blocks)]


@svmstruct.lattice
def _first_order(g: Any, n: int, tags: int) -> int:
    into, node, goal = g.nodes(n, tags), g.nodes(n, tags), g.nodes(1)[0]
    token, run = g.kind("token", n, tags), g.kind("run", tags, tags)
    for t in range(n):
        for tag in range(tags):
            if t == 0:
                g.start(into[t, tag])
            for previous in range(tags if t else 0):
                g.arc(into[t, tag], node[t - 1, previous], run[previous, tag])
            g.arc(node[t, tag], into[t, tag], token[t, tag])
    for tag in range(tags):
        g.arc(goal, node[n - 1, tag])
    return goal


class ChainOnLattice:
    """A layer on `chain --no-boundary`."""

    @hookimpl
    def arcs(self, state: Any, x: Any) -> Any:
        return _first_order(len(x), len(state.tags))

    @hookimpl
    def from_chosen(self, state: Any, chosen: dict[str, Array]) -> Any:
        return state.named(chosen["token"])


def _chains(path: str) -> list[list[Any]]:
    examples = list(itertools.islice(read_sequences(path, None), SEQUENCES))
    model = svmstruct.learn(examples, ["chain", ChainOnLattice()], boundary=False, max_passes=5, qp="block")
    (searches, blocks), state = _blocks(model, examples), model.state
    queries = {
        "the best": (searches.lattice.best, lambda block: state.search.best(block._copy(), has_few_open_tags=True)),
        "marginals": (searches.lattice.marginals, lambda block: state.search.marginals(block, has_few_open_tags=True)),
        "the 10 best": (lambda block: searches.lattice.k_best(block, 10), lambda block: state.k_best(block, 10)),
        "slack rescaling": (
            lambda block: searches.lattice.most_violated(block, 1.0),
            lambda block: state.most_violated(block._copy(), 1.0),
        ),
    }
    return [[f"a chain of 22 tags: {name}", *(_seconds(one, blocks) for one in both)] for name, both in queries.items()]


def measure(folder: str) -> dict[str, Any]:
    began = timeit.default_timer()
    rows = [_segments(f"{folder}/esp.train.conll"), *_chains(f"{folder}/chunk.train.dat")]
    return {"seconds": timeit.default_timer() - began, "rows": rows}
