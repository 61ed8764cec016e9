"""All the features of a sentence's tokens, and the tags that each may take."""

from __future__ import annotations

import itertools
import unicodedata
from collections import Counter
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from svmstruct import InputError, Options, UsageError
from svmstruct.blocks import Array, FeatureIndex, NamedFeatures, SparseRows, check_types, offsets, user_function
from svmstruct_chain.inputs import NO_ROWS, Observed
from svmstruct_chain.tagset import TagSet
from svmstruct_tagger.columns import CONLLU, require_words_only
from svmstruct_tagger.sentences import Columns, Sentence
from svmstruct_tagger.template_features import AFTER, TemplateFeatures
from svmstruct_tagger.templates import Template, default_templates, load_templates, parse_templates, word_attribute
from svmstruct_tagger.tokenizer import Tokenizer, find_tokenizer, split_line
from svmstruct_tagger.word_lists import Gazetteer, Lexicon, listed_tags, load_lexicon, warn_if_unused


def as_sentence(x: Any, tokenizer: Tokenizer) -> Sentence:
    """From a Sentence, a string, a list of words, or a list of (word, further columns…)."""
    if isinstance(x, Sentence):
        return x
    if isinstance(x, str):
        text = unicodedata.normalize("NFC", x)
        return Sentence([word for sentence in split_line(text, tokenizer) for word in sentence.words], text=text)
    try:
        rows = [
            [unicodedata.normalize("NFC", cell) for cell in ([token] if isinstance(token, str) else token)]
            for token in x
        ]
        words, *columns = zip(*rows, strict=True) if rows else [()]
    except (TypeError, ValueError):
        raise InputError(f"expected a list of words, or of equally long tuples of strings, not {x!r:.60}") from None
    return Sentence(words, columns)


