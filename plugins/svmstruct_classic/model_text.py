"""The originals' model files, as text: a header that goes by position, and then vectors."""

from __future__ import annotations

import logging
import math
import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from svmstruct import InputError
from svmstruct.blocks import Array, TextFile, atomic_write

log = logging.getLogger("svmstruct")
MULTICLASS, HMM, RANK = "SVM-multiclass Version V2.20", "SVM-HMM Version V3.10", "SVM-light Version V6.20"
MAX_FEATURE, _ORIGINALS_MAX_FEATURE = 2**32 - 1, 99_999_999
MAX_CLASSES = {MULTICLASS: 1_000_000, HMM: 10_000}
_MAX_INDEX = 2**53
_KERNEL = ["kernel", "degree", "gamma", "scale", "shift", "custom"]
_FIELDS = {
    MULTICLASS: ["classes", "features", "loss", *_KERNEL, "bound", "constraints", "vectors", "threshold"],
    HMM: [*_KERNEL, "bound", "features", "classes", "transitions", "emissions", "loss", "vectors", "threshold"],
    RANK: [*_KERNEL, "bound", "constraints", "vectors", "threshold"],
}
_REMARKS = {
    "classes": "number of classes",
    "features": "number of base features",
    "loss": "loss function",
    "kernel": "kernel type",
    "degree": "kernel parameter -d",
    "gamma": "kernel parameter -g",
    "scale": "kernel parameter -s",
    "shift": "kernel parameter -r",
    "custom": "kernel parameter -u",
    "bound": "highest feature index",
    "constraints": "size of the final working set",
    "transitions": "order of transitions",
    "emissions": "order of emissions",
    "vectors": "number of vector lines plus 1",
    "threshold": "threshold",
}


@dataclass
class Header:
    program: str
    classes: int = 2
    features: int = 0
    loss: int = 0
    kernel: int = 0
    degree: int = 3
    gamma: float = 1.0
    scale: float = 1.0
    shift: float = 1.0
    custom: str = "empty"
    bound: int = 1
    constraints: int = 0
    transitions: int = 0
    emissions: int = 0
    vectors: int = 2
    threshold: float = 0.0

    def run_code(self, tags: Any) -> Any:
        """The number of a run of tags, each from 1, oldest first."""
        code = 0
        for tag in tags:
            code = code * self.classes + tag
        return code

    @property
    def last_run(self) -> int:
        return int(self.run_code([self.classes] * (self.transitions + 1)))

    @property
    def size(self) -> int:
        if self.program != HMM:
            return self.classes * self.features
        return self.last_run + 1 + self.features * (self.run_code([self.classes] * (self.emissions + 1)) + 1)


class Vector(NamedTuple):
    """One term of w. Under a kernel, `qid` is its class."""

    coefficient: float
    qid: int
    indices: Array
    values: Array


def is_classic(path: str) -> bool:
    try:
        return "".join(TextFile(path).head(1)).lstrip().startswith("SVM-")
    except InputError:  # not text at all, or a model whose damage the reader should report
        with open(path, "rb") as file:
            return file.read(20).removeprefix(b"\xef\xbb\xbf").startswith(b"SVM-")


def read(path: str) -> tuple[Header, list[Vector]]:
    file = TextFile(path, longest_line=2**31)
    lines = file.lines()
    header = _read_header(file, lines)
    vectors, number = [], len(_FIELDS[header.program]) + 1
    for number, line in lines:
        if line.strip():
            try:
                vectors.append(_vector(line, header))
            except ValueError as error:
                raise file.error(str(error), number) from None
    if len(vectors) != header.vectors - 1:
        raise file.error(f"the header announces {header.vectors - 1} vectors, and there are {len(vectors)}", number)
    return header, vectors


