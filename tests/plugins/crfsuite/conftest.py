import numpy as np
import pytest

TAGS = ["noun", "verb", "other"]


@pytest.fixture(scope="session")
def sentences():
    """Made-up tokens with every kind of value, whose words hint at their tags."""
    random = np.random.default_rng(0)

    def token(tag):
        word = 4 * tag + random.integers(7)
        return {"bias": 1.0, "word": f"w{word}", "odd": bool(word % 2), "size": random.normal(tag), "n": int(word // 5)}

    ys = [np.cumsum(random.integers(2, size=random.integers(1, 7))) % 3 for _ in range(80)]
    return [[token(tag) for tag in y] for y in ys], [[TAGS[tag] for tag in y] for y in ys]
