"""Wall time of the optimisation alone: imports and compilation are taken off."""

import time
from collections.abc import Iterator
from contextlib import contextmanager

_overhead = 0.0


def now() -> float:
    return time.perf_counter() - _overhead


def discount(seconds: float) -> None:
    global _overhead
    _overhead += seconds


@contextmanager
def stopped() -> Iterator[None]:
    began = now()
    try:
        yield
    finally:
        discount(now() - began)
