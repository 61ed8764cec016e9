"""The container of models and checkpoints: a zip of `header.json`, `content.json` and numpy arrays."""

from __future__ import annotations

import contextlib
import io
import json
import math
import os
import zipfile
import zlib
from collections.abc import Iterable, Iterator
from typing import IO, Any

import numpy as np

from svmstruct.base.arrays import Array
from svmstruct.base.errors import InputError, PathLike
from svmstruct.io import array_coding, plain_data
from svmstruct.io.files import atomic_write

# The version that is written, to be raised whenever the content changes. Each package's `upgrade` reads earlier ones.
FORMAT_VERSIONS = {"model": 3, "checkpoint": 3}
MAX_UNPACKED = 2**35
MAX_JSON = 2**31
_MAX_EXPANSION = 200
_CHUNK = 2**22
# However well they compress, so many bytes of arrays stay within the limit on unpacking, and take little time.
_MOST_TO_COMPRESS = 2**26 - 2**22
_FEWEST_TO_COMPRESS, _WORTH_COMPRESSING = 256, 0.8
# Compressing takes about a second for every 30 MB that remain.
_LARGEST_COMPRESSED = 2**23
_PLANES = ("numbers", "steps")
_FIRST_ENTRY_BYTES = 26 + len("header.json")
_DAMAGE = (ValueError, TypeError, LookupError, AttributeError, ArithmeticError, EOFError, RuntimeError, zlib.error)


def write_archive(path: PathLike, kind: str, header: dict[str, Any], content: Any, pieces: Iterable[Any] = ()) -> None:
    """Store a JSON `header` and plain `content`. The same input gives the same bytes.

    `pieces` are further contents, which are written and read one at a time.
    """
    with atomic_write(path) as file, zipfile.ZipFile(file, "w") as archive:
        header = {"format": f"svmstruct {kind}", "version": FORMAT_VERSIONS[kind], **header}
        _write(archive, "", header, content, _MOST_TO_COMPRESS if kind == "model" else 0)
        for number, piece in enumerate(pieces):
            _write(archive, f"pieces/{number}/", {}, piece, 0)


def _write(archive: zipfile.ZipFile, folder: str, header: dict[str, Any], content: Any, to_compress: int) -> None:
    """Up to so many bytes of the arrays are compressed."""
    arrays: list[Array] = []
    text = json.dumps(plain_data.encode(content, arrays), separators=(",", ":"))
    described: list[dict[str, Any]] = [{"dtype": array.dtype.str, "shape": array.shape} for array in arrays]
    methods = [zipfile.ZIP_STORED] * len(arrays)
    for number, array in enumerate(arrays):
        if _FEWEST_TO_COMPRESS <= array.nbytes <= to_compress and (coded := _compressible(array)) is not None:
            (arrays[number], coding), methods[number] = coded, zipfile.ZIP_DEFLATED
            described[number] |= coding
            to_compress -= array.nbytes
    archive.writestr(zipfile.ZipInfo(f"{folder}header.json"), json.dumps(header | {"arrays": described}, indent=1))
    archive.writestr(zipfile.ZipInfo(f"{folder}content.json"), text, zipfile.ZIP_DEFLATED, _level(len(text)))
    for number, (array, method) in enumerate(zip(arrays, methods, strict=True)):
        info = zipfile.ZipInfo(f"{folder}arrays/{number}.npy")
        if method == zipfile.ZIP_STORED:
            with archive.open(info, "w", force_zip64=True) as member:
                _write_array(member, array)
        else:
            _write_array(whole := io.BytesIO(), array)
            archive.writestr(info, whole.getvalue(), method, _level(array.nbytes))


def _level(size: int) -> int:
    return 5 if size <= _CHUNK else 1


def _write_array(file: IO[bytes], array: Array) -> None:
    np.lib.format.write_array(file, np.asarray(array, order="C"), version=(1, 0), allow_pickle=False)


def _compressible(array: Array) -> tuple[Array, dict[str, str]] | None:
    """The form of the array that compresses best, with what the header says of it; or None if none is worth it."""
    forms: list[tuple[Array, dict[str, str]]] = [(array, {})]
    if array.dtype.kind in "iu" and array.itemsize > 1 and array.ndim in (1, 2):
        forms = [(array_coding.as_planes(array, planes == "steps"), {"planes": planes}) for planes in _PLANES]
    shares = [array_coding.compressed_share(form) for form, _ in forms]
    is_worth_it = min(shares) < _WORTH_COMPRESSING and min(shares) * array.nbytes < _LARGEST_COMPRESSED
    return forms[int(np.argmin(shares))] if is_worth_it else None


@contextlib.contextmanager
def reading(path: PathLike, kind: str) -> Iterator[None]:
    """Report whatever goes wrong while interpreting stored data as damage to this file."""
    try:
        yield
    except InputError as error:
        if error.path is not None:
            raise
        raise InputError(f"the {kind} is damaged: {error.cause}", path) from None
    except OSError as error:
        raise InputError(error.strerror or f"the {kind} is damaged: {error}", path) from None
    except (zipfile.BadZipFile, *_DAMAGE) as error:
        raise InputError(f"the {kind} is damaged: {type(error).__name__}: {error}", path) from None


