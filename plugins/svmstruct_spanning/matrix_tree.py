"""Sums over all spanning trees, by the matrix-tree theorem, in O(n³) time.

Z is the determinant of the graph's Laplacian. Inverting that matrix loses every digit once a cycle scores some 40 above
the arcs into it, as happens in training. So the nodes are eliminated one by one, in logarithms and with no subtraction.
Eliminating node k, with A = exp(scores) and h and d among the nodes that are left:

    pivot[k] = Σ over h of A[h, k]        A[h, d] += A[h, k] · A[k, d] / pivot[k]        Z = Π over k of pivot[k]

For a single root child, the root's arcs count as endlessly small, and so are left out of every pivot but the last.
"""

import numpy as np

from svmstruct.blocks import Array, borrowing_kernel, kernel


@kernel
def _pivot_heads(order: Array, last: int, single_root: bool) -> Array:
    """The heads that count in the pivot of the node `order[last]`. The root is `order[0]`."""
    if single_root and last > 1:
        return order[1:last]
    return order[:last]


@kernel
def _choose_pivot(arcs: Array, order: Array, last: int, single_root: bool) -> float:
    """Move a node whose pivot is above 0 to `order[last]`, and return the log of that pivot, or −∞ if there is none."""
    for place in range(last, 0, -1):
        order[place], order[last] = order[last], order[place]
        log_pivot = -np.inf
        for head in _pivot_heads(order, last, single_root):
            log_pivot = np.logaddexp(log_pivot, arcs[head, order[last]])
        if log_pivot > -np.inf:
            return log_pivot
    return -np.inf


@borrowing_kernel
def _eliminate(arcs: Array, left: Array, node: int, log_pivot: float) -> None:
    """Add each detour head → node → dependent to the arc head → dependent, for the nodes that are `left`."""
    for head in left:
        for dependent in left[1:]:
            if head != dependent:
                detour = arcs[head, node] + arcs[node, dependent] - log_pivot
                arcs[head, dependent] = np.logaddexp(arcs[head, dependent], detour)


@borrowing_kernel
def _share(log_part: float, log_whole: float) -> float:
    return np.exp(log_part - log_whole) if log_part > -np.inf else 0.0


@borrowing_kernel
def _restore(arcs: Array, left: Array, node: int, log_pivot: float, uses: Array) -> float:
    """The derivative of `_eliminate`: pass each detour's share of `uses` on to its two arcs. Returns their sum."""
    detours = 0.0
    for head in left:
        for dependent in left[1:]:
            if head != dependent:
                detour = arcs[head, node] + arcs[node, dependent] - log_pivot
                used = uses[head, dependent] * _share(detour, arcs[head, dependent])
                uses[head, node] += used
                uses[node, dependent] += used
                detours += used
    return detours


@kernel
def arc_marginals(scores: Array, single_root: bool) -> tuple[float, Array]:
    """log Z, and its derivatives by the scores [head, dependent], which are the probabilities of the arcs."""
    nodes = len(scores)
    arcs, order, log_pivots = scores.copy(), np.arange(nodes), np.zeros(nodes)
    uses = np.zeros((nodes, nodes))  # the derivatives of log Z by `arcs`
    log_z = 0.0
    for last in range(nodes - 1, 0, -1):
        log_pivots[last] = _choose_pivot(arcs, order, last, single_root)
        if log_pivots[last] == -np.inf:
            return -np.inf, uses
        _eliminate(arcs, order[:last], order[last], log_pivots[last])
        log_z += log_pivots[last]
    for last in range(1, nodes):
        node = order[last]
        detours = _restore(arcs, order[:last], node, log_pivots[last], uses)
        for head in _pivot_heads(order, last, single_root):
            # The pivot is a factor of Z, and divides every detour.
            uses[head, node] += (1 - detours) * _share(arcs[head, node], log_pivots[last])
    for head in range(nodes):
        for dependent in range(nodes):
            direct = _share(scores[head, dependent], arcs[head, dependent])
            uses[head, dependent] = max(uses[head, dependent] * direct, 0.0)  # rounding can leave it just below 0
    return log_z, uses
