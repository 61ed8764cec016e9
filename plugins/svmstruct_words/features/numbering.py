"""Numbering features so that their order says nothing of the order in which training met them.

A feature is a *key*: a row with the number of its template, and then a value for each of the template's parts.
"""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from svmstruct.blocks import Array, FeatureIndex, TupleIndex

_LARGEST_CODE = 2**62


class Keys(NamedTuple):
    """`counts` says how often each key occurs. `is_text` [template, part] marks the values that number a text,
    unless they are negative."""

    keys: Array
    counts: Array
    is_text: Array

    def text_cells(self) -> Array:
        is_text = np.pad(self.is_text, ((0, 0), (1, 0)))
        return is_text[self.keys[:, 0]] & (self.keys >= 0)


class Renumbered(NamedTuple):
    """The keys that are kept, and for each old number the new one, or -1. A last entry lets -1 stay -1."""

    keys: Array
    numbers: Array


def united(parts: Iterable[tuple[Sequence[str], Sequence[Keys]]]) -> tuple[list[str], list[Keys]]:
    """The texts and the tables of keys of several parts of the data, as those of the whole."""
    texts = FeatureIndex()
    tables: list[Keys] = []
    indexes: list[TupleIndex] = []
    for own_texts, own_tables in parts:
        if not tables:
            tables = [Keys(own.keys[:0], own.counts[:0], own.is_text) for own in own_tables]
            indexes = [TupleIndex(table.keys) for table in tables]
        text_numbers = np.fromiter(map(texts.add, own_texts), np.int32)
        for place, (own, index) in enumerate(zip(own_tables, indexes, strict=True)):
            cells = own.text_cells()
            own.keys[cells] = text_numbers[own.keys[cells]]
            numbers = index.add(own.keys)
            counts = np.pad(tables[place].counts, (0, len(index) - len(tables[place].counts)))
            counts[numbers] += own.counts
            tables[place] = Keys(index.keys, counts, own.is_text)
    return texts.names, tables


def renumbered(
    texts: Sequence[str], tables: Sequence[Keys], min_count: int = 1, keeps_order: bool = False
) -> tuple[list[str], list[Renumbered]]:
    """The texts in use, sorted, and each table's keys that occur `min_count` times, the commonest first.

    `keeps_order` leaves the keys in the order that they have, for a run that began so.
    """
    kept = [np.flatnonzero(table.counts >= min_count) for table in tables]
    common = [Keys(table.keys[own], table.counts[own], table.is_text) for table, own in zip(tables, kept, strict=True)]
    cells = [table.text_cells() for table in common]
    is_used = np.zeros(len(texts), bool)
    for table, own_cells in zip(common, cells, strict=True):
        is_used[table.keys[own_cells]] = True
    used = sorted(np.flatnonzero(is_used).tolist(), key=texts.__getitem__)
    text_numbers = np.zeros(len(texts), np.int32)
    text_numbers[used] = np.arange(len(used))

    results = []
    for whole, table, own_cells, own in zip(tables, common, cells, kept, strict=True):
        table.keys[own_cells] = text_numbers[table.keys[own_cells]]
        order = np.arange(len(own)) if keeps_order else _commonest_first(table, own_cells)
        numbers = np.full(len(whole.keys) + 1, -1, np.int32)
        numbers[own[order]] = np.arange(len(own))
        results.append(Renumbered(table.keys[order], numbers))
    return [texts[number] for number in used], results


def _rarest_texts(table: Keys, text_cells: Array) -> Array:
    """Of each key, or 0 if it has none."""
    texts = np.where(text_cells, table.keys, 0)
    counts = np.bincount(texts.ravel(), (text_cells * table.counts[:, None]).ravel(), minlength=1)
    rarest = np.where(text_cells, counts[texts], np.inf).argmin(axis=1)
    return texts[np.arange(len(texts)), rarest]


def _commonest_first(table: Keys, text_cells: Array) -> Array:
    """Ties go by the rarest text, so that the features around a rare word share the cache, and then by the key.

    The columns become the digits of one number, which sorts far quicker than rows do.
    """
    codes = np.zeros(len(table.keys), np.int64)
    for column in (-table.counts, _rarest_texts(table, text_cells), *table.keys.T):
        digits = column.astype(np.int64) - column.min(initial=0)
        base = int(digits.max(initial=0)) + 1
        if (int(codes.max(initial=0)) + 1) * base > _LARGEST_CODE:
            _, codes = np.unique(codes, return_inverse=True)
        codes = codes * base + digits
    return np.argsort(codes)
