"""A chain model as plain tables of weights, for reading and writing other programs' models."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from svmstruct import Model, UsageError
from svmstruct.blocks import Array, Encoder, PairTable
from svmstruct_chain.chains import Chains
from svmstruct_chain.inputs import Vectors
from svmstruct_chain.losses import TagLoss
from svmstruct_chain.tables import Shape, Tables
from svmstruct_chain.tagset import TagSet


class WeightTable(NamedTuple):
    """`keys` is an array with a row of whole numbers for each of the `values`. Values with the same key add up."""

    keys: Array
    values: Array


class ChainWeights(NamedTuple):
    """A chain's weights as `WeightTable`s. `ChainWeights.of(model)` takes a model apart, and `to_model` builds one.

    tags       the tags' names. In a key, a tag is its place in this list, and len(tags) is the boundary, which stands
               before and after each sequence.
    encoder    the `Encoder` that numbers the features from 0, and names them with `encoder.name(feature)`. It is None
               if the tokens are no vectors, but words or CRFsuite's items.
    emissions  a table with the keys (feature, tag).
    edges      a table with the keys (feature, previous tag, tag), or None if transitions have no features.
    runs       a table for each order from 1, whose keys are runs of 2, 3, … tags, oldest first.
    boundary   whether the boundary has weights. If not, no key may hold it.

    A key that is not listed has the weight 0.
    """

    tags: list[Any]
    encoder: Encoder | None
    emissions: WeightTable
    edges: WeightTable | None
    runs: Sequence[WeightTable]
    boundary: bool

    @classmethod
    def of(cls, model: Model) -> ChainWeights:
        """The weights that are not 0, of a model of `chain` or of a plugin on top of it.

        The tags are the searched ones, which for `ner` are those of its inner scheme. Rules that limit the search,
        such as its legal pairs or a tag dictionary, are no weights, and are left out.
        """
        if not isinstance(model.state, Chains):
            raise UsageError("ChainWeights needs a model of the plugin chain, or of one on top of it")
        state, shape = model.state, model.state.shape
        features, tags, values = _nonzero(state.tables.emission, model.w)
        emissions = WeightTable(np.column_stack([features, tags]), values)

        edges = None
        if shape.edge_features > 0:
            features, pairs, values = _nonzero(state.tables.edge, model.w)
            edges = WeightTable(np.column_stack([features, *np.divmod(pairs, shape.tags)]), values)

        runs = []
        rows, tags, values = _nonzero(state.tables.runs, model.w)
        for length in range(1, shape.order + 1):
            first, stop = shape.histories[length - 1], shape.histories[length]
            own = (first <= rows) & (rows < stop)
            history = np.unravel_index(rows[own] - first, [shape.tags + 1] * length)
            runs.append(WeightTable(np.column_stack([*history, tags[own]]), values[own]))

        encoder = state.observer.encoder if isinstance(state.observer, Vectors) else None
        return cls(state.tags.names, encoder, emissions, edges, runs, shape.boundary)

    def to_model(self, loss: str = "hamming", beam: int = 0) -> Model:
        """A model of the plugin `chain`, which stores just these weights.

        `loss` is "hamming" or "zero-one". `beam` is how many tags are searched for each token, or 0 for all.
        Raises UsageError without an encoder, or if a key names a feature or a tag that does not exist.
        """
        if self.encoder is None:
            raise UsageError("a chain model can be built only over vectors, and so needs an encoder")
        observer = Vectors(self.encoder, on_edges=self.edges is not None)
        shape = Shape(len(self.tags), len(self.runs), self.boundary, *observer.sizes)
        shape.check_histories()
        self._check_keys(shape)

        features, tags = self.emissions.keys.T
        emission, emission_w = _block(0, (shape.features, shape.tags), features, tags, self.emissions.values)

        edges = self.edges or WeightTable(np.empty((0, 3), np.int64), np.empty(0))
        features, previous, tags = edges.keys.T
        size = shape.edge_features, shape.edge_width
        edge, edge_w = _block(emission.end, size, features, previous * shape.tags + tags, edges.values)

        runs, runs_w = self._run_block(shape, edge.end)
        state = Chains(TagSet(self.tags), shape, observer, Tables(emission, edge, runs), TagLoss(loss), beam)
        options: dict[str, Any] = {"order": shape.order, "boundary": self.boundary, "edge_features": observer.on_edges}
        w = np.concatenate([emission_w, edge_w, runs_w])
        return Model.assemble("chain", state, w, **options, loss=loss, beam=beam)

    def _check_keys(self, shape: Shape) -> None:
        """Compiled code takes the tables on trust."""
        with_boundary = shape.tags + 1 if self.boundary else shape.tags
        limits = [(self.emissions, [shape.features, shape.tags])]
        if self.edges is not None:
            limits.append((self.edges, [shape.features, with_boundary, shape.tags]))
        limits += [(table, [with_boundary] * length) for length, table in enumerate(self.runs, 2)]
        for table, sizes in limits:
            if table.keys.shape != (len(table.values), len(sizes)):
                raise UsageError(f"a table needs a key of {len(sizes)} numbers for each of its values")
            if (table.keys < 0).any() or (table.keys >= sizes).any():
                raise UsageError("a weight belongs to a feature or a tag that the model does not have")

    def _run_block(self, shape: Shape, offset: int) -> tuple[PairTable, Array]:
        rows, columns, values = [np.empty(0, np.int64)], [np.empty(0, np.int64)], [np.empty(0)]
        for length, table in enumerate(self.runs, 1):
            *history, tags = table.keys.T
            rows.append(shape.histories[length - 1] + np.ravel_multi_index(history, [shape.tags + 1] * length))
            columns.append(tags)
            values.append(table.values)
        size = int(shape.histories[-1]), shape.tags + 1
        return _block(offset, size, np.concatenate(rows), np.concatenate(columns), np.concatenate(values))


def _nonzero(table: PairTable, w: Array) -> tuple[Array, Array, Array]:
    """The rows, the columns and the values of the table's weights that are not 0."""
    positions = table.offset + np.flatnonzero(w[table.offset : table.end])
    rows, columns = table.pairs(positions)
    return rows, columns, w[positions]


def _block(offset: int, size: tuple[int, int], rows: Array, columns: Array, values: Array) -> tuple[PairTable, Array]:
    """A table of just these pairs, and its part of w."""
    height, width = size
    _, entries = np.unique(rows.astype(np.int64) * width + columns, return_inverse=True)
    return PairTable.of_pairs(offset, height, width, rows, columns), np.bincount(entries, values).astype(np.float64)
