"""CKY's working memory. An item is a prefix of a right-hand side, which is a state of the grammar, over a span."""

from typing import NamedTuple

import numpy as np

from svmstruct.blocks import Array, borrowing_kernel, kernel
from svmstruct_pcfg.searches.inputs import NONE, GrammarTables, Grouped, span_count

# An item over the current span: its best score, the two nodes that give it, and its own node if it has one.
ITEM = np.dtype([("score", np.float64), ("left", np.int32), ("right", np.int32), ("node", np.int32)], align=True)
# An item that waits for `symbol`, to become `state`.
WAITING = np.dtype([("score", np.float64), ("symbol", np.uint32), ("state", np.uint32), ("node", np.int32)], align=True)
# A tag spans one token, so the items that wait for one are of use to the next span only, and have their own list.
FOR_TAG, FOR_PHRASE = range(2)


class Chart(NamedTuple):
    top: Array  # [span_row, symbol]: the best score with the symbol at the top of the span's unary chain
    top_node: Array  # [span_row, symbol]
    can_begin: Array  # [position, symbol]: whether the token there can be the symbol's first
    # Of the current span:
    items: Array  # [state] of ITEM
    active: Array  # the states that have an item, in the order in which they were found
    bottom_node: Array  # [symbol]: the node with the symbol at the bottom of the unary chain
    # Of the shorter spans that start where the current one does:
    waiting: Array  # [FOR_TAG or FOR_PHRASE, room] of WAITING
    waiting_count: Array  # [FOR_TAG or FOR_PHRASE]
    waiting_from: Array  # [position]: where those that end there begin in waiting[FOR_PHRASE]


@kernel
def new_chart(grammar: GrammarTables, tag_scores: Array) -> Chart:
    """An empty chart for the sentence with these scores [token, tag]."""
    length, symbols = len(tag_scores), grammar.symbols
    states = len(grammar.successors.starts) - 1
    can_begin = np.zeros((length + 1, symbols), np.bool_)
    for token in range(length):
        for tag in range(grammar.tags):
            if tag_scores[token, tag] > -np.inf:
                for symbol in range(symbols):
                    can_begin[token, symbol] |= grammar.begins_with[tag, symbol]
    items = np.empty(states, ITEM)
    for state in range(states):
        items[state]["score"], items[state]["node"] = -np.inf, NONE
    return Chart(
        top=np.full((span_count(length), symbols), -np.inf),
        top_node=np.full((span_count(length), symbols), NONE, np.int32),
        can_begin=can_begin,
        items=items,
        active=np.empty(states, np.uint32),
        bottom_node=np.full(symbols, NONE),
        waiting=np.empty((2, states * length), WAITING),
        waiting_count=np.zeros(2, np.int64),
        waiting_from=np.zeros(length + 2, np.int64),
    )


@borrowing_kernel
def add_waiting(
    successors: Grouped, tags: int, state: int, node: int, score: float, can_begin: Array, waiting: Array, count: Array
) -> bool:
    """Let an item wait for each of its next symbols that `can_begin` [symbol] at its end. False if there is none."""
    is_waiting = False
    for entry in range(successors.starts[state], successors.starts[state + 1]):
        successor = successors.rows[entry]
        if can_begin[successor["symbol"]]:
            side = FOR_TAG if successor["symbol"] < tags else FOR_PHRASE
            slot = waiting[side, count[side]]
            slot["symbol"], slot["state"] = successor["symbol"], successor["state"]
            slot["score"], slot["node"] = score, node
            count[side] += 1
            is_waiting = True
    return is_waiting
