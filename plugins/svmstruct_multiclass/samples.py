"""Made-up training files for `svmstruct compile`."""

from typing import Any

import numpy as np


def samples() -> list[tuple[str, dict[str, Any]]]:
    """Sparse vectors, dense vectors, texts and many classes."""
    random = np.random.default_rng(0)

    def vector(features: int, count: int) -> str:
        numbers = np.sort(random.choice(features, count, replace=False)) + 1
        return " ".join(f"{number}:{random.random():.2f}" for number in numbers)

    def text() -> str:
        return " ".join(f"word{number}" for number in random.integers(500, size=8))

    each = ["a:b", "a:c", "d:e"] * 20  # these serve a taxonomy too
    sparse = "".join(f"{label} {vector(5000, 30)}\n" for label in each)
    dense = "".join(f"{label} {vector(20, 20)}\n" for label in each)
    return [
        (sparse, {}),
        (sparse, {"pairs": "seen"}),
        (dense, {}),
        ("".join(f"{label}\t{text()}\n" for label in each), {}),
        ("".join(f"a:{number % 101} {vector(50, 3)}\n" for number in range(202)), {}),
    ]
