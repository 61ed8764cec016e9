"""Made-up training files for `svmstruct compile`."""

import numpy as np


def tagged_words() -> str:
    """Columns whose tags mark entities, so that they serve `ner` too."""
    words = np.random.default_rng(0).integers(200, size=(120, 4))
    taggings = [["B-X", "I-X", "O", "B-Y"], ["O", "B-Y", "I-Y", "O"], ["B-X", "O", "O", "O"]]
    rows = (zip(own, taggings[own[0] % 3], strict=True) for own in words)
    return "".join("".join(f"word{word} {tag}\n" for word, tag in own) + "\n" for own in rows)
