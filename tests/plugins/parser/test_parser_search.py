"""The parser's chart against a list of all trees."""

import functools
import itertools
import random
from collections import Counter

import numpy as np
import pytest
from hypothesis import assume, given, strategies as st

import svmstruct
from helpers.reference import with_random_weights, written_out_optimum
from helpers.treebanks import random_node, text
from svmstruct_pcfg import Bracket, Tree, parse_tree


def train(seed, count=8, longest=4, **options):
    chance = random.Random(seed)
    trees = [parse_tree(f"(ROOT {text(random_node(chance, chance.randint(1, longest)))})") for _ in range(count)]
    return trees, svmstruct.learn([(tree.sentence, tree) for tree in trees], "parser", gold_tags=True, **options)


def kind_of(start, end, length):
    return "sentence" if end - start == length else "word" if end - start == 1 else "phrase"


def all_trees(bank, tree, most=250):
    """Any children under any labels, where each span's stack of labels is one that the bank has on its kind of span."""
    stacks = {"sentence": set(), "phrase": set(), "word": set()}
    for one in bank:
        for span in {bracket[1:] for bracket in one.brackets}:
            stack = tuple(bracket.label for bracket in one.brackets if bracket[1:] == span)
            stacks[kind_of(*span, len(one.words))].add(stack)

    def children(start, end):
        if end - start == 1:
            yield ()
        for size in range(1, end - start):
            for cuts in itertools.combinations(range(start + 1, end), size):
                for parts in itertools.product(*itertools.starmap(over, itertools.pairwise([start, *cuts, end]))):
                    yield sum(parts, ())

    @functools.cache
    def over(start, end):
        kind = kind_of(start, end, len(tree.words))
        tops = [tuple(Bracket(label, start, end) for label in stack) for stack in sorted(stacks[kind])]
        found = [top + below for below in itertools.islice(children(start, end), most) for top in tops]
        return [(), *found] if kind == "word" else found

    found = over(0, len(tree.words))
    return [Tree(tree.words, tree.tags, brackets) for brackets in found] if len(found) < most else None


def wrong_and_missed(gold, found):
    gold, found = Counter(gold.brackets), Counter(found.brackets)
    return (gold - found).total() + (found - gold).total()


@given(st.integers(0, 10**6), st.sampled_from([0.05, 1]))
def test_searches_agree_with_enumeration(seed, scale):
    trees, model = train(seed, count=3, C=1, qp="block", max_passes=1)
    tree = max(trees, key=lambda tree: len(tree.words))
    outputs = all_trees(trees, tree)
    assume(outputs)
    model, x = with_random_weights(model, seed, scale), tree.sentence
    scores = np.array([model.score(x, one) for one in outputs])
    best = model.predict_one(x)
    assert best in outputs and model.score(x, best) == pytest.approx(scores.max())
    found = model._structure.most_violated(model.w, x, tree, None)
    losses = np.array([wrong_and_missed(tree, one) for one in outputs])
    assert model.score(x, found) + wrong_and_missed(tree, found) == pytest.approx((scores + losses).max())


def test_training_reaches_the_written_out_optimum():
    trees, model = train(1, count=4, longest=3, C=0.5, epsilon=1e-6)
    outputs = {tree.sentence: all_trees(trees, tree) for tree in trees}

    def psi(x, y):
        indices, values, _ = model._structure.psi(x, y)
        return dict(zip(indices.tolist(), values, strict=True))

    examples = [(tree.sentence, tree) for tree in trees]
    optimum = written_out_optimum(examples, outputs.get, psi, wrong_and_missed, 0.5)
    assert model.summary.primal == pytest.approx(optimum, rel=1e-4)
