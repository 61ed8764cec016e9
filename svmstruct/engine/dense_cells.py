"""The dense features of one example's cells: scoring them, and adding them to w."""

from typing import TYPE_CHECKING, Any

import numpy as np

from svmstruct.base.arrays import Array
from svmstruct.compiled.decorators import borrowing_kernel, inlined_kernel, unsigned
from svmstruct.compiled.support import SUPPORT
from svmstruct.features.cells import PartStore
from svmstruct.features.dense import count_four_rows, score_four_rows

# Up to here, all labels of a part cost about as much as its few cells one by one.
_FEW_LABELS = 32


@borrowing_kernel
def multiply_dense(parts: PartStore, example: int, w: Array, marks: Array, numbers: Array, adds: np.bool_) -> None:
    """Work on the cells whose `marks` are not 0. Those and `numbers` are [cell].

    If it `adds`, w gains each cell's features times its number, which must be 0 for the other cells. Otherwise each
    number gains its cell's score, and those of the other cells may change.
    """
    begin = 0
    for number in range(len(parts.kinds)):
        kind, first = parts.kinds[number], parts.starts[number, example]
        count, features = parts.starts[number, example + 1] - first, kind["dense_features"]
        end = begin + count * kind["labels"]
        if count and features:
            own_marks, own = marks[begin:end].reshape(count, -1), numbers[begin:end].reshape(count, -1)
            start, offset = kind["first_dense"] + first * features, kind["dense_offset"]
            stop = start + count * features
            if kind["is_double"]:
                _multiply_kind(w, offset, parts.doubles[start:stop].reshape(count, -1), own_marks, own, adds)
            else:
                _multiply_kind(w, offset, parts.singles[start:stop].reshape(count, -1), own_marks, own, adds)
        begin = end


if TYPE_CHECKING or not SUPPORT.fast_code:

    def dense_address(parts: PartStore) -> int:
        return 0

    @inlined_kernel
    def multiply_dense_at(address: int, arguments: Any) -> None:
        multiply_dense(*arguments)

else:
    from svmstruct.compiled.late import address_of, call_at

    multiply_dense_at = call_at

    def dense_address(parts: PartStore) -> int:
        """For `multiply_dense_at(address, arguments)`, by which data without dense features need not compile it."""
        has_dense, numbers = len(parts.singles) + len(parts.doubles) > 0, np.empty(0)
        return address_of(multiply_dense, parts, 0, numbers, numbers, numbers, np.False_) if has_dense else 0


@borrowing_kernel
def _multiply_kind(w: Array, offset: int, dense: Array, marks: Array, numbers: Array, adds: np.bool_) -> None:
    """`dense` is [part, feature], and `marks` and `numbers` are [part, label]."""
    if marks.shape[1] > _FEW_LABELS:
        _multiply_singly(w, offset, dense, marks, numbers, adds)
        return
    a = _next_marked(marks, -1)
    while a >= 0:
        b = max(_next_marked(marks, a), a)
        c = max(_next_marked(marks, b), b)
        d = max(_next_marked(marks, c), c)
        if adds:
            count_four_rows(w, offset, dense, (a, b, c, d), numbers)
        else:
            score_four_rows(w, offset, dense, (a, b, c, d), numbers)
        a = _next_marked(marks, d)


@borrowing_kernel
def _next_marked(marks: Array, after: int) -> int:
    """The next part with a marked cell, or -1."""
    for part in range(after + 1, len(marks)):
        for label in range(marks.shape[1]):
            if marks[part, label] != 0:
                return part
    return -1


@borrowing_kernel
def _multiply_singly(w: Array, offset: int, dense: Array, marks: Array, numbers: Array, adds: np.bool_) -> None:
    width = marks.shape[1]
    for part in range(len(marks)):
        x = dense[part]
        for label in range(width):
            if marks[part, label] == 0:
                continue
            number = numbers[part, label]
            if adds:
                for f in range(len(x)):
                    w[unsigned(offset + f * width + label)] += number * x[f]
            else:
                for f in range(len(x)):
                    number += w[unsigned(offset + f * width + label)] * x[f]
                numbers[part, label] = number
