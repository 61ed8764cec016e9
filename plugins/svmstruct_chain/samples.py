"""Made-up training files for `svmstruct compile`."""

import numpy as np


def sequences(features: int, per_token: int) -> str:
    """SVMlight with `qid`, in which every token has so many of the features."""
    random, lines = np.random.default_rng(0), []
    for token in range(300):
        numbers = np.sort(random.choice(features, per_token, replace=False)) + 1
        entries = " ".join(f"{number}:{random.random():.2f}" for number in numbers)
        lines.append(f"{random.integers(1, 5)} qid:{token // 5 + 1} {entries}\n")
    return "".join(lines)
