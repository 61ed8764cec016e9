"""Sentences of words for any structure: their readers, a tokeniser, and features from templates and word lists."""

from svmstruct.blocks import allow_uncompiled
from svmstruct_words.attachment import AttachmentScorer
from svmstruct_words.columns import Columns
from svmstruct_words.cutting import Cutting
from svmstruct_words.features.featuriser import Featuriser, TokenRows
from svmstruct_words.features.numbering import Keys, renumbered
from svmstruct_words.features.templates import PreviousTagError
from svmstruct_words.features.withholding import withhold_rare_entries
from svmstruct_words.given_spans import Span
from svmstruct_words.options import FEATURE_OPTIONS, READER_OPTIONS
from svmstruct_words.readers.conllu import is_own as is_conllu
from svmstruct_words.readers.dependencies import (
    is_tree,
    read_dependencies,
    read_predicted_heads,
    read_relations,
    with_heads,
)
from svmstruct_words.readers.files import read_for_model, read_tagged
from svmstruct_words.readers.predicted import read_predicted
from svmstruct_words.readers.writing import with_tags
from svmstruct_words.sentences import Sentence, Source
from svmstruct_words.spans import Mention, SpanScheme, SpanTags, mentions, tagged_texts
from svmstruct_words.tokenizer import tokenize

allow_uncompiled(__name__)

__all__ = [
    "FEATURE_OPTIONS",
    "READER_OPTIONS",
    "AttachmentScorer",
    "Columns",
    "Cutting",
    "Featuriser",
    "Keys",
    "Mention",
    "PreviousTagError",
    "Sentence",
    "Source",
    "Span",
    "SpanScheme",
    "SpanTags",
    "TokenRows",
    "is_conllu",
    "is_tree",
    "mentions",
    "read_dependencies",
    "read_for_model",
    "read_predicted",
    "read_predicted_heads",
    "read_relations",
    "read_tagged",
    "renumbered",
    "tagged_texts",
    "tokenize",
    "with_heads",
    "with_tags",
    "withhold_rare_entries",
]