@contextlib.contextmanager
def _opened(path: PathLike, kind: str) -> Iterator[tuple[zipfile.ZipFile, dict[str, Any]]]:
    """The archive and its header. Sizes are checked before any memory is taken."""
    with reading(path, kind), open(path, "rb") as file:
        if file.read(2) != b"PK":
            raise InputError(f"this is not an svmstruct {kind}", path)
        with zipfile.ZipFile(file) as archive:
            _check_sizes(archive, path)
            header = json.loads(archive.read("header.json")) if "header.json" in archive.namelist() else {}
            if header.get("format") != f"svmstruct {kind}":
                raise InputError(f"this is not an svmstruct {kind}", path)
            if header["version"] not in range(1, FORMAT_VERSIONS[kind] + 1):
                raise InputError(
                    f"the {kind} has format version {header['version']}, and this release reads up to version "
                    f"{FORMAT_VERSIONS[kind]}; upgrade svmstruct",
                    path,
                )
            yield archive, header


def read_header(path: PathLike, kind: str) -> dict[str, Any]:
    with _opened(path, kind) as (_, header):
        return header


def read_archive(path: PathLike, kind: str) -> tuple[dict[str, Any], Any]:
    """The header and the content."""
    with _opened(path, kind) as (archive, header):
        return header, _read(archive, "", header)


def read_piece(path: PathLike, kind: str, number: int) -> Any:
    with _opened(path, kind) as (archive, _):
        folder = f"pieces/{number}/"
        return _read(archive, folder, json.loads(archive.read(f"{folder}header.json")))


def _read(archive: zipfile.ZipFile, folder: str, header: dict[str, Any]) -> Any:
    arrays = [_read_array(archive, folder, number, described) for number, described in enumerate(header["arrays"])]
    return plain_data.decode(json.loads(archive.read(f"{folder}content.json")), arrays)


def _check_sizes(archive: zipfile.ZipFile, path: PathLike) -> None:
    members = archive.infolist()
    unpacked = sum(member.file_size for member in members)
    limit = min(MAX_UNPACKED, 2**26 + _MAX_EXPANSION * os.path.getsize(path))
    json_sizes = [member.file_size for member in members if member.filename.endswith(".json")]
    if unpacked > limit or max(json_sizes, default=0) > MAX_JSON:
        raise InputError(f"it claims to unpack to {unpacked:,} bytes, above the limit for a file of its size", path)
    if any(member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED) for member in members):
        raise InputError("it uses an unknown compression")


def _read_array(archive: zipfile.ZipFile, folder: str, number: int, described: dict[str, Any]) -> Array:
    info = archive.getinfo(f"{folder}arrays/{number}.npy")
    dtype, shape = np.dtype(described["dtype"]), tuple(described["shape"])
    if "planes" in described:
        as_steps = bool(_PLANES.index(described["planes"]))
        of_planes = {"dtype": "|u1", "shape": (math.prod(shape[1:]), dtype.itemsize, shape[0])}
        if dtype.kind not in "iu":
            raise InputError(f"array {number} does not match the header")
        return array_coding.from_planes(_read_array(archive, folder, number, of_planes), dtype, shape, as_steps)
    with archive.open(info) as member:
        # An .npy file has eight bytes of magic and version, and then the length of the text that gives its layout.
        member.read(8)
        layout_length = int.from_bytes(member.read(2), "little")
        layout = member.read(layout_length).decode("latin-1")
        agrees = f"'descr': '{dtype.str}', 'fortran_order': False, 'shape': {shape}" in layout
        size = math.prod(shape) * dtype.itemsize
        if not agrees or dtype.kind not in plain_data.ARRAY_KINDS or size != info.file_size - member.tell():
            raise InputError(f"array {number} does not match the header")
        array = _fill(member, size).view(dtype).reshape(shape)
    return array.astype(dtype.newbyteorder("="), copy=False)


def _fill(member: IO[bytes], size: int) -> Array:
    buffer = np.empty(size, np.uint8)
    for start in range(0, size, _CHUNK):
        buffer[start : start + _CHUNK] = np.frombuffer(member.read(_CHUNK), np.uint8)
    return buffer


def pack_weights(w: Array, scale: float = 1.0) -> dict[str, Any]:
    """scale · w as one bit per weight, set where it is not zero, and those weights."""
    used = w != 0
    return {"size": len(w), "nonzero": np.packbits(used), "values": w[np.flatnonzero(used)] * scale}


def unpack_weights(packed: dict[str, Any], into: Array | None = None) -> Array:
    """`into` is an array whose memory may be reused."""
    size, bits, values = packed["size"], packed["nonzero"], packed["values"]
    if bits.shape != ((size + 7) // 8,) or values.dtype != np.float64 or not np.isfinite(values).all():
        raise InputError("its weights do not match their stated number, or are not finite")
    used = np.flatnonzero(np.unpackbits(bits, count=size).view(bool))
    if used.shape != values.shape:
        raise InputError("its weights do not match their stated number")
    if into is None:
        w = np.zeros(size)
    else:
        w = into[:size]
        w.fill(0)
    w[used] = values
    return w


def is_archive(path: PathLike) -> bool:
    """Whether this is one of our files, and not any other zip, such as numpy's or a spreadsheet."""
    with contextlib.suppress(OSError, ValueError):
        if os.path.isfile(path):
            with open(path, "rb") as file:
                # Only the first member's name is read, so that a model which was cut off is still known for one.
                return file.read(4) == b"PK\x03\x04" and b"header.json" in file.read(_FIRST_ENTRY_BYTES)
    return False