def _read_header(file: TextFile, lines: Iterator[tuple[int, str]]) -> Header:
    program = next(lines, (1, ""))[1].strip()
    if program not in _FIELDS:
        raise file.error(f"expected {MULTICLASS!r}, {HMM!r} or {RANK!r}, found {program[:40]!r}", 1)
    header = Header(program)
    ranges = {
        "classes": (2, MAX_CLASSES.get(program, 2)),
        "features": (0, MAX_FEATURE),
        "loss": (0, 1),
        "threshold": (0, 0),
    }
    ranges |= {"kernel": (0, 0 if program == HMM else 3), "transitions": (0, 3), "emissions": (0, 1)}
    ranges |= {"bound": (0, _MAX_INDEX), "vectors": (1, 2**31)}
    for number, name in enumerate(_FIELDS[program], 2):
        text, remark, _ = next(lines, (0, ""))[1].partition("#")
        if not remark:
            raise file.error(f"the file is cut off or damaged: expected the {_REMARKS[name]} and a # remark", number)
        low, high = ranges.get(name, (-1e300, 1e300))
        try:
            value = type(getattr(header, name))(text.strip())
        except ValueError:
            value = math.nan
        if name != "custom" and not low <= value <= high:
            wanted = f"from {low:,} to {high:,}" if name in ranges else "a number"
            raise file.error(f"the {_REMARKS[name]} must be {wanted}, not {text.strip()[:30]!r}", number)
        setattr(header, name, value)
    if program == RANK:  # one score, which is as one class
        header.classes, header.features = 1, min(max(header.bound - 1, 0), MAX_FEATURE)
    is_absurd = header.features > _ORIGINALS_MAX_FEATURE and header.size > header.bound
    if is_absurd or header.emissions > header.transitions or header.size > _MAX_INDEX:
        raise file.error("the orders and sizes in the header do not describe a possible model", 12)
    return header


def _vector(line: str, header: Header) -> Vector:
    body, remark, _ = line.partition("#")
    start = re.match(r"\s*(\S+)(?:\s+qid:(\d{1,9})\b)?", body)
    if not remark or not start:
        raise ValueError("the file is cut off or damaged: a vector must end with #")
    entries = body[start.end() :]
    numbers = np.array(entries.replace(":", " ").split(), np.float64)
    coefficient, qid = float(start[1]), 1 if header.program == RANK else int(start[2] or 0)
    if len(numbers) != 2 * entries.count(":") or not np.isfinite(numbers).all() or not math.isfinite(coefficient):
        raise ValueError("expected index:value pairs of finite numbers")
    indices, values = numbers[0::2], numbers[1::2]
    if ((indices < 1) | (indices > header.bound) | (indices % 1 != 0)).any():
        raise ValueError(f"an index is not from 1 to the header's highest, {header.bound:,}")
    kept = indices <= header.size  # beyond it are the training slacks of -p 2
    if header.kernel and (
        not 1 <= qid <= header.classes or ((indices[kept] - 1) // max(header.features, 1) != qid - 1).any()
    ):
        raise ValueError("the vector's qid is not the class of its indices")
    return Vector(coefficient, qid, indices[kept].astype(np.int64), values[kept])


def write(path: str, header: Header, vectors: list[Vector]) -> None:
    if header.size > _MAX_INDEX:
        raise InputError(f"the originals' format cannot number {header.size:,} weights; use `svmstruct learn`", path)
    if header.features > _ORIGINALS_MAX_FEATURE:
        log.warning("%s: the original programs take no feature number above %s", path, f"{_ORIGINALS_MAX_FEATURE:,}")
    header.vectors = len(vectors) + 1
    with atomic_write(path) as file:
        file.write(f"{header.program}\n".encode())
        for name in _FIELDS[header.program]:
            value = getattr(header, name)
            text = value if name == "custom" else f"{value:.8g} " if isinstance(value, float) else f"{value} "
            file.write(f"{text}# {_REMARKS[name]}\n".encode())
        for coefficient, qid, indices, values in vectors:
            order = np.argsort(indices, kind="stable")
            entries = "".join(
                map("%d:%.8g ".__mod__, zip(indices[order].tolist(), values[order].tolist(), strict=True))
            )
            file.write(f"{coefficient:.32g} {f'qid:{qid} ' * (header.program == MULTICLASS)}{entries}#\n".encode())
