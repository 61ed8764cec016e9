"""Made-up training files for `svmstruct compile`."""

import json
from typing import Any

import numpy as np


def samples() -> list[tuple[str, dict[str, Any]]]:
    """Grids that are searched exactly, and grids that are too large for that."""
    random = np.random.default_rng(0)

    def grid(side: int) -> str:
        labels = random.integers(3, size=(side, side))
        nodes = np.eye(3)[labels] + random.normal(size=(side, side, 3))
        return json.dumps({"nodes": nodes.tolist(), "labels": labels.tolist()}) + "\n"

    return [("".join(grid(side) for _ in range(5)), {}) for side in (3, 14)]
