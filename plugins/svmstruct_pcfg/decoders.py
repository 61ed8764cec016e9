"""CKY on plain arrays of scores, for use in other plugins."""

from __future__ import annotations

import functools
from typing import Any

import numpy as np

from svmstruct import UsageError
from svmstruct.blocks import PairTable, SparseRows
from svmstruct_pcfg import cky, search
from svmstruct_pcfg.grammar import PHRASE, ROOT_LABEL, TAG, Binarised, Grammar


@functools.lru_cache(maxsize=8)
def _grammar(symbols: int, root: int, allowed: bytes) -> Binarised:
    """Each symbol is a tag and a phrase above it. The binary rules come first, in the order of their array."""
    names = [(kind, str(symbol)) for kind in (TAG, PHRASE) for symbol in range(symbols)] + [(ROOT_LABEL, "root")]
    binary = np.argwhere(np.frombuffer(allowed, bool).reshape(symbols, symbols, symbols)) + symbols
    leaves, top = [(symbols + symbol, symbol) for symbol in range(symbols)], (2 * symbols, symbols + root)
    chains = [*leaves, *(leaf[:1] for leaf in leaves), top, (*top, root)]
    return Grammar(names, [*map(tuple, binary.tolist()), *leaves, top], chains).binarised


def best_tree(tokens: Any, rules: Any, spans: Any = None, root: int = 0) -> tuple[list[tuple[int, int, int]], float]:
    """The best binary tree under the symbol `root`, as (symbol, start, end) in preorder, and its score.

    `tokens` [token, symbol] scores the leaves, `rules` [parent, left, right] the branchings, and `spans`
    [start, end, symbol] every node. Any score may be −∞, to forbid a choice. Without a tree the result is ([], −∞).
    """
    tokens, rules = np.asarray(tokens, np.float64), np.asarray(rules, np.float64)
    length, symbols = tokens.shape
    spans = np.zeros((length, length + 1, symbols)) if spans is None else np.asarray(spans, np.float64)
    if rules.shape != (symbols,) * 3 or spans.shape != (length, length + 1, symbols) or not 0 <= root < symbols:
        raise UsageError(f"tokens {tokens.shape}, rules {rules.shape}, spans {spans.shape} and root {root} do not fit")
    allowed, (lasts, starts) = rules > -np.inf, np.tril_indices(length)
    words = PairTable.of_pairs(
        int(allowed.sum()) + symbols + 1, length, symbols, *np.divmod(np.arange(tokens.size), symbols)
    )
    table = PairTable.full(words.end, len(starts), symbols)
    w = np.concatenate([rules[allowed], np.zeros(symbols + 1), tokens.ravel(), spans[starts, lasts + 1].ravel()])
    w.flags.writeable = False
    layout = cky.Layout(_grammar(symbols, root, allowed.tobytes()), True, words.arrays, table.arrays)
    rows, no_gold = SparseRows.from_lengths(np.ones(len(starts)), np.arange(len(starts))), np.empty((0, 4), np.int32)
    data = cky.Sentences(
        np.array([0, length]), np.arange(length), np.array([0, len(rows)]), rows.arrays, np.zeros(2, np.int64), no_gold
    )
    ends, parts, _ = found = np.empty(2, np.int64), np.empty((3 * length + 1, 4), np.int32), np.zeros(1)
    search.best_trees(layout, w, data, np.arange(1), False, found)
    nodes = [
        (symbol - symbols, start, end, rule)
        for symbol, start, end, rule in parts[1 : ends[1]].tolist()
        if symbol >= symbols
    ]
    score = sum(spans[i, j, symbol] + (tokens[i, symbol] if j == i + 1 else w[rule]) for symbol, i, j, rule in nodes)
    return [node[:3] for node in nodes], float(score) if nodes else -np.inf
