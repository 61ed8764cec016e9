"""The parser's searches over batches of sentences, and Ψ of the trees that they find.

Trees come back as parts (see `forest`): sentence k has `parts[starts[k]:starts[k + 1]]`, and none if it has no parse.
"""

import numpy as np

from svmstruct.blocks import Array, Rows, borrowing_kernel, emit_pairs, kernel, pair_position
from svmstruct_pcfg.cky import Layout, Mistakes, Sentences, parse, span_row
from svmstruct_pcfg.forest import END, RULE_OF, START, SYMBOL, new_forest, trace
from svmstruct_pcfg.ranked import derivation, ranked_trees

F1, BRACKETS, ZERO_ONE = range(3)
MARGIN = -1.0
FIRST_ROOM = 2**16
Found = tuple[Array, Array, Array]  # starts, parts, losses


@borrowing_kernel
def emit_part(
    layout: Layout, data: Sentences, index: int, part: Array, sign: float, out: tuple[Array, Array], at: int
) -> int:
    """Write sign · Ψ of one part to `out` from `at`. Returns the new end."""
    grammar, symbol = layout.grammar, part[SYMBOL]
    position, terminal = part[RULE_OF], data.inputs[data.starts[index] + part[START]]
    if layout.lexical and 0 <= symbol < grammar.tags and terminal >= 0:
        position = pair_position(layout.words, terminal, symbol)
    if position >= 0:
        out[0][at], out[1][at] = position, sign
        at += 1
    if len(data.spans[0]) > 1 and grammar.tags <= symbol < grammar.phrases:
        row = data.span_starts[index] + span_row(part[START], part[END])
        at = emit_pairs(layout.spans, data.spans, row, symbol - grammar.tags, sign, out, at)
    return at


@borrowing_kernel
def differences(layout: Layout, data: Sentences, indices: Array, starts: Array, parts: Array, out: Rows) -> None:
    """Write Ψ(gold) − Ψ(found) of each sentence to `out`."""
    at, entries = 0, (out[1], out[2])
    for k in range(len(indices)):
        out[0][k], index = at, indices[k]
        for part in range(data.gold_starts[index], data.gold_starts[index + 1]):
            at = emit_part(layout, data, index, data.gold[part], 1.0, entries, at)
        for part in range(starts[k], starts[k + 1]):
            at = emit_part(layout, data, index, parts[part], -1.0, entries, at)
    out[0][len(indices)] = at


@kernel
def _gold_of(data: Sentences, index: int) -> Array:
    return data.gold[data.gold_starts[index] : data.gold_starts[index + 1]]


@borrowing_kernel
def _loss(layout: Layout, kind: int, gold: Array, correct: int, wrong: int) -> float:
    brackets = 0
    for part in range(len(gold)):
        brackets += layout.grammar.tags <= gold[part, SYMBOL] < layout.grammar.phrases
    errors = wrong + brackets - correct
    return float(errors) if kind == BRACKETS else errors / max(wrong + brackets + correct, 1)


@kernel
def best_trees(layout: Layout, w: Array, data: Sentences, indices: Array, with_loss: bool, out: Found) -> None:
    """The best trees; `with_loss` adds the bracket count, which splits over spans."""
    starts, parts, losses = out
    forest, mistakes = new_forest(False, FIRST_ROOM), Mistakes(with_loss, 1.0 * with_loss, with_loss and layout.lexical)
    starts[0] = 0
    for k in range(len(indices)):
        forest, count = parse(layout, w, data, indices[k], mistakes, forest), 0
        if forest.counts[2] >= 0:
            count, correct, wrong = trace(layout.grammar, forest.edges, forest.counts[2], parts[starts[k] :])
            losses[k] = _loss(layout, BRACKETS, _gold_of(data, indices[k]), correct, wrong)
        starts[k + 1] = starts[k] + count


@kernel
def k_best_trees(
    layout: Layout, w: Array, data: Sentences, index: int, most_parts: int, starts: Array, parts: Array
) -> int:
    """Up to len(starts) − 1 trees of one sentence, best first. Returns their number."""
    forest = parse(layout, w, data, index, Mistakes(False, 0.0, False), new_forest(True, FIRST_ROOM))
    if forest.counts[2] < 0:
        return 0
    cells, first, stop = ranked_trees(forest, -np.inf, len(starts) - 1)
    starts[0] = 0
    for rank in range(stop - first):
        edges = derivation(forest, cells, first + rank, most_parts)
        starts[rank + 1] = starts[rank] + trace(layout.grammar, edges, 0, parts[starts[rank] :])[0]
    return stop - first


@borrowing_kernel
def _is_gold(parts: Array, gold: Array) -> bool:
    same = len(parts) == len(gold)
    for part in range(len(gold) if same else 0):
        for column in range(4):
            same &= parts[part, column] == gold[part, column]
    return same


@borrowing_kernel
def _gold_score(layout: Layout, w: Array, data: Sentences, index: int, scratch: tuple[Array, Array]) -> float:
    total = 0.0
    for part in range(data.gold_starts[index], data.gold_starts[index + 1]):
        for entry in range(emit_part(layout, data, index, data.gold[part], 1.0, scratch, 0)):
            total += w[scratch[0][entry]] * scratch[1][entry]
    return total


@kernel
def most_violated_trees(
    layout: Layout,
    w: Array,
    data: Sentences,
    indices: Array,
    objective: tuple[int, float],
    scratch: tuple[Array, Array, Array],
    out: Found,
) -> None:
    """The exact oracle where the loss does not split. `objective` is (loss, power or MARGIN).

    In each of these cases only a tree that scores above the gold score − 1 is violated, so the rest is pruned.
    Where nothing is violated, the result is the gold tree. `scratch` is (indices, values) of a part, and a tree.
    """
    (starts, parts, losses), (kind, power), tree = out, objective, scratch[2]
    two_best = kind == ZERO_ONE or power == 0
    forest, mistakes = new_forest(True, FIRST_ROOM), Mistakes(True, 0.0, kind == BRACKETS and layout.lexical)
    starts[0] = 0
    for k in range(len(indices)):
        forest, gold = parse(layout, w, data, indices[k], mistakes, forest), _gold_of(data, indices[k])
        gold_score = _gold_score(layout, w, data, indices[k], (scratch[0], scratch[1]))
        found, losses[k], largest = gold, 0.0, 0.0
        if forest.counts[2] >= 0:
            cells, first, stop = ranked_trees(forest, gold_score - 1, 2 if two_best else 0)
            for whole in range(first, stop):
                cell = cells[whole]
                loss = 1.0 if kind == ZERO_ONE else _loss(layout, kind, gold, cell["correct"], cell["wrong"])
                margin = gold_score - cell["score"]
                violation = loss - margin if power == MARGIN else loss**power * (1 - margin)
                if violation > largest:
                    edges = derivation(forest, cells, whole, len(tree))
                    count = trace(layout.grammar, edges, 0, tree)[0]
                    if not _is_gold(tree[:count], gold):
                        found, losses[k], largest = parts[starts[k] : starts[k] + count], loss, violation
                        trace(layout.grammar, edges, 0, found)
        starts[k + 1] = starts[k] + len(found)
        for part in range(0 if largest else len(gold)):
            for column in range(4):
                parts[starts[k] + part, column] = gold[part, column]
