"""The maximum spanning tree, by Chu, Liu and Edmonds' contraction of cycles, in O(n²) time.

A group is a node, or a cycle of groups that has been contracted. The nodes keep their numbers, and each cycle gets the
next free one. Every group takes its best incoming arc once, in the order of these numbers, at a cost of O(n).
"""

from typing import NamedTuple

import numpy as np

from svmstruct.blocks import Array, borrowing_kernel, kernel

ROOT = 0
NONE = -1


class Groups(NamedTuple):
    """`gain` [group, node] scores the best arc from the node into the group, and `entry` is the node that it reaches.

    `head` [group] is the node whose arc the group took, and `cycle` [group] the group that it was contracted into.
    `outermost` [node] is the largest group that holds the node.
    """

    gain: Array
    entry: Array
    head: Array
    cycle: Array
    outermost: Array


@kernel
def _single_nodes(scores: Array) -> Groups:
    nodes = len(scores)
    gain, entry = np.empty((2 * nodes, nodes)), np.empty((2 * nodes, nodes), np.int32)
    for dependent in range(nodes):
        for head in range(nodes):
            gain[dependent, head], entry[dependent, head] = scores[head, dependent], dependent
    return Groups(gain, entry, np.full(2 * nodes, NONE), np.full(2 * nodes, NONE), np.arange(nodes))


@borrowing_kernel
def _best_head(groups: Groups, group: int, single_root: bool) -> int:
    """The node outside the group with the best arc into it, or NONE.

    With `single_root`, the root is the last resort. That acts as an endless penalty on its arcs, so the tree has as few
    of them as it can, and no score is rounded away.
    """
    best, top = NONE, -np.inf
    for node in range(1, len(groups.outermost)):
        if groups.outermost[node] != group and groups.gain[group, node] > top:
            best, top = node, groups.gain[group, node]
    if single_root and best != NONE:
        return best
    return ROOT if groups.gain[group, ROOT] > top else best


@borrowing_kernel
def _group_above(groups: Groups, group: int) -> int:
    return groups.outermost[groups.head[group]]


@borrowing_kernel
def _closes_cycle(groups: Groups, group: int) -> bool:
    above = _group_above(groups, group)
    while above != group and groups.head[above] != NONE:
        above = _group_above(groups, above)
    return above == group


@borrowing_kernel
def _contract(groups: Groups, member: int, cycle: int) -> None:
    """Make the cycle through `member` one group. An arc into it replaces the arc that one of its members took:

    gain[cycle, node] = max over members m of gain[m, node] − gain[m, head[m]].
    """
    nodes = len(groups.outermost)
    for node in range(nodes):
        groups.gain[cycle, node] = -np.inf
    while groups.cycle[member] == NONE:
        groups.cycle[member] = cycle
        replaced = groups.gain[member, groups.head[member]]
        for node in range(nodes):
            gain = groups.gain[member, node] - replaced
            if gain > groups.gain[cycle, node]:
                groups.gain[cycle, node], groups.entry[cycle, node] = gain, groups.entry[member, node]
        member = _group_above(groups, member)
    for node in range(nodes):
        if groups.cycle[groups.outermost[node]] == cycle:
            groups.outermost[node] = cycle


@kernel
def _expand(groups: Groups, count: int) -> Array:
    """The heads of the nodes 1 to n. From the outside in, a group's arc replaces those of the groups that it enters."""
    heads = np.empty(len(groups.outermost) - 1, np.int64)
    is_replaced = np.zeros(count, np.bool_)
    for group in range(count - 1, ROOT, -1):
        if is_replaced[group]:
            continue
        inner = np.int64(groups.entry[group, groups.head[group]])
        heads[inner - 1] = groups.head[group]
        while inner != group:
            is_replaced[inner] = True
            inner = groups.cycle[inner]
    return heads


@kernel
def best_heads(scores: Array, single_root: bool) -> tuple[Array, float]:
    """The heads of the nodes 1 to n and their total, from scores [head, dependent]; or no heads and −∞."""
    no_tree = np.empty(0, np.int64), -np.inf
    groups = _single_nodes(scores)
    group, count = 1, len(scores)
    while group < count:
        groups.head[group] = _best_head(groups, group, single_root)
        if groups.head[group] == NONE:
            return no_tree
        if _closes_cycle(groups, group):
            _contract(groups, group, count)
            count += 1
        group += 1
    heads = _expand(groups, count)
    total, root_children = 0.0, 0
    for dependent, head in enumerate(heads, 1):
        total += scores[head, dependent]
        if head == ROOT:
            root_children += 1
    if single_root and root_children > 1:
        return no_tree
    return heads, total
