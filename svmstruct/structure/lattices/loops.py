"""A user's loop over arcs: compiling it with a query, running it for a block, and naming what is wrong with it."""

from __future__ import annotations

import functools
import re
import threading
import traceback
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from svmstruct.base.arrays import Array, offsets
from svmstruct.base.errors import InputError
from svmstruct.compiled.arcs import EXAMPLE, Arcs, CompileError, Full, arguments_of, run_loop
from svmstruct.compiled.decorators import borrowing_kernel, checked_kernel
from svmstruct.structure.failures import HookFailure
from svmstruct.structure.lattices.queries import DERIVATION, ENTRY, Answers

# For one example; the last three are for a block.
LIMITS = {"nodes": 2**24, "arcs": 2**25, "cells": 2**27, "entries": 2**25, "width": 128}
LIMITS |= {"derivations": 2**25, "uses": 2**28, "draws": 2**28}
_FIRST_ROOM, _GROWTH = dict.fromkeys(LIMITS, 2**12) | {"width": 6}, 4
_TITLES = {"entries": "partial derivations", "uses": "cells in its derivations", "draws": "random choices"}
_TITLES |= {"width": "tails and cells in one arc"}


class Query(NamedTuple):
    """One of `queries`, and what it takes of `Answers`. Only the search for the best can do without all arcs."""

    kernel: Callable[..., None]
    keeps_all: bool = True
    wanted: int = 0
    tallies: Array = np.empty((0, 2))
    floors: Array | None = None
    seed: Any = None
    has_sums: bool = False


class Cells(NamedTuple):
    """The `scores`, `codes` and `places` of `Arcs`. The shared kinds lie last, from `first_shared`."""

    scores: Array
    codes: Array
    places: Array
    first_shared: int


class Lattice:
    """A loop that lists arcs. Calling it with one example's arguments gives the answer of the hook `arcs`."""

    def __init__(self, function: Callable[..., Any]) -> None:
        functools.update_wrapper(self, function)
        self._function, self._loop = function, checked_kernel(function)
        self._drivers: dict[Any, Any] = {}
        self._room = dict(_FIRST_ROOM)
        self._lock = threading.Lock()

    def __reduce__(self) -> tuple[Any, ...]:
        return Lattice, (self._function,)

    def __call__(self, *arguments: Any) -> Call:
        return Call(self, arguments)

    def _driver(self, query: Callable[..., None]) -> Callable[..., None]:
        loop = self._loop

        def search_lattices(g: Arcs, columns: Any, indices: Array, out: Answers) -> None:
            for k in range(len(indices)):
                g.used[EXAMPLE] = k
                goal = run_loop(loop, g, arguments_of(columns, indices[k]))
                out.totals[k] = g.best[goal]
                if out.totals[k] > -np.inf:
                    query(g, goal, out)

        with self._lock:
            if query not in self._drivers:
                self._drivers[query] = borrowing_kernel(search_lattices)
        return self._drivers[query]

    def answer(self, query: Query, cells: Cells, columns: Any, indices: Array) -> Answers:
        """An example without any derivation gets the total −∞. The buffers grow until they suffice, and stay so."""
        while True:
            room = dict(self._room)
            g, out = _arcs(cells, query.keeps_all, room), _answers(query, cells, len(indices), room)
            try:
                self._driver(query.kernel)(g, columns, indices, out)
            except Full as full:
                name = full.args[0]
                if room[name] == LIMITS[name]:
                    self._room = dict(_FIRST_ROOM)
                    cause = f"the lattice needs more than the limit of {LIMITS[name]:,} {_TITLES.get(name, name)}"
                    raise InputError(f"example {indices[g.used[EXAMPLE]] + 1}: {cause}") from None
                self._room[name] = max(self._room[name], min(room[name] * _GROWTH, LIMITS[name]))
            except MemoryError:
                raise
            except Exception as error:
                index = int(indices[g.used[EXAMPLE]])
                failure = self._fault(g, arguments_of(columns, index), error)
                failure.example = index
                raise failure from None
            else:
                return out

    def _fault(self, g: Arcs, arguments: Any, met: Exception) -> HookFailure:
        """Compiled code knows no lines, so the loop runs again as plain Python."""
        code = self._function.__code__
        line, cause = code.co_firstlineno, re.sub(r"\x1b\[[\d;]*m", "", str(met))
        if isinstance(met, CompileError):
            cause = (
                f"numba cannot compile the loop, which may use only numbers and the arrays that it is given: {cause}"
            )
        try:
            run_loop(self._function, g, arguments)
        except Full:
            pass
        except Exception as error:
            own = [frame for frame in traceback.extract_tb(error.__traceback__) if frame.filename == code.co_filename]
            cause = str(error) or type(error).__name__
            if own:
                line = own[-1].lineno or line
            else:
                cause = f"its arguments or its goal: {cause}"
        return HookFailure(f"{Path(code.co_filename).name}:{line}: in the lattice {code.co_name}, {cause}", "arcs")


