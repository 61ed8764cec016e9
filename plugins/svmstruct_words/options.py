"""Options for a plugin to declare. Each has the name of the keyword argument that it stands for."""

from __future__ import annotations

from svmstruct import Option
from svmstruct.blocks import bounded, path_or_value
from svmstruct_words.readers.layouts import column_list

_CODE = "FILE.py:FUNCTION"


def _file_option(name: str, help: str, metavar: str = "FILE") -> Option:
    return Option(name, path_or_value, metavar=metavar, names_input=True, help=help)


READER_OPTIONS = (
    Option(
        "format",
        choices=("columns", "conllu", "text"),
        stage="both",
        help="the input (default: detected)",
        scope="file",
    ),
    Option("word_column", metavar="COLUMN", help="a number from 1, or a CoNLL-U name (default: the first; FORM)"),
    Option("tag_column", column_list, metavar="COLUMNS", help="several are joined (default: the last; UPOS)"),
    Option(
        "feature_columns",
        column_list,
        metavar="COLUMNS",
        help="further inputs, separated by commas, or none (default: all others; none in CoNLL-U)",
    ),
)

FEATURE_OPTIONS = (
    _file_option("templates", "feature templates, ours or CRF++'s, in place of the default ones"),
    _file_option("lexicon", "words with their possible tags, as features"),
    _file_option("gazetteer", "lists of names, as features", "FILE[,FILE…]"),
    Option(
        "feature_function", path_or_value, help="more features: f(tokens, i)", stage="both", metavar=_CODE, is_code=True
    ),
    Option(
        "tokenizer",
        path_or_value,
        help=f"for plain text: default, whitespace or {_CODE}",
        stage="classify",
        is_code=True,
    ),
    Option("min_count", bounded(int, 1), 1, "keep only template features seen this often", metavar="N"),
)
