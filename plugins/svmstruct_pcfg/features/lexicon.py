"""The terminals of lexical rules: words, and classes by shape and suffix for the words that training hardly saw."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable

from svmstruct.blocks import FeatureIndex

# With fewer different words than this, one that was seen once says little about those that were not.
_SMALLEST_VOCABULARY = 200
_SMALLEST_CLASS = 8
_MOST_CLASSES = 5  # of one word


def _shape(word: str) -> str:
    if any(map(str.isdigit, word)):
        return "number"
    if not any(map(str.isalpha, word)):
        return "symbol"
    if word.isupper():
        case = "upper"
    elif word[0].isupper():
        case = "capital"
    else:
        case = "lower"
    return f"{case}-hyphen" if "-" in word else case


def _classes(word: str) -> list[str]:
    """The word's classes, most specific first. They hold a space, which no word does."""
    shape = _shape(word)
    suffixes = [f"<{shape} -{word[-length:].lower()}>" for length in (3, 2, 1) if len(word) > length + 1]
    return [*suffixes, f"<{shape} word>", "<any word>"]


class Lexicon(FeatureIndex):
    @classmethod
    def fit(cls, words: Iterable[str]) -> Lexicon:
        counts = Counter(words)
        rare = {word for word, count in counts.items() if count == 1 and len(counts) >= _SMALLEST_VOCABULARY}
        kept = sorted(counts.keys() - rare)
        # From specific to general, a class is kept if enough words are left for it.
        classes: set[str] = set()
        left = [_classes(word) for word in rare if word.lower() not in counts or word.lower() in rare]
        for rank in range(_MOST_CLASSES, 0, -1):  # counted from the most general
            sizes = Counter(names[-rank] for names in left if len(names) >= rank)
            classes |= {name for name, size in sizes.items() if size >= _SMALLEST_CLASS or rank == 1}
            left = [names for names in left if len(names) < rank or names[-rank] not in classes]
        return cls([*kept, *sorted(classes)])

    def terminal(self, word: str) -> int:
        """The number of the word, of its lower-case form or of its class; -1 if there is none, and any tag will do."""
        if word in self:
            return self.get(word)
        for name in [word.lower(), *_classes(word)]:
            if name in self:
                return self.get(name)
        return -1
