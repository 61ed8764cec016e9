"""The `g` of a lattice's loop, and how numba compiles its methods. Uncompiled, the same code names a faulty line.

The cache watches this whole file, so all that a loop can call must lie here.
"""

from __future__ import annotations

import functools
import math
import operator
import zlib
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numba import extending, types
from numba.core.errors import NumbaError

from svmstruct.base.arrays import Array
from svmstruct.compiled.support import SUPPORT

CompileError = NumbaError

NO_NODE, NO_ARC = 0, -1
# Uncompiled, a cell is known by its place among the scores plus this, so that it is never taken for a node.
FIRST_CELL = 2**40
# The scores begin with a cell for each whole-numbered cost.
COSTS = 1024
# The columns of `Arcs.arcs` and of `Arcs.winners`, and the entries of `Arcs.used`.
LEFT, RIGHT, CELLS_END, HEAD, PREVIOUS = range(5)
FIRST_OWN_CELL = CELLS_END + 1
NODES, ARCS, CELLS, EXAMPLE = range(4)
_OPTIONS = {"boundscheck": False} | ({"_nrt": False, "forceinline": True} if SUPPORT.fast_code else {})


class Full(Exception):
    """The buffer with this name is too small."""


class Grid:
    """Consecutive nodes or cells, which are indexed like an array of this shape, but never from the end."""

    def __init__(self, first: int, shape: tuple[int, ...]) -> None:
        self.first, self.shape = first, shape

    def __getitem__(self, index: Any) -> int:
        index = index if isinstance(index, tuple) else (index,)
        if len(index) != len(self.shape) or not all(0 <= at < size for at, size in zip(index, self.shape, strict=True)):
            raise IndexError(f"the index {list(map(int, index))} is outside the shape {list(map(int, self.shape))}")
        return self.first + int(np.ravel_multi_index(index, self.shape))


def name_code(name: str) -> int:
    return zlib.crc32(name.encode())


def _cell_count(shape: tuple[int, ...]) -> int:
    return math.prod(shape)


class Arcs(NamedTuple):
    """One example's lattice, as far as its loop has come. Listing an arc also takes a step of Viterbi's search.

    The kind whose name has the code `codes[kind]` has `places[example, kind]`: its first score, and their number.
    A node has the `best` score so far. Where only the best derivation is wanted, it keeps the arc that gave this in
    `winners`, with that arc's cells. Otherwise that is None, and every arc that a derivation reaches is stored: a node
    then has its `last` arc, which links to the previous one.
    """

    scores: Array
    codes: Array
    places: Array
    winners: Any
    used: Array
    best: Array
    last: Array
    is_tail: Array
    arcs: Array
    arc_scores: Array
    cells: Array

    def nodes(self, *shape: int) -> Grid:
        """New nodes. A loop may ask for several grids of them."""
        first = self.used[NODES]
        count = _cell_count(shape)
        if count < 0:
            raise ValueError("a size is negative")
        if count > len(self.best) - first:
            raise Full("nodes")
        _clear(self, self.winners, np.uint64(first), np.uint64(first + count))
        self.used[NODES] += count
        return Grid(_as_node(first), shape)

    def kind(self, name: str, *shape: int) -> Grid:
        """The cells [part, label] of a kind, in any shape that has as many."""
        for kind in range(len(self.codes)):
            if self.codes[kind] == name_code(name):
                example = self.used[EXAMPLE]
                if _cell_count(shape) != self.places[example, kind, 1]:
                    raise ValueError("the shape must have as many cells as the kind has parts times labels")
                return Grid(_as_cell(self.places[example, kind, 0]), shape)
        raise ValueError("there is no such kind of part")

    def cost(self, amount: int) -> int:
        """A cell that scores nothing, and adds this whole number to Δ."""
        if not 0 <= amount < COSTS or amount != int(amount):
            raise ValueError("a cost must be a whole number from 0 to 1023")
        return _as_cell(int(amount))

    def start(self, head: int, *cells: int) -> None:
        _add(self, self.winners, _node(self, head), NO_NODE, NO_NODE, 0.0, cells)

    def arc(self, head: int, tail: int, *cells: int) -> None:
        left = _node(self, tail)
        _add(self, self.winners, _node(self, head), left, NO_NODE, _use(self, left), cells)

    def join(self, head: int, left: int, right: int, *cells: int) -> None:
        first, second = _node(self, left), _node(self, right)
        _add(self, self.winners, _node(self, head), first, second, _use(self, first) + _use(self, second), cells)


# Compiled, nodes and cells have types of their own that only a grid gives, and so need none of these tests.


def _as_node(number: int) -> int:
    return number


def _as_cell(number: int) -> int:
    return FIRST_CELL + number


