"""Made-up training files for `svmstruct compile`."""

import numpy as np


def tagged_words() -> str:
    """Columns whose tags mark entities, so that they serve `ner` too."""
    words = np.random.default_rng(0).integers(500, size=(60, 4))
    return "".join(f"Name{a} B-X\nName{b} I-X\nword{c} O\nPlace{d} B-Y\n\n" for a, b, c, d in words)
