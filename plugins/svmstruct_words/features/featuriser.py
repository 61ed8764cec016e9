"""All the features of a sentence's tokens."""

from __future__ import annotations

import copy
import dataclasses
import itertools
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, NamedTuple, get_type_hints

import numpy as np

from svmstruct import InputError
from svmstruct.blocks import (
    Array,
    FeatureIndex,
    MixedRows,
    NamedFeatures,
    Sample,
    SparseRows,
    TupleIndex,
    check_types,
    counted,
    mapped,
    offsets,
    path_or_value,
    user_function,
)
from svmstruct_pretrained import Pretrained
from svmstruct_words import upgrade
from svmstruct_words.columns import Columns, require_words_only
from svmstruct_words.cutting import Cutting
from svmstruct_words.features.matrices import Matrices, tokens_of
from svmstruct_words.features.numbering import Keys, renumbered, united
from svmstruct_words.features.template_features import TemplateFeatures, Tokens
from svmstruct_words.features.templates import Template, choose_templates, parse_templates, word_attribute
from svmstruct_words.features.word_lists import Gazetteer, Lexicon, WordLists, listed_tags
from svmstruct_words.sentences import Sentence
from svmstruct_words.tokenizer import as_sentence, find_tokenizer

_SAMPLE_SIZE = 200


class TokenRows(NamedTuple):
    """A row per token, the sentences end to end. `edges` has the features of the templates with `tag[-1]`."""

    nodes: SparseRows
    edges: SparseRows


