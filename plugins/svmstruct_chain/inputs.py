"""What `chain` takes as x: one feature vector per token, from a file or from Python."""

from __future__ import annotations

import logging
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple, Protocol

import numpy as np

from svmstruct import InputError, Options
from svmstruct.blocks import Encoder, SparseRows, TextFile, check_types, fit_vectors, load_vectors, read_svmlight
from svmstruct_kernels import load_map, with_kernel

log = logging.getLogger("svmstruct")
MAX_LENGTH = 1_000_000
NO_ROWS = SparseRows.from_lengths([], [])


class Pinned(NamedTuple):
    """An input with some tags fixed: `Pinned(x, {0: "DET"})` can stand wherever x does."""

    x: Any
    tags: Mapping[int, Any]


def unpinned(x: Any) -> Any:
    return x.x if isinstance(x, Pinned) else x


def pin(x: Any, y: Sequence[Any] | None) -> tuple[Pinned, None]:
    """For `--pin`: an example whose tags, other than _ and ?, are fixed instead of being the answer."""
    return Pinned(x, {position: tag for position, tag in enumerate(y or ()) if tag not in ("_", "?")}), None


class Observed(NamedTuple):
    """The tokens of some sequences, end to end: their features, those on their transitions, and their allowed tags."""

    features: SparseRows
    edges: SparseRows = NO_ROWS
    choices: SparseRows = NO_ROWS


class Observer(Protocol):
    """Turns inputs into `Observed`. Plugins on top of `chain` bring their own."""

    @property
    def sizes(self) -> tuple[int, int]:
        """How many features there are for tags, and for pairs of tags."""

    def tokens(self, x: Any) -> Any:
        """An input in the form that `observe` takes, whose length is its number of tokens."""

    def observe(self, xs: Sequence[Any]) -> Observed: ...

    def name(self, feature: int, on_edge: bool) -> str: ...

    def save(self) -> dict[str, Any]: ...


class Vectors:
    """Tokens that are vectors already. With `on_edges`, each feature also meets the pair of tags that ends at it."""

    def __init__(self, encoder: Encoder, on_edges: bool) -> None:
        self.encoder, self.on_edges = encoder, on_edges

    @classmethod
    def fit(cls, xs: Sequence[Any], options: Options) -> tuple[Vectors, Observed]:
        (encoder, rows), on_edges = with_kernel(*fit_vectors(xs), options), bool(options.get("edge_features"))
        return cls(encoder, on_edges), Observed(rows, rows if on_edges else NO_ROWS)

    @classmethod
    def load(cls, saved: Mapping[str, Any], options: Options) -> Vectors:
        check_types(saved, on_edges=bool)
        return cls(load_map(saved["encoder"], load_vectors, options), saved["on_edges"])

    @property
    def sizes(self) -> tuple[int, int]:
        return self.encoder.size, self.encoder.size if self.on_edges else 0

    def tokens(self, x: Any) -> Any:
        return x

    def observe(self, xs: Sequence[Any]) -> Observed:
        rows = self.encoder.encode(xs)
        return Observed(rows, rows if self.on_edges else NO_ROWS)

    def name(self, feature: int, on_edge: bool) -> str:
        return self.encoder.name(feature)

    def save(self) -> dict[str, Any]:
        return {"kind": "vectors", "encoder": self.encoder.save(), "on_edges": self.on_edges}


def length_of(x: Any) -> int:
    try:
        length = x.shape[0] if hasattr(x, "shape") else len(x)
    except (TypeError, IndexError):
        raise InputError(f"x must be a sequence of tokens, not {x!r:.60}") from None
    if length > MAX_LENGTH:
        raise InputError(f"a sequence of {length:,} tokens is above the limit of {MAX_LENGTH:,}")
    return int(length)


def read_sequences(path: str, tags: Sequence[Any] | None) -> Iterator[tuple[SparseRows, tuple[str, ...] | None]]:
    """Neighbouring lines with the same qid form a sequence. `tags` are the model's, or None in training."""
    file, count, length = TextFile(path), 0, 0
    finished: set[int] = set()
    for qid, lines, labels, rows in _groups(file, tags or ()):
        count, length = count + 1, len(labels)
        if None in labels and (tags is None or any(labels)):
            raise file.error("the token has no tag", int(lines[labels.index(None)]))
        if qid < 0 and count > 1:
            raise file.error("the line has no qid, but earlier lines have one", int(lines[0]))
        if tags is None and qid in finished:
            log.warning("%s:%d: qid %d comes back after other lines, and starts a new sequence", path, lines[0], qid)
            tags = ()  # once is enough
        elif tags is None:
            finished.add(qid)
        yield rows, None if labels[0] is None else tuple(labels)
    if count == 1 and (length > 200 or (length > 1 and qid < 0)):
        log.warning("%s reads as one sequence of %s tokens; give each sequence its own qid:N", path, f"{length:,}")


def _groups(file: TextFile, tags: Sequence[Any]) -> Iterator[tuple[int, list[int], list[Any], SparseRows]]:
    qid, lines, labels, parts = -1, list[int](), list[Any](), list[SparseRows]()
    for block in read_svmlight(file, tags):
        cuts = [0, *(np.flatnonzero(np.diff(block.qids)) + 1).tolist(), len(block.qids)]
        numbers = block.line_numbers.tolist()
        for first, stop, found in zip(cuts, cuts[1:], block.qids[cuts[:-1]].tolist(), strict=False):
            if parts and found != qid:
                if qid < 0:
                    raise file.error("the line has no qid, but later lines have one", lines[0])
                yield qid, lines, labels, SparseRows.concatenate(parts)
                lines, labels, parts = [], [], []
            qid = found
            lines += numbers[first:stop]
            labels += block.labels[first:stop]
            parts.append(block.rows.slice(first, stop))
            if len(lines) > MAX_LENGTH:
                raise file.error(f"the sequence is longer than the limit of {MAX_LENGTH:,} tokens", lines[0])
    if parts:
        yield qid, lines, labels, SparseRows.concatenate(parts)
