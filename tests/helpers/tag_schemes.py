"""Tag schemes, written out independently of the product."""

from __future__ import annotations

import itertools

# "a b", then "c" of the same type, nothing, and "d" of another.
WRITTEN = {
    "iob2": "B-X I-X B-X O B-Y",
    "iob1": "I-X I-X B-X O I-Y",
    "bioes": "B-X E-X S-X O S-Y",
    "bilou": "B-X L-X U-X O U-Y",
    "io": "I-X I-X I-X O I-Y",
    "plain": "X X X 0 Y",
}


def is_legal(name, tags):
    """Each scheme's rule, written out on pairs of neighbours."""
    for before, tag in itertools.pairwise(["O", *tags, "O"]):
        continues = before[2:] == tag[2:] and before[0] in "BI"
        if (name == "iob2" and tag[0] == "I" and not continues) or (name == "iob1" and tag[0] == "B" and not continues):
            return False
        if (
            name in ("bioes", "bilou")
            and (tag[0] in "IEL" or before[0] in "BI")
            and not (continues and tag[0] in "IEL")
        ):
            return False
    return True


def legal_sequences(name, length):
    prefixes = {"iob2": "BI", "iob1": "BI", "bioes": "BIES", "bilou": "BILU", "io": "I"}.get(name)
    tags = ["O", *(f"{p}-{kind}" for p in prefixes for kind in "XY")] if prefixes else "0XY"
    return [y for y in itertools.product(tags, repeat=length) if is_legal(name, y)]
