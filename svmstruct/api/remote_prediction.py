"""Predicting on a Dask cluster. The main process reads and writes, and each worker searches a batch at a time."""

from __future__ import annotations

import contextlib
import itertools
from collections.abc import Iterator
from typing import Any

from svmstruct.base.arrays import Example
from svmstruct.base.errors import CutShort, TrainingError
from svmstruct.model.model import Model
from svmstruct.workers.hosts.cluster import Cluster
from svmstruct.workers.shards.placement import Placement
from svmstruct.workers.shards.seats import Seat


def _take_model(seat: Seat, model: Model) -> None:
    seat.host.kept["model"] = model._inside


def _predict(seat: Seat, xs: list[Any]) -> list[Any]:
    return list(seat.host.kept["model"].predict(xs))


def predicted_on_cluster(
    model: Model, batches: Iterator[list[Example]], where: Any
) -> Iterator[tuple[list[Example], list[Any]]]:
    """Each batch with its predictions. A lost worker's batch goes to another."""
    with contextlib.closing(Cluster(where, model.options.get("jobs"))) as cluster:
        placement = Placement(cluster)
        placement.has_results = True
        try:
            placement.add({number: [] for number in range(len(cluster.present()))})  # shards without examples
            placement.set_up(_take_model, model)
            while some := list(itertools.islice(batches, len(placement.numbers))):
                own = {number: ([x for x, _ in batch],) for number, batch in enumerate(some)}
                yield from zip(some, placement.each(_predict, own=own), strict=True)
        except CutShort as cut:
            raise TrainingError(f"prediction was ended by {cut.reason}") from None