def _node(g: Arcs, node: int) -> Any:
    if not NO_NODE < node < g.used[NODES]:
        raise ValueError("a node must come from a grid of g.nodes")
    return node


def _cell(g: Arcs, cell: int) -> Any:
    if not 0 <= cell - FIRST_CELL < len(g.scores):
        raise ValueError("a cell must come from a grid of g.kind, or from g.cost")
    return cell - FIRST_CELL


@extending.register_jitable(**_OPTIONS)
def _clear(g: Arcs, winners: Any, first: Any, stop: Any) -> None:
    for node in range(first, stop):
        g.best[node] = -np.inf
    for node in range(first, stop):
        g.is_tail[node] = False
    if winners is None:
        for node in range(first, stop):
            g.last[node] = NO_ARC


@extending.register_jitable(**_OPTIONS)
def _use(g: Arcs, tail: int) -> float:
    g.is_tail[tail] = True
    return g.best[tail]


@extending.register_jitable(**_OPTIONS)
def _add(g: Arcs, winners: Any, head: int, left: int, right: int, of_tails: float, cells: Any) -> None:
    score = _score_of(g, cells)
    reached = of_tails + score
    if g.is_tail[head]:
        raise ValueError("the arc is out of order: all arcs into a node must come before those out of it")
    if winners is not None:
        if FIRST_OWN_CELL + len(cells) > winners.shape[1]:
            raise Full("width")
        if reached > g.best[head]:
            g.best[head], row = reached, winners[head]
            row[LEFT], row[RIGHT], row[CELLS_END] = left, right, FIRST_OWN_CELL + len(cells)
            _write_cells(g, row, np.uint64(FIRST_OWN_CELL), cells)
    elif reached > -np.inf:
        arc, begin = np.uint64(g.used[ARCS]), g.used[CELLS]
        if arc == np.uint64(len(g.arcs)):
            raise Full("arcs")
        if begin + len(cells) > len(g.cells):
            raise Full("cells")
        _write_cells(g, g.cells, np.uint64(begin), cells)
        row, g.arc_scores[arc], g.best[head] = g.arcs[arc], score, max(g.best[head], reached)
        row[LEFT], row[RIGHT], row[CELLS_END], row[HEAD], row[PREVIOUS] = (
            left,
            right,
            begin + len(cells),
            head,
            g.last[head],
        )
        g.last[head], g.used[ARCS], g.used[CELLS] = arc, arc + np.uint64(1), begin + len(cells)


def _score_of(g: Arcs, cells: Any) -> float:
    total = 0.0
    for cell in cells:
        total += g.scores[_cell(g, cell)]
    return total


def _write_cells(g: Arcs, buffer: Array, at: Any, cells: Any) -> None:
    for cell in cells:
        buffer[at] = _cell(g, cell)
        at += np.uint64(1)


def run_loop(loop: Callable[..., Any], g: Arcs, arguments: Any) -> int:
    """List one example's arcs. Returns the goal."""
    g.used[NODES], g.used[ARCS], g.used[CELLS] = 1, 0, 0
    g.best[NO_NODE] = 0.0
    return int(_node(g, loop(g, *arguments)))


def arguments_of(columns: Any, index: int) -> Any:
    """An example's arguments. A column has a number for each example, or is (firsts, stops, arrays end to end)."""
    return tuple(one[2][one[0][index] : one[1][index]] if isinstance(one, tuple) else one[index] for one in columns)


# What follows teaches numba the above.


def _overload(function: Any, **options: Any) -> Any:
    return extending.overload(function, jit_options=_OPTIONS, strict=False, **options)


class _ArcsType(types.NamedTuple):
    """A type of its own, since methods for all named tuples would hide others' fields of the same names."""


extending.register_model(_ArcsType)(extending.models.TupleModel)
extending.typeof_impl.register(Arcs)(
    lambda g, context: _ArcsType([extending.typeof_impl(one, context) for one in g], Arcs)
)


class _Handle(types.Type):
    pass


extending.register_model(_Handle)(extending.models.IntegerModel)
_Handle.bitwidth = 64
_NODE, _CELL = _Handle("node"), _Handle("cell")


class _GridType(types.Type):
    def __init__(self, member: _Handle, dimensions: int) -> None:
        self.member, self.dimensions = member, dimensions
        super().__init__(f"grid of {member}s in {dimensions} dimensions")


@extending.register_model(_GridType)
class _GridModel(extending.models.StructModel):
    def __init__(self, manager: Any, kind: _GridType) -> None:
        shape = types.UniTuple(types.int64, kind.dimensions)
        super().__init__(manager, kind, [("first", kind.member), ("shape", shape)])