class Featuriser:
    """Turns sentences into matrices with a row per token. Make one with `fit` or `load`.

    Template features come first, then the named ones: from lists, the user's function and `Sentence.extra`. Last come
    the dense ones: `Sentence.extra` where it is a matrix, those of `sentence_features`, and the pretrained ones.
    """

    def __init__(
        self,
        layout: Columns,
        templates: list[Template],
        lists: WordLists,
        cutting: Cutting,
        feature_function: Any,
        sentence_features: Any = None,
    ) -> None:
        self.layout = layout
        self.cutting = cutting
        self._templates = templates
        self._lists = lists
        self._function = _function_of(feature_function, "feature_function")
        self._matrices = Matrices(_function_of(sentence_features, "sentence_features"))

        self._attributes = sorted({attribute for template in templates for attribute, _ in template.parts})
        self._input_of = {f"column{column + 1}": number for number, column in enumerate(layout.inputs)}
        # What gives an attribute's text from the cell that it reads. The lexicon's depends on the sentence too.
        self._functions = [str if name in self._input_of else word_attribute(name) for name in self._attributes]

        # The rest is learnt by `fit`, or set by `load`.
        self._texts = FeatureIndex()
        self._named = NamedFeatures(())
        self._node, self._edge = self._without_keys()
        self._column_samples: list[set[str]] = []
        self._needs_extra = False

    def _without_keys(self) -> tuple[TemplateFeatures, TemplateFeatures]:
        """The templates of nodes and those of edges, with no features yet."""
        of_nodes = [template for template in self._templates if not template.on_edge]
        of_edges = [template for template in self._templates if template.on_edge]
        return TemplateFeatures(of_nodes, self._attributes), TemplateFeatures(of_edges, self._attributes)

    @classmethod
    def fit(
        cls,
        xs: Sequence[Any],
        *,
        templates: Any = None,
        lexicon: Any = None,
        gazetteer: Any = None,
        feature_function: Any = None,
        sentence_features: Any = None,
        tokenizer: Any = None,
        min_count: int = 1,
        edges: bool = False,
        encoder: Any = None,
        vectors: Any = None,
        as_before: bool = False,
    ) -> tuple[Featuriser, TokenRows]:
        """Number the features of these sentences, the commonest first, and return the featuriser with their rows.

        Each of the `xs` is a `Sentence`, a string, a list of words, or a list of (word, further columns…).
        All keywords but the last two mean what the tagger's options do:

        - `templates`: a file or a list of lines, in the place of the default ones.
        - `lexicon`: a file, or a mapping from words to tags. `gazetteer`: files, or a mapping from kinds to names.
          Sentences from `withhold_rare_entries` carry their lists, which are taken instead.
        - `feature_function`: f(tokens, i) gives more features of token i.
        - `sentence_features`: f(tokens) gives a matrix with a row per token.
        - `tokenizer`: a name or a function that cuts strings. It and the two above may be "FILE.py:FUNCTION".
          No code is saved, so give the functions to `load` again.
        - `min_count`: how often a template's feature must occur to be kept.
        - `encoder`: a frozen transformer's name or folder. `vectors`: a file of word vectors.
        - `edges`: allow templates with `tag[-1]`. Otherwise the default one is left out, and one of your own raises
          `PreviousTagError`.
        - `as_before`: pass `began_before(options, "0.2")`, so that an older checkpoint keeps its features and their
          order.
        """
        if len(xs) == 0:
            raise InputError("there are no sentences to take features from")
        first = as_sentence(xs[0], find_tokenizer(tokenizer))
        layout = first.layout or Columns.inputs_then_tag(1 + len(first.columns))
        lists = first.lists.whole if first.lists else WordLists.load(lexicon, gazetteer, cuts_finely=not as_before)
        templates = choose_templates(path_or_value(templates), layout.inputs, bool(lists.lexicon), edges)
        featuriser = cls(layout, templates, lists, Cutting(given=tokenizer), feature_function, sentence_features)
        featuriser._needs_extra = first.extra is not None
        _check_layouts(counted(lambda some: (x.layout for x in some if isinstance(x, Sentence)), xs))
        sentences = mapped(featuriser.sentence, xs)
        featuriser.cutting = Cutting.fit(sentences, tokenizer, min_count)
        matrices = featuriser._matrices.fit(sentences, encoder, vectors, as_before)
        featuriser._lists.warn_if_unused([sentence.words for sentence in sentences])
        for column in range(len(layout.inputs) - 1):
            featuriser._column_samples.append(_commonest(sentence.columns[column] for sentence in sentences))
        if isinstance(sentences, Sample):
            featuriser._number_by_survey(sentences, min_count)
            return featuriser, featuriser.encode(sentences)
        return featuriser, featuriser._number_features(sentences, min_count, matrices, keeps_order=as_before)

    def _number_by_survey(self, sentences: Sample, min_count: int) -> None:
        if self._has_named:
            self._named, _ = NamedFeatures.fit(mapped(self._named_of, sentences))
        texts, kept = renumbered(*united(sentences.survey(self._counted_keys)), min_count)
        self._texts = FeatureIndex(texts)
        self._node.index, self._edge.index = (TupleIndex(own.keys) for own in kept)

    def _counted_keys(self, sentences: Sequence[Sentence]) -> tuple[list[str], list[Keys]]:
        as_met = FeatureIndex()
        tokens = self._tokens(sentences, as_met.add)
        return as_met.names, [features.collect(tokens)[0] for features in self._without_keys()]

    def _number_features(
        self, sentences: Sequence[Sentence], min_count: int, matrices: list[Array], keeps_order: bool
    ) -> TokenRows:
        self._named, named = NamedFeatures.fit(self._named_items(sentences))

        as_met = FeatureIndex()
        tokens = self._tokens(sentences, as_met.add)
        node_keys, node_numbers = self._node.collect(tokens)
        edge_keys, edge_numbers = self._edge.collect(tokens)
        if keeps_order and min_count == 1:  # a bag then also had features outside the sentence, which never occur
            min_count = 0
        texts, (of_nodes, of_edges) = renumbered(as_met.names, [node_keys, edge_keys], min_count, keeps_order)
        self._texts = FeatureIndex(texts)
        nodes = self._node.settle(of_nodes, node_numbers)
        if self._named.size:
            nodes = nodes.beside(named, len(self._node))
        return TokenRows(self._beside(nodes, matrices), self._edge.settle(of_edges, edge_numbers))

    def _beside(self, nodes: SparseRows, matrices: list[Array]) -> SparseRows:
        return MixedRows.of(matrices, nodes, self._first_dense) if matrices else nodes

    def encode(self, xs: Sequence[Any]) -> TokenRows:
        """The rows of these sentences. Features that `fit` did not keep are left out."""
        sentences = [self.sentence(x) for x in xs]
        tokens = self._tokens(sentences, self._texts.get)
        nodes = self._node.encode(tokens)
        if self._named.size:
            nodes = nodes.beside(self._named.encode(self._named_items(sentences)), len(self._node))
        if self._matrices.size:
            nodes = self._beside(nodes, self._matrices.encode(sentences))
        return TokenRows(nodes, self._edge.encode(tokens))

    @property
    def _first_dense(self) -> int:
        return len(self._node) + self._named.size

    @property
    def _has_named_extra(self) -> bool:
        return self._needs_extra and not self._matrices.extra_width

    @property
    def size(self) -> int:
        """The number of columns of `TokenRows.nodes`."""
        return self._first_dense + self._matrices.size

    @property
    def edge_size(self) -> int:
        """The number of columns of `TokenRows.edges`."""
        return len(self._edge)

    @property
    def omits_transitions(self) -> bool:
        """Whether the templates are all CRF++'s and have no `B` line, which there means a model without transitions."""
        return all(template.crfpp and not template.on_edge for template in self._templates)

    def name(self, feature: int, on_edge: bool = False) -> str:
        if on_edge:
            return self._edge.name(feature, self._texts)
        if feature < len(self._node):
            return self._node.name(feature, self._texts)
        if feature >= self._first_dense:
            return self._matrices.name(feature - self._first_dense)
        return self._named.name(feature - len(self._node))

    def has_seen(self, input_number: int, text: str) -> bool:
        """Whether this text was common in one of the further inputs. Input 0 is the word, which has no sample."""
        return input_number > 0 and text in self._column_samples[input_number - 1]

    def sentence(self, x: Any) -> Sentence:
        """x as a Sentence, which must have the same inputs as those of training."""
        sentence = as_sentence(x, self.cutting.tokenizer)
        if sentence.layout is None and len(self.layout.inputs) < 1 + len(sentence.columns):
            sentence = self._with_inputs_alone(sentence)
        if sentence.words:
            self._check_columns(sentence)
        if self._needs_extra and sentence.extra is None:
            raise InputError("the model was trained with extra features for each token: give Sentence(..., extra=...)")
        return sentence

    def _with_inputs_alone(self, sentence: Sentence) -> Sentence:
        """From Python, a token may have all the columns of the training file but the tag, also those left out."""
        untagged = [column for column in range(self.layout.width) if column not in self.layout.tags]
        given = [sentence.words, *sentence.columns]
        if len(given) != len(untagged):
            return sentence
        words, *columns = (given[untagged.index(column)] for column in self.layout.inputs)
        return dataclasses.replace(sentence, words=words, columns=columns)

    def _check_columns(self, sentence: Sentence) -> None:
        if not sentence.columns:
            require_words_only(self.layout)
        further = len(self.layout.inputs) - 1
        lengths = {len(sentence.words), *map(len, sentence.columns)}
        if sentence.extra is not None:
            lengths.add(len(sentence.extra))
        if sentence.breaks and list(sentence.breaks) != sorted(set(sentence.breaks) & set(range(1, len(sentence)))):
            raise InputError("the breaks of a sentence must be places of its words, in rising order")
        if len(sentence.columns) != further or len(lengths) > 1:
            raise InputError(f"each token needs its word and {further} further columns")

    def _lists_for(self, sentence: Sentence) -> WordLists:
        return sentence.lists.shown if sentence.lists else self._lists

    def _lexicon_classes(self, sentence: Sentence) -> list[str]:
        lexicon = self._lists_for(sentence).lexicon
        return ["|".join(listed_tags(lexicon, word)) for word in sentence.words]

    def _tokens(self, sentences: Sequence[Sentence], number_of: Callable[[str], int]) -> Tokens:
        """Number the text of each token's attributes, working them out once for each distinct cell."""
        lengths = [len(sentence.words) for sentence in sentences]
        if any(sentence.breaks for sentence in sentences):
            lengths = [length for one in sentences for length in np.diff([0, *one.breaks, len(one)]).tolist()]
        starts = offsets(lengths)
        values = np.empty((starts[-1], len(self._attributes)), np.int32)
        inputs = ([sentence.words, *sentence.columns] for sentence in sentences if sentence.words)
        for input_number, cells_by_sentence in enumerate(zip(*inputs, strict=True)):
            cells = list(itertools.chain.from_iterable(cells_by_sentence))
            distinct = FeatureIndex(cells)
            # An attribute that names no column reads input 0, the word.
            own = {
                place: function
                for place, function in enumerate(self._functions)
                if function and self._input_of.get(self._attributes[place], 0) == input_number
            }
            table = [[number_of(function(text)) for function in own.values()] for text in distinct.names]
            values[:, list(own)] = np.array(table, np.int32)[distinct.numbers(cells)]
        if "lexicon" in self._attributes:
            classes = itertools.chain.from_iterable(map(self._lexicon_classes, sentences))
            values[:, self._attributes.index("lexicon")] = list(map(number_of, classes))
        sentence_bounds = np.column_stack([starts[:-1], starts[1:]])
        return Tokens(values, bounds=np.repeat(sentence_bounds, lengths, axis=0))

    @property
    def _has_named(self) -> bool:
        return bool(self._lists.lexicon or self._lists.gazetteer.names or self._function or self._has_named_extra)

    def _named_items(self, sentences: Sequence[Sentence]) -> list[list[dict[str, Any]]]:
        return [self._named_of(sentence) for sentence in sentences] if self._has_named else []

    def _named_of(self, sentence: Sentence) -> list[dict[str, Any]]:
        tokens = tokens_of(sentence)
        lexicon, gazetteer = self._lists_for(sentence)
        in_gazetteer = gazetteer.features(sentence.words)
        items = []
        for position, word in enumerate(sentence.words):
            item: dict[str, Any] = {"lexicon": listed_tags(lexicon, word)}
            item.update(dict.fromkeys(in_gazetteer[position], 1))
            if self._function:
                item["function"] = self._function(tokens, position)
            if self._has_named_extra and sentence.extra is not None:
                item["extra"] = sentence.extra[position]
            items.append(item)
        return items

    def with_only(self, of_nodes: Array, of_edges: Array) -> Featuriser:
        """A copy that need not know the features outside these masks, nor their texts. All keep their numbers."""
        other, first_named = copy.copy(self), len(self._node)
        node_keys, is_known_node = self._node.keys_of(of_nodes[:first_named])
        edge_keys, is_known_edge = self._edge.keys_of(of_edges)
        texts, (nodes, edges) = renumbered(self._texts.names, [node_keys, edge_keys], keeps_order=True)
        other._texts = FeatureIndex(texts)
        other._node, other._edge = self._without_keys()
        other._node.load_keys(nodes.keys, len(texts), is_known_node)
        other._edge.load_keys(edges.keys, len(texts), is_known_edge)
        other._named = self._named.with_only(of_nodes[first_named : self._first_dense])
        return other

    def save(self) -> dict[str, Any]:
        """Plain data for a plugin's `save_state`. It holds the word lists, but no code."""
        return {
            "layout": tuple(self.layout),
            "templates": list(map(str, self._templates)),
            "lexicon": self._lists.lexicon,
            "gazetteer": self._lists.gazetteer.names,
            "texts": self._texts.names,
            "keys": [self._node.index.keys, self._edge.index.keys],
            "is_known": [self._node.is_known, self._edge.is_known],
            "named": self._named.save()["names"],
            "column_samples": self._column_samples,
            "needs_extra": self._needs_extra,
            "dense_widths": [self._matrices.extra_width, self._matrices.function_width],
            "cutting": self.cutting.save(),
            "pretrained": self._matrices.pretrained and self._matrices.pretrained.save(),
        }

    @classmethod
    def load(
        cls,
        saved: Mapping[str, Any],
        *,
        feature_function: Any = None,
        sentence_features: Any = None,
        tokenizer: Any = None,
        encoder: Any = None,
    ) -> Featuriser:
        """The inverse of `save`. Code is not saved, so it is given again."""
        saved = upgrade.featuriser(saved)
        check_types(saved, layout=tuple, needs_extra=bool)
        layout, lexicon = Columns(*saved["layout"]), saved["lexicon"]
        check_types(layout._asdict(), **get_type_hints(Columns))
        if not layout.is_consistent():
            raise InputError("its columns are inconsistent")
        check_types(saved, lexicon=Lexicon, gazetteer=dict[str, list[str]], texts=list[str], column_samples=list[set])
        templates = parse_templates(enumerate(saved["templates"]), layout.inputs, bool(lexicon))
        lists, cutting = WordLists(lexicon, Gazetteer(saved["gazetteer"])), Cutting.load(saved["cutting"], tokenizer)
        featuriser = cls(layout, templates, lists, cutting, feature_function, sentence_features)
        featuriser._texts = FeatureIndex(saved["texts"])
        featuriser._named = NamedFeatures(saved["named"])
        featuriser._column_samples = saved["column_samples"]
        featuriser._needs_extra = saved["needs_extra"]
        featuriser._matrices.load_widths(saved["dense_widths"])
        featuriser._matrices.pretrained = Pretrained.load(saved["pretrained"], encoder)
        both = featuriser._node, featuriser._edge
        for features, keys, is_known in zip(both, saved["keys"], saved.get("is_known", [None, None]), strict=True):
            features.load_keys(keys, len(featuriser._texts), is_known)
        if len(saved["column_samples"]) != len(layout.inputs) - 1:
            raise InputError("its columns are inconsistent")
        return featuriser


def _function_of(source: Any, default_name: str) -> Callable[..., Any] | None:
    return user_function(path_or_value(source), default_name) if source else None


def _check_layouts(layouts: Iterable[Columns | None]) -> None:
    """Each of several files shows by itself which of its columns are inputs."""
    read = [layout for layout in layouts if layout is not None]
    for first, other in itertools.combinations(read, 2):
        has_other_roles = first.titles == other.titles and (first.inputs, first.tags) != (other.inputs, other.tags)
        if has_other_roles or len(first.inputs) != len(other.inputs):
            one, another = (", ".join(own.titles[column] for column in own.inputs) for own in (first, other))
            raise InputError(
                f"one file's inputs seem to be the columns {one}, and another's {another}; "
                "name them with --word-column, --feature-columns and --tag-column"
            )


def _commonest(cells_by_sentence: Iterable[Sequence[str]]) -> set[str]:
    counts = Counter(itertools.chain.from_iterable(cells_by_sentence))
    return set(sorted(counts, key=lambda text: (-counts[text], text))[:_SAMPLE_SIZE])
