"""Any output as one line of text, and back: the predictions of a plugin that has no writer of its own."""

from __future__ import annotations

import ast
import contextlib
import dataclasses
import operator
import re
import sys
import unicodedata
from collections.abc import Callable, Iterable, Mapping
from typing import Any

import numpy as np
from simpleeval import EvalWithCompoundTypes, InvalidExpression

_LINE_WIDTH = 10_000  # numpy takes quadratic time on longer lines
_BREAK = re.compile(r"[\r\n]\s*")
_UNWRITABLE = re.compile("[\r\n\0]")
_QUOTED = r"""'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*\""""
_QUOTED_OR_GAP = re.compile(rf"(?P<quoted>{_QUOTED})|(?<![\[\s])\s+(?![\]\s])")
_QUOTED_OR_MODULE = re.compile(rf"(?P<quoted>{_QUOTED})|\b[^\W\d]\w*\.(?=[^\W\d])")
_LITERAL_NODES = (ast.Name, ast.Call, ast.keyword, ast.UnaryOp, ast.BinOp, ast.List, ast.Tuple, ast.Set, ast.Dict)
_SIGNS = {ast.USub: operator.neg, ast.UAdd: operator.pos, ast.Add: operator.add, ast.Sub: operator.sub}
_CONSTANTS = {"nan": np.nan, "inf": np.inf, "True_": np.True_, "False_": np.False_, "object": object, "bool": bool}
_NUMPY_SCALARS = {kind.__name__: kind for kind in np.sctypeDict.values() if issubclass(kind, np.number | np.character)}


def as_line(y: Any) -> str:
    """`str(y)` on one line, with every array in it given whole and to full precision."""
    if isinstance(y, str):
        return repr(str(y)) if _UNWRITABLE.search(y) else str(y)
    if isinstance(y, int | float):
        return str(y)
    if hasattr(y, "toarray"):
        y = y.toarray()
    # numpy's short form does not show other kinds of elements clearly, nor the shape of an empty matrix.
    needs_repr = isinstance(y, np.ndarray) and (y.dtype.kind not in "biufU" or (y.ndim > 1 and not y.size))
    with np.printoptions(threshold=sys.maxsize, linewidth=_LINE_WIDTH, floatmode="unique"):
        return _BREAK.sub(" ", repr(y) if needs_repr else str(y))


class OutputReader:
    """The inverse of `as_line` for the `lines` of one file. It runs no code but the constructors of gold outputs."""

    def __init__(self, golds: Iterable[Any], lines: Iterable[str]) -> None:
        self._golds: dict[str, Any] = {}
        self._makers: dict[str, Callable[..., Any]] = {"array": _array, "list": list, "set": set, "range": range}
        self._makers |= {"frozenset": frozenset, **_NUMPY_SCALARS}
        for y in golds:
            self._golds[_as_read(y)] = y
            self._learn_records(y)
        self._evaluator = EvalWithCompoundTypes(_SIGNS, self._makers, _CONSTANTS)
        self._evaluator.nodes = {kind: self._evaluator.nodes[kind] for kind in _LITERAL_NODES}
        # simpleeval's own handler refuses long strings.
        self._evaluator.nodes[ast.Constant] = operator.attrgetter("value")
        self._has_strings = any(isinstance(y, str) for y in self._golds.values())
        # `[1]` is a list or an array, and only longer outputs show which of them the plugin predicts.
        self._has_arrays = any(_is_short_array(line) and _with_commas(line) != line for line in lines)

    def _learn_records(self, y: Any) -> None:
        """Named tuples and dataclasses are written as calls of their class."""
        if dataclasses.is_dataclass(y):
            self._makers[type(y).__name__] = type(y)
            y = [getattr(y, field.name) for field in dataclasses.fields(y)]
        elif hasattr(y, "_fields"):
            self._makers[type(y).__name__] = type(y)
        if isinstance(y, Mapping):
            y = list(y.items())
        if isinstance(y, list | tuple | set | frozenset):
            for part in y:
                self._learn_records(part)

    def is_gold(self, line: str) -> bool:
        return line in self._golds

    def read(self, line: str, gold: Any, candidates: Iterable[Any]) -> Any:
        """The output that the line stands for; a ValueError if there is no telling."""
        for candidate in [gold, *candidates]:
            if line == _as_read(candidate):
                return candidate
        if line in self._golds:
            return self._golds[line]
        if isinstance(gold, str) or (gold is None and self._has_strings):
            return _string(line)
        try:
            return self._parse(line.strip(), gold)
        except (
            InvalidExpression,
            SyntaxError,
            TypeError,
            LookupError,
            OverflowError,
            RecursionError,
            MemoryError,
        ) as error:
            raise ValueError(line) from error

    def _parse(self, line: str, gold: Any) -> Any:
        is_sparse = hasattr(gold, "toarray")
        expects_array = self._has_arrays or is_sparse or isinstance(gold, np.ndarray)
        if not (expects_array and _is_short_array(line)):
            return self._value(line)
        array = np.array(self._value(_with_commas(line)))
        # The short form leaves out the type, and the digits of a float32 mean another number as a float64.
        if isinstance(gold, np.ndarray) and (array.dtype.kind == gold.dtype.kind == "f" or not array.size):
            return array.astype(gold.dtype)
        return type(gold)(array) if is_sparse else array

    def _value(self, line: str) -> Any:
        bare = _QUOTED_OR_MODULE.sub(lambda match: match["quoted"] or "", line)
        return self._evaluator.eval(bare, ast.parse(bare, mode="eval").body)


def _as_read(y: Any) -> str:
    return unicodedata.normalize("NFC", as_line(y))


def _string(line: str) -> str:
    """A string is written in quotes only if it has a character that a line cannot hold."""
    if re.fullmatch(_QUOTED, line) and re.search(r"\\(n|r|x00)", line):
        with contextlib.suppress(SyntaxError, ValueError):
            return str(ast.literal_eval(line))
    return line


def _is_short_array(line: str) -> bool:
    """Whether the line may be numpy's short form, such as `[[1 0] [0 1]]`."""
    return line.startswith("[") and not re.search(r"[,({]", re.sub(_QUOTED, "", line))


def _with_commas(line: str) -> str:
    return _QUOTED_OR_GAP.sub(lambda match: match["quoted"] or ",", line)


def _array(values: Any, dtype: Any = None, shape: Any = None) -> Any:
    array = np.array(values, dtype)
    return array if shape is None else array.reshape(shape)
