"""What the three stages look at. All were chosen on development data."""

import re


def _listed(text: str) -> list[str]:
    return [one.strip() for one in re.split("[,\n]", text) if one.strip()]


TAGS = _listed("""
    bias, word[0], lower[0], lower[-1], lower[1], lower[-2], lower[2], lower[-1] lower[0], lower[0] lower[1]
    prefix1[0], prefix2[0], prefix3[0], prefix4[0], suffix1[0], suffix2[0], suffix3[0], suffix4[0], suffix5[0]
    suffix2[-1], suffix2[1], suffix3[-1], suffix3[1], pattern[0], pattern[-1], pattern[1]
    suffix1[0] lower[-1], suffix2[0] suffix2[1], suffix2[0] pattern[0], suffix3[0] pattern[0], prefix2[0] suffix1[0]
""")

# `arc_features` explains these facts.
_WITH_DISTANCE_TOO = _listed("""
    h.fine, h.word, d.word h.tag, h.tag d.tag, h.fine d.fine, h.word d.fine, h.fine d.word, h.word d.word
    h.tag d.tag h.next d.last, h.tag d.tag h.last d.next, h.tag d.tag h.next d.next, h.tag d.tag h.last d.last
    h.tag d.fine h.last, h.tag d.fine h.next, h.fine d.tag d.last, h.fine d.tag d.next
    h.tag d.tag NOUN ADP, h.tag d.tag VERB PUNCT
""")
_WITH_DIRECTION = _listed("""
    h.fine d.fine VERB, h.tag d.fine PUNCT, h.tag d.fine NOUN, h.tag d.tag ADP, h.tag d.tag CCONJ PUNCT
    h.fine d.tag AUX, h.tag d.tag SCONJ VERB, h.tag d.tag PRON VERB AUX
    h.fine d.fine like.h, h.fine d.fine like.d, h.tag d.word like.h, h.tag d.tag like.h like.d
    h.word d.tag d.last, h.tag d.word d.next, h.tag d.word d.last, h.word h.last d.tag, h.word d.tag d.lastword
    h.tag d.tag d.lastword, h.tag d.tag h.lastword, h.tag d.tag h.nextword, h.tag d.tag d.nextword
    h.tag d.tag d.last d.last2, h.tag d.tag h.next h.next2, h.tag d.tag h.last h.last2, h.tag d.tag d.next d.next2
    h.suffix d.suffix, h.suffix d.tag, h.tag d.suffix, h.tag d.tag h.nextword d.lastword, h.word h.nextword d.tag
""")
ARCS = [
    *(f"{base} distance" for base in _WITH_DISTANCE_TOO),
    *(f"{base} direction" for base in _WITH_DISTANCE_TOO + _WITH_DIRECTION),
]

# Here column2 is the tag, and column3 the fine one.
WORDS = _listed("""
    lower[0], column3[0], suffix3[0], pattern[0] column2[0], column2[0] lower[-1], column2[0] lower[1]
    column2[0] column2[-1], column2[0] column2[1]
    column2[-2] column2[-1] column2[0], column2[-1] column2[0] column2[1], column2[0] column2[1] column2[2]
""")

# `labels` explains these columns. An offset counts among the dependents of one head.
LABELS = _listed("""
    bias, lower[0], suffix3[0], suffix2[0] tag, pattern[0] tag, fine, h.word, h.fine side
    tag h.tag distance, fine h.fine side, lower[0] h.tag side, tag h.word side, lower[0] h.word, fine h.tag side rank
    tag h.tag marker, marker h.word, marker lower[0], marker tag side, marker first tag, article tag h.tag side
    tag h.tag first, tag h.tag final, tag h.tag below, tag h.below side, tag h.below side rank, tag h.tag above
    tag h.tag h.marker side, tag last next, tag h.tag lastword, lower[0] next, lower[0] last, fine first h.tag
    tag h.tag tag[-1] side, tag h.tag tag[1] side, tag tag[-1] tag[1], tag lower[-1] side, tag lower[1] side
    tag marker marker[1] tag[1], tag marker marker[-1] tag[-1]
""")
