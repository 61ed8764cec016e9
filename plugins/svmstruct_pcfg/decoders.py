"""CKY on plain arrays of scores, for use in other plugins."""

from __future__ import annotations

import functools
from typing import Any

import numpy as np

from svmstruct import UsageError
from svmstruct_pcfg.grammar import PHRASE, ROOT_LABEL, TAG, Grammar
from svmstruct_pcfg.searches.inputs import PART, GrammarTables, Scores, all_spans
from svmstruct_pcfg.searches.viterbi import write_best_tree


@functools.lru_cache(maxsize=8)
def _grammar(symbols: int, root: int, allowed: bytes) -> GrammarTables:
    """Each symbol is a tag and a phrase above it. The binary rules come first, in the order of their array."""
    names = [(kind, str(symbol)) for kind in (TAG, PHRASE) for symbol in range(symbols)]
    names.append((ROOT_LABEL, "root"))
    binary = np.argwhere(np.frombuffer(allowed, bool).reshape(symbols, symbols, symbols)) + symbols
    leaves = [(symbols + symbol, symbol) for symbol in range(symbols)]
    phrases = [(symbols + symbol,) for symbol in range(symbols)]
    top = (2 * symbols, symbols + root)
    rules = [*map(tuple, binary.tolist()), *leaves, top]
    return Grammar(names, rules, chains=[*leaves, *phrases, top, (*top, root)]).tables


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
    allowed = rules > -np.inf
    rule_scores = np.concatenate([rules[allowed], np.zeros(symbols + 1)])
    rule_scores.flags.writeable = False  # as w is, so that CKY is compiled only once
    scores = Scores(rule_scores, tokens.copy(), np.ascontiguousarray(spans[all_spans(length)]))
    parts = np.empty(3 * length + 1, PART)
    size = write_best_tree(_grammar(symbols, root, allowed.tobytes()), scores, parts)
    if size == 0:
        return [], -np.inf
    nodes, total = [], 0.0
    for phrase, start, end, rule in parts[1:size].tolist():
        if phrase >= symbols:
            symbol = phrase - symbols
            expansion = tokens[start, symbol] if end == start + 1 else rule_scores[rule]
            total += spans[start, end, symbol] + expansion
            nodes.append((symbol, start, end))
    return nodes, float(total)
