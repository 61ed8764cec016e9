"""Options for a plugin to declare. Each has the name of the keyword argument that it stands for."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import Any

from svmstruct import Option
from svmstruct.blocks import bounded, path_or_value
from svmstruct_pretrained import OPTIONS as PRETRAINED_OPTIONS
from svmstruct_words.counting import counting_name
from svmstruct_words.readers.choices import column_list
from svmstruct_words.readers.files import FORMATS

_CODE = "FILE.py:FUNCTION"


class SortedEntries(dict[str, Any]):
    """A word list from Python. A model stores its options, and the list may have come in the order of a text.

    Not being plain data, it is left out of a checkpoint's options, which may have it in any order.
    """


def _word_list(value: Any) -> Any:
    if not isinstance(value, Mapping):
        return path_or_value(value)
    entries = {str(key): own if isinstance(own, str) else sorted(set(map(str, own))) for key, own in value.items()}
    return SortedEntries(sorted(entries.items()))


def _file_option(name: str, help: str, metavar: str = "FILE", kind: Callable[[Any], Any] = path_or_value) -> Option:
    return Option(name, kind, metavar=metavar, names_input=True, help=help)


READER_OPTIONS = (
    Option(
        "format",
        choices=FORMATS,
        stage="both",
        help="the input (default: detected)",
        scope="file",
    ),
    Option("word_column", metavar="COLUMN", help="a number from 1, or a name (default: found by content; FORM)"),
    Option(
        "tag_column",
        column_list,
        metavar="COLUMNS",
        help="several are joined; MISC:KEY is a key of CoNLL-U's MISC (default: found by content; UPOS)",
    ),
    Option(
        "feature_columns",
        column_list,
        metavar="COLUMNS",
        help="further inputs, separated by commas, or none (default: the others that are of use; none in CoNLL-U)",
    ),
    Option("text_field", stage="both", metavar="NAME", help="the text's field in records (default: detected)"),
    Option("tokens_field", stage="both", metavar="NAME", help="the tokens' field in records (default: detected)"),
    Option("label_field", stage="both", metavar="NAME", help="the field of the spans or tags (default: detected)"),
    Option(
        "offsets",
        counting_name,
        stage="both",
        metavar="WAY",
        help="how spans count: characters, utf-16, crlf-as-one, inclusive or others (default: as the spans show)",
        scope="file",
    ),
)

FEATURE_OPTIONS = (
    _file_option("templates", "feature templates, ours or CRF++'s, in place of the default ones"),
    _file_option("lexicon", "words with their possible tags, as features", kind=_word_list),
    _file_option("gazetteer", "lists of names, as features", "FILE[,FILE…]", _word_list),
    Option(
        "feature_function", path_or_value, help="more features: f(tokens, i)", stage="both", metavar=_CODE, is_code=True
    ),
    Option(
        "sentence_features",
        path_or_value,
        help="dense features: f(tokens) gives a matrix with a row per token",
        stage="both",
        metavar=_CODE,
        is_code=True,
    ),
    Option(
        "tokenizer",
        path_or_value,
        help=f"for plain text: default, whitespace, characters, cjk or {_CODE} (default: as the training tokens are)",
        stage="both",
        is_code=True,
        scope="run",  # the featuriser itself remembers that of training
    ),
    Option("min_count", bounded(int, 1), 1, "keep only template features seen this often", metavar="N"),
    *PRETRAINED_OPTIONS,
)