class WordFeatures:
    """Template features come first, then the named ones: from lists, the user's function and `Sentence.extra`."""

    def __init__(
        self, layout: Columns, templates: list[Template], lexicon: Lexicon, gazetteer: Gazetteer, options: Options
    ) -> None:
        self.layout, self.templates, self.lexicon, self.gazetteer = layout, templates, lexicon, gazetteer
        self.tokenizer = find_tokenizer(options.get("tokenizer"))
        self.function = options.feature_function and user_function(options.feature_function, "feature_function")
        self.attributes = sorted({attribute for template in templates for attribute, _ in template.parts})
        self._column_of = {f"column{column + 1}": number for number, column in enumerate(layout.inputs)}
        self._of_word = {
            name: word_attribute(name) or self._lexicon_class for name in self.attributes if name not in self._column_of
        }
        self.texts, self.named = FeatureIndex(), NamedFeatures(())
        self.node, self.edge = self._template_features(None, None)
        self.dictionary: dict[str, list[int]] = {}
        self.column_samples: list[set[str]] = []
        self.needs_extra = False

    def _template_features(self, *keys: Array | None) -> list[TemplateFeatures]:
        groups = ([one for one in self.templates if one.on_edge == on_edge] for on_edge in (False, True))
        return [TemplateFeatures(group, self.attributes, own) for group, own in zip(groups, keys, strict=True)]

    def _lexicon_class(self, word: str) -> str:
        return "|".join(listed_tags(self.lexicon, word))

    @classmethod
    def fit(cls, examples: Sequence[tuple[Any, Any]], tags: TagSet, options: Options) -> tuple[WordFeatures, Observed]:
        first = as_sentence(examples[0][0], find_tokenizer(options.get("tokenizer")))
        count = 1 + len(first.columns)
        layout = first.layout or Columns(False, count + 1, tuple(range(count)), (count,))
        lexicon = load_lexicon(options.lexicon)
        if options.templates is None:
            templates = [
                one for one in default_templates(layout.inputs, bool(lexicon)) if options.order or not one.on_edge
            ]
        else:
            templates = load_templates(options.templates, layout.inputs, bool(lexicon))
        if not options.order and any(template.on_edge for template in templates):
            raise UsageError("a template looks at the previous tag, so it does not go with --order 0")
        self = cls(layout, templates, lexicon, Gazetteer.load(options.gazetteer), options)
        self.needs_extra = first.extra is not None
        sentences = [self.tokens(x) for x, _ in examples]
        warn_if_unused(lexicon, self.gazetteer, [sentence.words for sentence in sentences])
        self.column_samples = [_commonest(one.columns[column] for one in sentences) for column in range(count - 1)]
        if options.tag_dictionary:
            self.dictionary = _tag_dictionary(sentences, [y for _, y in examples], tags, options.tag_dictionary)
        self.named, named = NamedFeatures.fit(self._named_items(sentences))
        values = self._values(sentences, self.texts.add)
        node, edge = (features.fit(*values, options.min_count) for features in (self.node, self.edge))
        return self, self._observed(sentences, node, edge, named)

    @property
    def sizes(self) -> tuple[int, int]:
        return len(self.node) + self.named.size, len(self.edge)

    def has_seen(self, column: int, text: str) -> bool:
        return column > 0 and text in self.column_samples[column - 1]

    def tokens(self, x: Any) -> Sentence:
        sentence = as_sentence(x, self.tokenizer)
        if sentence.words and not sentence.columns:
            require_words_only(self.layout)
        lengths = {len(one) for one in [*sentence.columns, *([] if sentence.extra is None else [sentence.extra])]}
        if sentence.words and (len(sentence.columns) != len(self.layout.inputs) - 1 or lengths - {len(sentence)}):
            raise InputError(f"each token needs its word and {len(self.layout.inputs) - 1} further columns")
        if self.needs_extra and sentence.extra is None:
            raise InputError("the model was trained with extra features for each token: give Sentence(..., extra=...)")
        return sentence

    def observe(self, xs: Sequence[Sentence]) -> Observed:
        values = self._values(xs, self.texts.get)
        named = self.named.encode(self._named_items(xs)) if self.named.size else NO_ROWS
        return self._observed(xs, self.node.encode(*values), self.edge.encode(*values), named)

    def _observed(
        self, sentences: Sequence[Sentence], node: SparseRows, edge: SparseRows, named: SparseRows
    ) -> Observed:
        choices = NO_ROWS
        if self.dictionary:
            allowed = [self.dictionary.get(word, ()) for sentence in sentences for word in sentence.words]
            choices = SparseRows.from_lengths(list(map(len, allowed)), list(itertools.chain.from_iterable(allowed)))
        features = node.beside(named, len(self.node)) if self.named.size else node
        return Observed(features, edge if len(self.edge) else NO_ROWS, choices)

    def _values(self, sentences: Sequence[Sentence], number: Callable[[str], int]) -> tuple[Array, Array]:
        """The number of each [token, attribute]'s text, and the bounds of each token's sentence."""
        lengths = list(map(len, sentences))
        starts = offsets(lengths)
        values = np.empty((starts[-1], len(self.attributes)), np.int32)
        columns = zip(*([one.words, *one.columns] for one in sentences if one.words), strict=True)
        for column, parts in enumerate(columns):
            cells = list(itertools.chain.from_iterable(parts))
            distinct = FeatureIndex(cells)
            own = [place for place, name in enumerate(self.attributes) if self._column_of.get(name, 0) == column]
            functions = [self._of_word.get(self.attributes[place], str) for place in own]
            table = np.array([[number(function(text)) for function in functions] for text in distinct.names], np.int32)
            values[:, own] = table[distinct.numbers(cells)]
        return values, np.repeat(np.column_stack([starts[:-1], starts[1:]]), lengths, axis=0)

    def _named_items(self, sentences: Sequence[Sentence]) -> list[list[dict[str, Any]]]:
        if not (self.lexicon or self.gazetteer.names or self.function or self.needs_extra):
            return []
        return [self._named_of(sentence) for sentence in sentences]

    def _named_of(self, sentence: Sentence) -> list[dict[str, Any]]:
        items: list[dict[str, Any]] = [{"lexicon": listed_tags(self.lexicon, word)} for word in sentence.words]
        tokens = list(zip(sentence.words, *sentence.columns, strict=True)) if sentence.columns else list(sentence.words)
        for position, (item, names) in enumerate(zip(items, self.gazetteer.features(sentence.words), strict=True)):
            item.update(dict.fromkeys(names, 1))
            item["function"] = self.function(tokens, position) if self.function else None
            item["extra"] = sentence.extra[position] if self.needs_extra and sentence.extra is not None else None
        return items

    def name(self, feature: int, on_edge: bool) -> str:
        if not on_edge and feature >= len(self.node):
            return self.named.name(feature - len(self.node))
        return (self.edge if on_edge else self.node).name(feature, self.texts)

    def save(self) -> dict[str, Any]:
        return {
            "kind": "words",
            "layout": tuple(self.layout),
            "templates": list(map(str, self.templates)),
            "lexicon": self.lexicon,
            "gazetteer": self.gazetteer.names,
            "texts": self.texts.names,
            "keys": [self.node.index.keys, self.edge.index.keys],
            "named": self.named.index.names,
            "dictionary": self.dictionary,
            "column_samples": self.column_samples,
            "needs_extra": self.needs_extra,
        }

    @classmethod
    def load(cls, saved: dict[str, Any], tags: TagSet, options: Options) -> WordFeatures:
        check_types(saved, layout=tuple[bool, int, tuple[int, ...], tuple[int, ...]], needs_extra=bool)
        check_types(saved, lexicon=Lexicon, gazetteer=dict[str, list[str]])
        check_types(saved, texts=list[str], dictionary=dict[object, list[int]], column_samples=list[set])
        layout = Columns(*saved["layout"])
        templates = parse_templates(enumerate(saved["templates"]), layout.inputs, bool(saved["lexicon"]))
        self = cls(layout, templates, saved["lexicon"], Gazetteer(saved["gazetteer"]), options)
        self.texts, self.named = FeatureIndex(saved["texts"]), NamedFeatures(saved["named"])
        self.node, self.edge = self._template_features(*saved["keys"])
        self.dictionary, self.needs_extra = saved["dictionary"], saved["needs_extra"]
        self.column_samples = saved["column_samples"]
        sound = all(0 <= column < layout.width for column in layout.inputs + layout.tags) and bool(layout.tags)
        sound = sound and len(self.column_samples) == len(layout.inputs) - 1
        sound = sound and (layout.width == len(CONLLU) or not layout.conllu)
        for features in (self.node, self.edge):
            numbers, texts = features.index.keys[:, 0], features.index.keys[:, 1:]
            # A template with fewer parts is padded with 0, even where there are no texts.
            known = (numbers >= 0) & (numbers < len(features.templates))
            if not known.all() or ((texts < AFTER) | (texts >= max(len(self.texts), 1))).any():
                raise InputError("its features name templates or texts that it does not have")
        if not sound or not all(0 <= tag < len(tags) for listed in self.dictionary.values() for tag in listed):
            raise InputError("its columns or its tag dictionary are inconsistent")
        return self


def _commonest(cells: Any) -> set[str]:
    return {text for text, _ in Counter(itertools.chain.from_iterable(cells)).most_common(200)}


def _tag_dictionary(sentences: Sequence[Sentence], ys: Sequence[Any], tags: TagSet, least: int) -> dict[str, list[int]]:
    """The tags of each word that occurs at least `least` times."""
    counts = Counter(word for sentence in sentences for word in sentence.words)
    found: dict[str, set[int]] = {word: set() for word, count in counts.items() if count >= least}
    for sentence, y in zip(sentences, ys, strict=True):
        for word, tag in zip(sentence.words, tags.inward(y), strict=False):
            found.get(word, set()).update(tags.siblings(tags.get(tag)))
    return {word: sorted(own) for word, own in found.items()}
