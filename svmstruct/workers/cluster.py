"""Work on a Dask cluster. Each worker keeps a shard of the examples; w goes out, and rows or gradients come back."""

from __future__ import annotations

import contextlib
import logging
import pickle
import warnings
from collections.abc import Iterable, Sequence
from typing import Any

import cloudpickle
import numpy as np

from svmstruct.base import clock
from svmstruct.base.arrays import Array
from svmstruct.base.errors import Error, TrainingError
from svmstruct.base.imports import import_extra
from svmstruct.io.archive import pack_weights, unpack_weights
from svmstruct.structure.shard import Shard
from svmstruct.structure.vectors import Space, read_only
from svmstruct.workers import Task, Workers, available_cores
from svmstruct.workers.shipping import SerialisedShard, portable

log = logging.getLogger("svmstruct")
_CONNECT_SECONDS, _WORKER_SECONDS, _ATTEMPTS = 20, 300, 5


class _Resident:
    """A shard as a worker holds it. Should Dask move it, it travels in the form that it came in."""

    def __init__(self, serialised: SerialisedShard) -> None:
        self._serialised, self.shard = serialised, serialised.open()

    def __reduce__(self) -> tuple[Any, ...]:
        return _Resident, (self._serialised,)


def _work(resident: _Resident, message: bytes, indices: Array) -> bytes:
    """An empty answer stands for an error, which the coordinator then meets itself, with the whole traceback."""
    task, packed, names, arguments = pickle.loads(message)
    shard = resident.shard
    w = Space(shard.structure.size, names).weights(unpack_weights(packed))
    try:
        answer = task(shard, read_only(w), indices - shard.first, *arguments)
    except Error:
        return b""
    return cloudpickle.dumps(portable(answer))


class Cluster(Workers):
    """`where` is "local", a scheduler's address or a Client. A lost worker's shard is sent again to another."""

    once_per_pass = True

    def __init__(self, shard: Shard, space: Space, where: Any, jobs: int | None) -> None:
        self._distributed = import_extra("distributed", "cluster")
        self._whole, self._owned = shard, contextlib.ExitStack()
        with clock.stopped(), self._owned:
            self._client = self._connect(where, jobs)
            super().__init__(space, sum(self._await_workers().values()))
            self._owned = self._owned.pop_all()
            count = min(self.jobs, len(shard.examples))
            self._bounds = np.arange(count + 1) * len(shard.examples) // count
            self._residents: dict[int, Any] = {}
            self._sent_bytes = self._received_bytes = self._rounds = 0

    def _connect(self, where: Any, jobs: int | None) -> Any:
        distributed = self._distributed
        if not isinstance(where, str):
            return where
        if where == "local":
            # Dask serves HTTP even without a dashboard, by default on every interface.
            quiet: dict[str, Any] = {"dashboard_address": "127.0.0.1:0", "scheduler_kwargs": {"dashboard": False}}
            quiet |= {"silence_logs": logging.CRITICAL, "memory_limit": 0}
            local = distributed.LocalCluster(
                n_workers=jobs or available_cores(), threads_per_worker=1, host="127.0.0.1", **quiet
            )
            where = self._owned.enter_context(local)
        try:
            return self._owned.enter_context(distributed.Client(where, timeout=_CONNECT_SECONDS, set_as_default=False))
        except (OSError, ValueError) as error:
            raise TrainingError(f"the Dask scheduler at {where} cannot be reached: {error}") from None

    def _await_workers(self) -> dict[str, int]:
        """The threads of each worker."""
        try:
            self._client.wait_for_workers(1, timeout=_WORKER_SECONDS)
        except TimeoutError:
            raise TrainingError(f"the cluster has had no worker for {_WORKER_SECONDS} seconds") from None
        return dict(self._client.nthreads())

    def _submit(self, function: Any, *arguments: Any, **place: Any) -> Any:
        """Data goes with its task. `Client.scatter` would spare the scheduler, but can hang when a worker dies."""
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Sending large graph")
            return self._client.submit(function, *arguments, pure=False, **place)

    def _resident(self, number: int) -> Any:
        if number not in self._residents:
            (first, stop), workers = self._bounds[number : number + 2].tolist(), sorted(self._await_workers())
            serialised = SerialisedShard.of(Shard(self._whole.structure, self._whole.examples[first:stop], first))
            place = {"workers": [workers[number % len(workers)]], "allow_other_workers": True} if workers else {}
            self._residents[number] = self._submit(_Resident, serialised, **place)
        return self._residents[number]

    def split(self, indices: Array, parts: int | None = None) -> list[Array]:
        """Runs of examples that lie in one shard."""
        return np.split(indices, np.flatnonzero(np.diff(np.searchsorted(self._bounds, indices, side="right"))) + 1)

    def map(self, task: Task, w: Array, parts: Sequence[Array], *arguments: Any, batch_hook: str) -> Iterable[Any]:
        message = cloudpickle.dumps((task, pack_weights(w), self.space.index.names, arguments))
        answers: dict[int, bytes] = {}
        for _ in range(_ATTEMPTS):
            problem = self._attempt(message, parts, answers)
            if problem is None:
                break
            log.warning("a worker was lost; its share is being done again")
        else:
            raise TrainingError(f"the cluster keeps failing: {type(problem).__name__}: {problem}")
        self._rounds += 1
        self._sent_bytes += len(message) * len(parts)
        self._received_bytes += sum(map(len, answers.values()))
        return [
            pickle.loads(answers[number])
            if answers[number]
            else task(self._whole, read_only(self.space.weights(w)), part, *arguments)
            for number, part in enumerate(parts)
        ]

    def _attempt(self, message: bytes, parts: Sequence[Array], answers: dict[int, bytes]) -> BaseException | None:
        """Fill in the missing answers. A lost worker shows as many kinds of exception, so all are retried."""
        owners = {
            number: int(np.searchsorted(self._bounds, part[0], side="right")) - 1 for number, part in enumerate(parts)
        }
        try:
            residents = {number: self._resident(owner) for number, owner in owners.items() if number not in answers}
            futures = {number: self._submit(_work, one, message, parts[number]) for number, one in residents.items()}
            for number, future in futures.items():
                answers[number] = future.result()
        except Error:
            raise
        except Exception as error:
            self._residents = {number: one for number, one in self._residents.items() if one.status == "finished"}
            return error
        return None

    def figures(self) -> dict[str, Any]:
        rounds = max(self._rounds, 1)
        traffic = {
            "bytes_out_per_pass": self._sent_bytes // rounds,
            "bytes_in_per_pass": self._received_bytes // rounds,
        }
        return {"shards": len(self._bounds) - 1, **traffic}

    def close(self) -> None:
        self._residents.clear()
        with clock.stopped():
            self._owned.close()