extending.make_attribute_wrapper(_GridType, "first", "first")
extending.make_attribute_wrapper(_GridType, "shape", "shape")


def _as_whole_numbers(context: Any, builder: Any, kind: Any, values: Any) -> Any:
    members = [context.cast(builder, builder.extract_value(values, k), one, types.int64) for k, one in enumerate(kind)]
    return context.make_tuple(builder, types.UniTuple(types.int64, len(kind)), members)


@extending.intrinsic
def _whole(typing: Any, values: Any) -> Any:
    """A tuple of whole numbers of any types, as one of int64, over which numba can loop."""
    if isinstance(values, types.BaseTuple) and all(isinstance(one, types.Integer | types.Boolean) for one in values):
        result = types.UniTuple(types.int64, len(values))
        return result(values), lambda context, builder, _, given: _as_whole_numbers(context, builder, values, given[0])
    return None


@extending.intrinsic
def _new_grid(typing: Any, first: Any, shape: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, given: Any) -> Any:
        return context.make_tuple(builder, types.Tuple([first, shape]), given)

    return _GridType(first, len(shape))(first, shape), generate


@extending.intrinsic
def _plus(typing: Any, handle: Any, steps: Any) -> Any:
    return handle(handle, types.int64), lambda context, builder, _, given: builder.add(*given)


def _conversion(source: Any, target: Any) -> Any:
    """Between a handle and its number, which have the same bits."""
    return extending.intrinsic(lambda typing, value: (target(source), lambda context, builder, _, given: given[0]))


def _compile_handles(kind: _Handle, from_number: Any, to_number: Any) -> None:
    wrap, unwrap = _conversion(types.int64, kind), _conversion(kind, types.uint64)
    _overload(from_number)(lambda number: lambda number: wrap(number))
    _overload(to_number)(lambda g, handle: (lambda g, handle: unwrap(handle)) if handle == kind else None)


_overload(Grid)(lambda first, shape: lambda first, shape: _new_grid(first, _whole(shape)))
extending.register_jitable(**_OPTIONS)(run_loop)


@_overload(operator.getitem)
def _(grid: Any, index: Any) -> Any:
    def by_tuple(grid: Any, index: Any) -> int:
        flat, whole = 0, _whole(index)
        for axis in range(len(whole)):
            if np.uint64(whole[axis]) >= np.uint64(grid.shape[axis]):
                raise IndexError("an index is outside its grid")
            flat = flat * grid.shape[axis] + whole[axis]
        return _plus(grid.first, flat)

    if not isinstance(grid, _GridType):
        return None
    if not isinstance(index, types.BaseTuple):
        return lambda grid, index: grid[(index,)]
    return by_tuple if len(index) == grid.dimensions else None


@_overload(name_code, prefer_literal=True)
def _(name: Any) -> Any:
    if not isinstance(name, types.StringLiteral):
        return None
    code = name_code(name.literal_value)
    return lambda name: code


@_overload(_cell_count)
def _(shape: Any) -> Any:
    def count(shape: Any) -> int:
        product = 1.0  # which cannot wrap round
        for size in _whole(shape):
            if size < 0:
                return -1
            product *= size
        return int(min(product, 2.0**62))

    return count


@_overload(arguments_of)
def _(columns: Any, index: Any) -> Any:
    def of_array(columns: Any, index: Any) -> Any:
        firsts, stops, values = columns[0]
        return (values[firsts[index] : stops[index]],) + arguments_of(columns[1:], index)  # noqa: RUF005

    def of_number(columns: Any, index: Any) -> Any:
        return (columns[0][index],) + arguments_of(columns[1:], index)  # noqa: RUF005

    if not len(columns):
        return lambda columns, index: ()
    return of_array if isinstance(columns[0], types.BaseTuple) else of_number


def _compile_for_cells(function: Callable[..., Any], without_cells: Callable[..., Any]) -> None:
    """numba cannot loop over an empty tuple."""
    _overload(function)(functools.wraps(function)(lambda *given: function if len(given[-1]) else without_cells))


def _compile_method(method: Callable[..., Any]) -> None:
    @extending.overload_method(_ArcsType, method.__name__, jit_options=_OPTIONS, prefer_literal=method is Arcs.kind)
    @functools.wraps(method)
    def _(g: Any, *others: Any) -> Any:
        return method


_compile_handles(_NODE, _as_node, _node)
_compile_handles(_CELL, _as_cell, _cell)
_compile_for_cells(_score_of, lambda g, cells: 0.0)
_compile_for_cells(_write_cells, lambda g, buffer, at, cells: None)
for _method in (Arcs.nodes, Arcs.kind, Arcs.cost, Arcs.start, Arcs.arc, Arcs.join):
    _compile_method(_method)
