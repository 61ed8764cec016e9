"""Work on a Dask cluster. Each worker keeps a shard of the examples; w goes out, and rows or gradients come back."""

from __future__ import annotations

import asyncio
import concurrent.futures
import contextlib
import itertools
import logging
import pickle
import time
import warnings
from collections.abc import Iterable, Sequence
from typing import Any

import cloudpickle
import numpy as np

from svmstruct.base import clock
from svmstruct.base.arrays import Array
from svmstruct.base.errors import CutShort, Error, TrainingError
from svmstruct.base.imports import import_extra
from svmstruct.io.archive import pack_weights, unpack_weights
from svmstruct.structure.shard import Shard
from svmstruct.structure.vectors import Space, read_only
from svmstruct.workers import POLL_SECONDS, Task, Workers, available_cores
from svmstruct.workers.losses import deaf_children, lost
from svmstruct.workers.shipping import SerialisedShard, portable

log = logging.getLogger("svmstruct")
_CONNECT_SECONDS, _REPLY_SECONDS, _ATTEMPTS = 20, 2, 5
# The first worker may wait in a batch queue. Later, while none is there, the work so far is unsaved.
_FIRST_WORKER_SECONDS, _NEXT_WORKER_SECONDS = 300, 60
_QUIET_SECONDS, _POLLS_PER_ROLL_CALL = 5, 10


