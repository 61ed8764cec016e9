"""CKY on plain arrays of scores, for use in other plugins."""

from __future__ import annotations

import functools
from typing import Any

import numpy as np

from svmstruct import Bounded, UsageError
from svmstruct.blocks import Array, Search
from svmstruct_pcfg.batches import NO_TREES, Scored, best_trees, expected_counts, k_best_trees, within_limits
from svmstruct_pcfg.grammar import PHRASE, ROOT_LABEL, TAG, Grammar
from svmstruct_pcfg.searches.inputs import GrammarTables, all_spans

Nodes = list[tuple[int, int, int]]
_ADVICE = "give it fewer tokens or symbols, or forbid more rules"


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


class _Problem:
    """The arguments of `best_tree`, as CKY takes them."""

    def __init__(self, tokens: Any, rules: Any, spans: Any, root: int) -> None:
        tokens, rules = np.asarray(tokens, np.float64), np.asarray(rules, np.float64)
        length, symbols = tokens.shape
        spans = np.zeros((length, length + 1, symbols)) if spans is None else np.asarray(spans, np.float64)
        if rules.shape != (symbols,) * 3 or spans.shape != (length, length + 1, symbols) or not 0 <= root < symbols:
            shapes = f"tokens {tokens.shape}, rules {rules.shape}, spans {spans.shape}"
            raise UsageError(f"{shapes} and root {root} do not fit")
        self.allowed, self.spans = rules > -np.inf, spans
        self.scored = Scored.of(
            _grammar(symbols, root, self.allowed.tobytes()),
            lengths=[length],
            rules=np.concatenate([rules[self.allowed], np.zeros(symbols + 1)]),
            tags=tokens.copy(),
            spans=np.ascontiguousarray(spans[all_spans(length)]),
        )

    def tree(self, parts: Array) -> tuple[Nodes, float]:
        nodes, total, symbols = [], 0.0, len(self.allowed)
        scores = self.scored.scores
        for phrase, start, end, rule in parts[1:].tolist():
            if phrase >= symbols:
                symbol = phrase - symbols
                expansion = scores.tags[start, symbol] if end == start + 1 else scores.rules[rule]
                total += self.spans[start, end, symbol] + expansion
                nodes.append((symbol, start, end))
        return nodes, float(total) if nodes else -np.inf


def best_tree(tokens: Any, rules: Any, spans: Any = None, root: int = 0) -> tuple[Nodes, float]:
    """The best binary tree under the symbol `root`, as (symbol, start, end) in preorder, and its score.

    `tokens` [token, symbol] scores the leaves, `rules` [parent, left, right] the branchings, and `spans`
    [start, end, symbol] every node. Any score may be −∞, to forbid a choice. Without a tree the result is ([], −∞).
    """
    problem = _Problem(tokens, rules, spans, root)
    with within_limits(problem.scored, _ADVICE):
        found, _ = best_trees(problem.scored, NO_TREES, False)
    return problem.tree(found.parts_of(0))


class TreeSearch(Search):
    """Binary trees under the symbol `root`, from scores as for `best_tree`."""

    def __init__(self, root: int = 0) -> None:
        self._root = root

    def best(self, tokens: Any, rules: Any, spans: Any = None) -> Bounded:
        return Bounded(best_tree(tokens, rules, spans, self._root)[0], 0.0)

    def k_best(self, tokens: Any, rules: Any, spans: Any = None, *, k: int) -> list[tuple[Any, float]]:
        self.check_k(k)
        problem = _Problem(tokens, rules, spans, self._root)
        with within_limits(problem.scored, _ADVICE):
            found = k_best_trees(problem.scored, 0, k)
        return [problem.tree(parts) for parts in found.each()]

    def marginals(self, tokens: Any, rules: Any, spans: Any = None) -> tuple[float, Array, Array, Array]:
        problem = _Problem(tokens, rules, spans, self._root)
        with within_limits(problem.scored, _ADVICE):
            (log_z,), (rule_counts,), of_tokens, span_counts = expected_counts(problem.scored)
        of_rules, of_spans = np.zeros(problem.allowed.shape), np.zeros(problem.spans.shape)
        of_rules[problem.allowed] = rule_counts[: problem.allowed.sum()]
        of_spans[all_spans(len(of_spans))] = span_counts
        return float(log_z), of_tokens, of_rules, of_spans
