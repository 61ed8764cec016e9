"""The partitions of a Dask bag, which hosts compute for themselves."""

from __future__ import annotations

import sys
from typing import Any

from svmstruct.base.imports import import_extra


def partitions_of(bag: Any) -> list[Any]:
    """Each with just its own tasks. Those of a bag that was persisted on a cluster are futures there."""
    distributed = sys.modules.get("distributed")
    if distributed is not None and (held := distributed.futures_of(bag)):
        return list(held[0].client.compute(bag.to_delayed()))
    return [import_extra("dask", "cluster").optimize(partition)[0] for partition in bag.to_delayed()]


def items_of(partition: Any) -> list[Any]:
    distributed = sys.modules.get("distributed")
    if distributed is None or not isinstance(partition, distributed.Future):
        return list(partition.compute(scheduler="synchronous"))
    # A future that has travelled hears nothing of its task, but another task can depend on it.
    client = partition.client or distributed.get_client()
    return list(client.submit(list, distributed.Future(partition.key, client), pure=False).result())