class _WorkerLeft(Exception):
    """A shard went with its worker."""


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
        self._sent_bytes = self._received_bytes = self._rounds = 0
        self._cause_of_loss: str | None = None
        with clock.stopped(), self._owned:
            self._client = self._connect(where, jobs)
            super().__init__(space, sum(self._await_workers(is_first=True).values()))
            self._owned = self._owned.pop_all()
            count = min(self.jobs, len(shard.examples))
            self._bounds = np.arange(count + 1) * len(shard.examples) // count
            self._residents: dict[int, Any] = {}
            self._homes: dict[int, str] = {}  # the worker that each shard was sent to

    def _connect(self, where: Any, jobs: int | None) -> Any:
        distributed = self._distributed
        if not isinstance(where, str):
            return where
        if where == "local":
            # Dask serves HTTP even without a dashboard, by default on every interface.
            quiet: dict[str, Any] = {"dashboard_address": "127.0.0.1:0", "silence_logs": logging.CRITICAL}
            # We count the attempts ourselves, and Dask's own would multiply them.
            scheduler = {"dashboard": False, "allowed_failures": 0}
            size = {"n_workers": jobs or available_cores(), "threads_per_worker": 1, "memory_limit": 0}
            # Dask would give a worker up for good if it happened to be restarting 15 seconds after a death.
            config = import_extra("dask.config", "cluster")
            self._owned.enter_context(config.set({"distributed.deploy.lost-worker-timeout": "365d"}))
            with deaf_children():
                local = distributed.LocalCluster(host="127.0.0.1", scheduler_kwargs=scheduler, **size, **quiet)
                where = self._owned.enter_context(local)
        try:
            return self._owned.enter_context(distributed.Client(where, timeout=_CONNECT_SECONDS, set_as_default=False))
        except (OSError, ValueError) as error:
            raise TrainingError(f"the Dask scheduler at {where} cannot be reached: {error}") from None

    def _lose(self, cause: str) -> Exception:
        self._cause_of_loss = cause
        return lost(cause, has_results=self._rounds > 0)

    def _workers(self) -> dict[str, int]:
        """The threads of each worker. A scheduler that does not answer counts as having none."""
        if self._client.status in ("closing", "closed"):
            raise self._lose("the loss of the Dask scheduler")
        try:
            return dict(self._client.nthreads(callback_timeout=_REPLY_SECONDS))
        except Exception:  # a lost scheduler shows as many kinds of exception
            return {}

    def _await_workers(self, is_first: bool = False) -> dict[str, int]:
        patience = _FIRST_WORKER_SECONDS if is_first else _NEXT_WORKER_SECONDS
        began, has_warned = time.monotonic(), False
        while not (workers := self._workers()):
            waited = time.monotonic() - began
            if waited >= patience and is_first:
                raise TrainingError(f"the cluster has had no worker for {patience} seconds")
            if waited >= patience:
                raise self._lose(f"the loss of all Dask workers (none came within {patience} seconds)")
            if waited >= _QUIET_SECONDS and not has_warned:
                has_warned = True
                log.warning("the cluster has no worker; waiting up to %d seconds for one", patience)
            if not is_first:
                self._whole.before_search(0)  # raises if a stop is overdue
            time.sleep(POLL_SECONDS)
        return workers

    def _result(self, future: Any) -> bytes:
        """`Future.result` would wait for ever once no worker is left, and its timeout would break off a transfer."""

        async def fetch() -> bytes:
            return await future

        fetching = asyncio.run_coroutine_threadsafe(fetch(), self._client.loop.asyncio_loop)
        try:
            for polls in itertools.count(1):
                if concurrent.futures.wait([fetching], POLL_SECONDS).done or fetching.cancelled():
                    break
                self._whole.before_search(0)
                if polls % _POLLS_PER_ROLL_CALL == 0:
                    self._call_the_roll()
            return fetching.result()
        finally:
            fetching.cancel()

    def _call_the_roll(self) -> None:
        """If a shard's worker leaves while there is no other, Dask never gives the shard to one that comes later."""
        workers = self._await_workers()
        if any(one.status != "finished" and self._homes[n] not in workers for n, one in self._residents.items()):
            raise _WorkerLeft

    def _submit(self, function: Any, *arguments: Any, **place: Any) -> Any:
        """Data goes with its task. `Client.scatter` would spare the scheduler, but can hang when a worker dies."""
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Sending large graph")
            return self._client.submit(function, *arguments, pure=False, **place)

    def _resident(self, number: int) -> Any:
        if number not in self._residents:
            (first, stop), workers = self._bounds[number : number + 2].tolist(), sorted(self._await_workers())
            serialised = SerialisedShard.of(Shard(self._whole.structure, self._whole.examples[first:stop], first))
            self._homes[number] = workers[number % len(workers)]
            place = {"workers": [self._homes[number]], "allow_other_workers": True}
            self._residents[number] = self._submit(_Resident, serialised, **place)
        return self._residents[number]

    def split(self, indices: Array, parts: int | None = None) -> list[Array]:
        """Runs of examples that lie in one shard."""
        return np.split(indices, np.flatnonzero(np.diff(np.searchsorted(self._bounds, indices, side="right"))) + 1)

    def map(self, task: Task, w: Array, parts: Sequence[Array], *arguments: Any, search: str | None) -> Iterable[Any]:
        if self._cause_of_loss is not None:
            raise self._lose(self._cause_of_loss)
        message = cloudpickle.dumps((task, pack_weights(w), self.space.index.names, arguments))
        answers: dict[int, bytes] = {}
        failures = 0
        while (problem := self._attempt(message, parts, answers)) is not None:
            failures += 1
            if failures == _ATTEMPTS:
                raise self._lose(f"{failures} failures of the cluster in a row (the last: {self._describe(problem)})")
            self._await_workers()
            log.warning("%s; its share is being done again", self._describe(problem))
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
        futures: dict[int, Any] = {}
        try:
            residents = {number: self._resident(owner) for number, owner in owners.items() if number not in answers}
            futures = {number: self._submit(_work, one, message, parts[number]) for number, one in residents.items()}
            for number, future in futures.items():
                answers[number] = self._result(future)
        except (Error, CutShort):
            raise
        except Exception as error:
            self._residents = {number: one for number, one in self._residents.items() if one.status == "finished"}
            return error
        finally:
            for future in futures.values():
                future.release()  # or Dask would still do the work that was given up
        return None

    def _describe(self, problem: BaseException) -> str:
        if isinstance(problem, (self._distributed.KilledWorker, _WorkerLeft)):
            return "a worker died"
        return f"a task failed with {type(problem).__name__}: {problem}"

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
