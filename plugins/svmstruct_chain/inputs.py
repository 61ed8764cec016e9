"""What `chain` takes as x: one feature vector per token, from a file or from Python."""

from __future__ import annotations

import itertools
import logging
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple, Protocol

import numpy as np

from svmstruct import InputError, Options
from svmstruct.blocks import (
    Array,
    Encoder,
    MixedRows,
    NamedFeatures,
    SparseRows,
    TextFile,
    check_types,
    evened_squared_lengths,
    fit_vectors,
    load_vectors,
    read_svmlight,
    svmlight_features,
    with_scaling,
)
from svmstruct_kernels import KernelMap, load_map, with_kernel

log = logging.getLogger("svmstruct")
MAX_LENGTH = 1_000_000
SUSPICIOUS_LENGTH = 200
_SAMPLED_TOKENS, _SAMPLED_DENSE_VALUES = 5000, 500_000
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

    def observe(self, xs: Sequence[Any]) -> Observed:
        """The rows of the tokens of all these inputs."""

    def name(self, feature: int, on_edge: bool) -> str:
        """What `svmstruct inspect` calls this feature."""

    def save(self) -> dict[str, Any]:
        """Plain data, from which `Chain.load_observer` rebuilds the observer."""


class Vectors:
    """Tokens that are vectors already. With `on_edges`, each feature also meets the pair of tags that ends at it."""

    def __init__(self, encoder: Encoder, on_edges: bool) -> None:
        self.encoder, self.on_edges = encoder, on_edges

    @classmethod
    def fit(cls, xs: Sequence[Any], options: Options) -> tuple[Vectors, Observed]:
        encoder, rows = fit_vectors(xs)
        encoder, rows = with_scaling(encoder, rows, options, xs=xs)
        encoder, rows = with_kernel(encoder, rows, options)
        on_edges = bool(options.get("edge_features"))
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

    def with_only(self, of_tags: Array, of_pairs: Array) -> Vectors:
        """A copy that need not know the features outside these masks. All keep their numbers."""
        if type(self) is not Vectors or type(self.encoder) is not NamedFeatures:
            return self
        return Vectors(self.encoder.with_only(of_tags | of_pairs if self.on_edges else of_tags), self.on_edges)

    def save(self) -> dict[str, Any]:
        return {"kind": "vectors", "encoder": self.encoder.save(), "on_edges": self.on_edges}


def typical_squared_length(observer: Observer, tokens: SparseRows) -> float:
    """‖x‖² of a training token, which neither an offset nor one large feature may decide."""
    encoder = getattr(observer, "encoder", None)
    if isinstance(encoder, KernelMap):
        return encoder.typical_squared_length
    most = _SAMPLED_TOKENS
    if isinstance(tokens, MixedRows):
        most = min(most, _SAMPLED_DENSE_VALUES // tokens.dense.shape[1] + 1)
    elif (tokens.values == 1).all():  # indicators, whose values may also be left out
        return len(tokens.indices) / len(tokens)
    if len(tokens) > most:
        sample = np.random.default_rng(0).choice(len(tokens), most, replace=False)
        tokens = SparseRows.concatenate([tokens.slice(row, row + 1) for row in sample.tolist()])
    return float(evened_squared_lengths(tokens).mean())


def length_of(x: Any) -> int:
    try:
        length = x.shape[0] if hasattr(x, "shape") else len(x)
    except (TypeError, IndexError):
        raise InputError(f"x must be a sequence of tokens, not {x!r:.60}") from None
    if length > MAX_LENGTH:
        raise InputError(f"a sequence of {length:,} tokens is above the limit of {MAX_LENGTH:,}")
    return int(length)


def read_sequences(
    path: str | TextFile, tags: Sequence[Any] | None
) -> Iterator[tuple[SparseRows, tuple[str, ...] | None]]:
    """Neighbouring lines with the same qid form a sequence. `tags` are the model's, or None in training."""
    file = path if isinstance(path, TextFile) else TextFile(path)
    is_training = tags is None
    count, last = 0, None
    earlier_qids: set[int] = set()
    watches_qids = is_training
    for group in _groups(file, tags or ()):
        count, last = count + 1, group
        if None in group.labels and (is_training or any(group.labels)):
            raise file.error("the token has no tag", group.lines[group.labels.index(None)])
        if group.qid < 0 and count > 1:
            raise file.error("the line has no qid, but earlier lines have one", group.lines[0])
        if watches_qids:
            if group.qid in earlier_qids:
                message = "%s:%d: qid %d comes back after other lines, and starts a new sequence"
                log.warning(message, file.path, group.lines[0], group.qid)
                watches_qids = False  # one warning is enough
            earlier_qids.add(group.qid)
        yield group.rows, None if group.labels[0] is None else tuple(group.labels)
    if count == 1 and last is not None:
        length = len(last.labels)
        if length > SUSPICIOUS_LENGTH or (length > 1 and last.qid < 0):
            log.warning(f"{file.path} reads as one sequence of {length:,} tokens; give each sequence its own qid:N")


def as_qids(x: SparseRows, tags: Sequence[Any], qid: int) -> str:
    """The inverse of reading one sequence."""
    return "".join(f"{tag} qid:{qid}{features}\n" for tag, features in zip(tags, svmlight_features(x), strict=True))


class _Group(NamedTuple):
    """Neighbouring lines with the same `qid`, which is negative if they have none."""

    qid: int
    lines: list[int]
    labels: list[Any]
    rows: SparseRows


def _groups(file: TextFile, tags: Sequence[Any]) -> Iterator[_Group]:
    """The file comes in blocks, and a group may go on from one block into the next."""
    qid = -1
    lines: list[int] = []
    labels: list[Any] = []
    parts: list[SparseRows] = []
    for block in read_svmlight(file, tags):
        cuts = [0, *(np.flatnonzero(np.diff(block.qids)) + 1).tolist(), len(block.qids)]
        numbers = block.line_numbers.tolist()
        for first, stop in itertools.pairwise(cuts):
            next_qid = int(block.qids[first])
            if parts and next_qid != qid:
                if qid < 0:
                    raise file.error("the line has no qid, but later lines have one", lines[0])
                yield _Group(qid, lines, labels, SparseRows.concatenate(parts))
                lines, labels, parts = [], [], []
            qid = next_qid
            lines += numbers[first:stop]
            labels += block.labels[first:stop]
            parts.append(block.rows.slice(first, stop))
            if len(lines) > MAX_LENGTH:
                raise file.error(f"the sequence is longer than the limit of {MAX_LENGTH:,} tokens", lines[0])
    if parts:
        yield _Group(qid, lines, labels, SparseRows.concatenate(parts))
