"""The first stage, which gives each word its UPOS, and its XPOS too where the treebank has few enough."""

from __future__ import annotations

import dataclasses
import functools
from collections.abc import Callable, Sequence
from typing import Any

from svmstruct import InputError, Options
from svmstruct.blocks import Example, check_types
from svmstruct_dependencies import templates
from svmstruct_dependencies.parses import BLANK, Tagged, fine_tags, given_tags
from svmstruct_pretrained import Pretrained
from svmstruct_tagger import InnerTagger, tags_by_cross_validation
from svmstruct_words import Sentence

# The tagger's time grows with the square of their number.
_MOST_FINE_TAGS = 150
# Up to this many words times tags, every feature has a weight for every tag, which gains a little.
_MOST_FOR_ALL_PAIRS = 10_000_000
_PRECISION = 0.03
# A treebank may leave XPOS blank for some words, but not for a whole sentence of more than these.
_FEW_WORDS = 3


def _fitting(tags: Sequence[tuple[str, ...]], options: Options) -> Callable[..., InnerTagger]:
    size = sum(map(len, tags)) * len({tag for own in tags for tag in own})
    settings: dict[str, Any] = {"templates": templates.TAGS, "pairs": "all" if size <= _MOST_FOR_ALL_PAIRS else "seen"}
    return functools.partial(InnerTagger.fit, precision=_PRECISION, seed=options.seed, **settings)


def _bare(sentences: Sequence[Sentence], vectors: Sequence[Any]) -> list[Sentence]:
    return [Sentence(one.words, extra=own, cut_by="default") for one, own in zip(sentences, vectors, strict=True)]


def tagged_for_training(examples: Sequence[Example], options: Options) -> list[Tagged]:
    """Without --gold-tags, each sentence gets tags from a model that never saw it."""
    sentences = [x for x, _ in examples]
    given = [fine_tags(y.tags, given_tags(x)[1]) for x, y in examples]
    distinct = {tag for own in given for tag in own}
    if len(distinct) > _MOST_FINE_TAGS or len(distinct) == len({tag for _, y in examples for tag in y.tags}):
        given = [y.tags for _, y in examples]
    pretrained = None
    vectors: Sequence[Any] = [None] * len(sentences)
    if options.encoder is not None or options.vectors is not None:
        pretrained, vectors = Pretrained.fit([list(x.words) for x in sentences], options.encoder, options.vectors)
    found = given
    if not options.gold_tags:
        found = tags_by_cross_validation(_bare(sentences, vectors), given, _fitting(given, options), options.jobs)
    return [
        Tagged.of(Sentence(sentence.words, line=sentence.line), tags, extra=own, given=gold, pretrained=pretrained)
        for sentence, tags, own, gold in zip(sentences, found, vectors, given, strict=True)
    ]


@dataclasses.dataclass
class Tagging:
    """Without a `tagger`, the tags come from the input."""

    tagger: InnerTagger | None
    pretrained: Pretrained | None
    uses_xpos: bool

    @classmethod
    def fit(cls, sentences: Sequence[Tagged], options: Options) -> Tagging:
        given, tagger = [sentence.given for sentence in sentences], None
        if not options.gold_tags:
            tagger = _fitting(given, options)(
                _bare(sentences, [one.extra for one in sentences]), given, jobs=options.jobs
            )
        return cls(tagger, sentences[0].pretrained, " " in given[0][0])

    def tagged(self, sentences: Sequence[Sentence]) -> list[Tagged]:
        vectors: Sequence[Any] = [None] * len(sentences)
        if self.pretrained is not None:
            vectors = self.pretrained.encode([list(sentence.words) for sentence in sentences])
        found = map(self._given, sentences) if self.tagger is None else self.tagger.tag(_bare(sentences, vectors))
        return [Tagged.of(one, tags, extra=own) for one, tags, own in zip(sentences, found, vectors, strict=True)]

    def _given(self, sentence: Sentence) -> tuple[str, ...]:
        upos, xpos = given_tags(sentence)
        for name, tags in {"UPOS": upos, "XPOS": xpos if self.uses_xpos else ()}.items():
            if set(tags) == {BLANK} and (name == "UPOS" or len(tags) > _FEW_WORDS):
                raise InputError(
                    f"--gold-tags needs the {name} of each word, and this sentence has none", line=sentence.line
                )
        return fine_tags(upos, xpos if self.uses_xpos else None)

    def save(self) -> dict[str, Any]:
        parts = {"tagger": self.tagger and self.tagger.save(), "pretrained": self.pretrained and self.pretrained.save()}
        return parts | {"uses_xpos": self.uses_xpos}

    @classmethod
    def load(cls, saved: dict[str, Any], options: Options) -> Tagging:
        check_types(saved, uses_xpos=bool)
        tags_itself = not options.gold_tags and saved["tagger"] is not None
        tagger = InnerTagger.load(saved["tagger"]) if tags_itself else None
        return cls(tagger, Pretrained.load(saved["pretrained"], options.encoder), saved["uses_xpos"])
