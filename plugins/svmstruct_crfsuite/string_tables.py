"""The hash tables in which a CRFsuite model keeps its labels and attributes."""

from __future__ import annotations

import struct
from collections.abc import Sequence

import numpy as np

from svmstruct.blocks import Array, offsets

_TABLES, _BYTE_ORDER = 256, 0x62445371
# A name, the size, flags, the byte order, the number of names, and where their places are listed.
_HEADER = struct.Struct("<4s5I")
_HEADER_BYTES = _HEADER.size + 8 * _TABLES
_MIXING, _FINISHING = (4, 6, 8, 16, 19, 4), (14, 11, 25, 16, 4, 14, 24)


def string_table(names: Sequence[bytes]) -> bytes:
    """A header; each name after its number and size; 256 tables of (hash, place); and each number's place."""
    keys = [name + b"\0" for name in names]
    records = [struct.pack("<II", number, len(key)) + key for number, key in enumerate(keys)]
    *places, end = (_HEADER_BYTES + offsets(list(map(len, records)))).tolist()
    hashes = _hashes(keys)
    sizes = (2 * np.bincount(hashes % _TABLES, minlength=_TABLES)).tolist()
    firsts = offsets(sizes).tolist()
    buckets = [(0, 0)] * firsts[-1]
    for hashed, place in zip(hashes.tolist(), places, strict=True):
        slot, table = divmod(hashed, _TABLES)
        while buckets[firsts[table] + slot % sizes[table]][1]:
            slot += 1
        buckets[firsts[table] + slot % sizes[table]] = hashed, place
    tables = [(end + 8 * first if size else 0, size) for first, size in zip(firsts, sizes, strict=False)]
    by_number = end + 8 * len(buckets)
    header = _HEADER.pack(b"CQDB", by_number + 4 * len(keys), 0, _BYTE_ORDER, len(keys), by_number if keys else 0)
    return b"".join([header, _words(tables), *records, _words(buckets), _words(places)])


def names_in(table: bytes, count: int) -> list[bytes]:
    """The inverse of `string_table`, for so many names. A damaged table raises ValueError or struct.error."""
    kind, _, _, byte_order, listed, by_number = _HEADER.unpack_from(table)
    if (kind, byte_order, listed) != (b"CQDB", _BYTE_ORDER, count):
        raise ValueError("this is not the table of these names")
    names = []
    for number, place in enumerate(struct.unpack_from(f"<{count}I", table, by_number)):
        name = table[place + 8 : table.index(b"\0", place + 8)]
        if struct.unpack_from("<II", table, place) != (number, len(name) + 1):
            raise ValueError("a name has the wrong number or size")
        names.append(name)
    return names


def _words(numbers: object) -> bytes:
    return np.array(numbers, "<u4").tobytes()


def _hashes(keys: Sequence[bytes]) -> Array:
    """Jenkins's lookup3 with the seed 0, at once for all keys that have the same number of 12-byte blocks."""
    lengths, hashes = np.array(list(map(len, keys)), np.uint32), np.empty(len(keys), np.uint32)
    block_counts = (lengths + 11) // 12
    for count in np.unique(block_counts).tolist():
        own = np.flatnonzero(block_counts == count)
        padded = b"".join(keys[number].ljust(12 * count, b"\0") for number in own.tolist())
        blocks = np.frombuffer(padded, "<u4").reshape(len(own), count, 3).transpose(1, 2, 0)
        state = np.tile(lengths[own] + np.uint32(0xDEADBEEF), (3, 1))
        for block in blocks[:-1]:
            state += block
            for step, bits in enumerate(_MIXING):
                changed, grown, other = (state[(step + place) % 3] for place in range(3))
                changed[:] = (changed - other) ^ _rotated(other, bits)
                other += grown
        state += blocks[-1]
        for step, bits in enumerate(_FINISHING):
            changed, other = state[(step + 2) % 3], state[(step + 1) % 3]
            changed[:] = (changed ^ other) - _rotated(other, bits)
        hashes[own] = state[2]
    return hashes


def _rotated(words: Array, bits: int) -> Array:
    return (words << np.uint32(bits)) | (words >> np.uint32(32 - bits))
