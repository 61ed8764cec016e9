"""`svmstruct.torch.CRF` beside pytorch-crf: forward and backward on 32 sentences of 5 to 50 tokens."""

import statistics
import timeit
from typing import Any

import torch
import torchcrf

from svmstruct.torch import CRF


def _seconds(tags: int) -> list[float]:
    torch.manual_seed(0)
    emissions, gold = torch.randn(32, 50, tags, requires_grad=True), torch.randint(tags, (32, 50))
    mask = torch.arange(50) < torch.randint(5, 51, (32, 1))
    modules = [kind(tags, batch_first=True) for kind in (CRF, torchcrf.CRF)]
    rounds = [
        [timeit.timeit(lambda crf=crf: crf(emissions, gold, mask).backward(), number=10) / 10 for crf in modules]
        for _ in range(9)
    ]
    return [statistics.median(times) for times in zip(*rounds, strict=True)]


def measure() -> dict[str, Any]:
    began = timeit.default_timer()
    rows = [[tags, *_seconds(tags)] for tags in (9, 45)]
    return {"seconds": timeit.default_timer() - began, "rows": rows}