def lattice(function: Callable[..., Any]) -> Lattice:
    """The decorator for `function(g, *arguments)`, which lists a dynamic programme's arcs and returns its goal."""
    return Lattice(function)


class Call(NamedTuple):
    lattice: Lattice
    arguments: tuple[Any, ...]


def packed_calls(calls: Sequence[Any]) -> tuple[Lattice, Any]:
    """The lattice of some answers of `arcs`, and the columns of their arguments for `arguments_of`."""
    first = calls[0]
    for call in calls:
        if not isinstance(call, Call) or call.lattice is not first.lattice or len(call[1]) != len(first[1]):
            problem = f"must call one and the same @svmstruct.lattice for all examples, but gave {call!r:.60}"
            raise HookFailure(f"the hook arcs {problem}", "arcs")
    return first.lattice, tuple(map(_column, zip(*(call.arguments for call in calls), strict=True)))


def _column(values: Sequence[Any]) -> Any:
    """An array that several examples share is kept once."""
    try:
        if not np.ndim(values[0]):
            return _as_numbers(np.array(values).reshape(len(values)))
        arrays = {id(value): np.asarray(value) for value in values}
        numbers = {key: number for number, key in enumerate(arrays)}
        which, starts = np.array([numbers[id(value)] for value in values]), offsets(list(map(len, arrays.values())))
        filled = [array for array in arrays.values() if len(array)] or [np.asarray(values[0], np.int64)]
        return starts[which], starts[which + 1], _as_numbers(np.concatenate(filled))
    except (TypeError, ValueError):
        wanted = "be numbers, or arrays of numbers that differ only in their length"
        raise HookFailure(f"the hook arcs gave the argument {values[0]!r:.40}; they must {wanted}", "arcs") from None


def _as_numbers(array: Array) -> Array:
    if array.dtype.kind not in "biuf":
        raise TypeError
    return np.require(array, np.float64 if array.dtype.kind == "f" else np.int64, ["C", "W"])


def _arcs(cells: Cells, keeps_all: bool, room: dict[str, int]) -> Arcs:
    nodes, arcs = room["nodes"], room["arcs"]
    winners = None if keeps_all else np.empty((nodes, room["width"]), np.uint32)
    of_nodes = np.empty(nodes), np.empty(nodes, np.int32), np.empty(nodes, bool)
    of_arcs = np.empty((arcs, 5), np.int32), np.empty(arcs), np.empty(room["cells"], np.uint32)
    return Arcs(cells.scores, cells.codes, cells.places, winners, np.zeros(4, np.int64), *of_nodes, *of_arcs)


def _answers(query: Query, cells: Cells, examples: int, room: dict[str, int]) -> Answers:
    size, shared = (len(cells.scores), len(cells.scores) - cells.first_shared) if query.has_sums else (0, 0)
    return Answers(
        wanted=query.wanted,
        tallies=query.tallies,
        floors=np.full(examples, -np.inf) if query.floors is None else query.floors,
        draws=np.empty(0) if query.seed is None else np.random.default_rng(query.seed).random(room["draws"]),
        totals=np.empty(examples),
        expected=np.zeros(size),
        first_shared=cells.first_shared,
        shared=np.zeros((examples, shared)),
        derivations=np.empty(room["derivations"], DERIVATION),
        uses=np.empty(room["uses"], np.int64),
        written=np.zeros(3, np.int64),
        of_nodes=np.empty(room["nodes"]),
        shares=np.empty(room["arcs"]),
        entry_ranges=np.empty((room["nodes"], 2), np.int32),
        entries=np.empty(room["entries"], ENTRY),
        stack=np.empty(room["nodes"] + 2, np.int32),
    )
