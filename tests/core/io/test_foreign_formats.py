"""A file of another format is refused by that format's name."""

import zlib

import pytest

import svmstruct
from helpers.containers import in_container
from svmstruct import InputError
from svmstruct.blocks import guess_format, wrong_format_hint

PLUGINS = ["multiclass", "chain", "tagger", "ner", "pcfg", "ranking", "graph"]
OF_RECORDS = " or ".join(
    f"--plugin {name}" for name in ["graph", "multiclass", "multilabel", "ner", "ranking", "tagger"]
)
UNREAD = {
    "ARFF": "% kites\n@RELATION kites\n@attribute span numeric\n@attribute kind {box,delta}\n@data\n1,box\n2,delta\n",
    "brat": "T1\tPER 0 7\tAda Fox\nT2\tLOC 12 16\tRome\nR1\tLives Arg1:T1 Arg2:T2\n",
    "WebAnno": "#FORMAT=WebAnno TSV 3.3\n#T_SP=custom.Span|value\n\n\n#Text=Ada\n1-1\t0-3\tAda\tPER\t\n",
    "XML": '<?xml version="1.0"?>\n<s>\n<w tag="N">kites</w>\n<w tag="V">fly</w>\n</s>\n',
    "PDF": b"%PDF-1.7\n%\xe2\xe3\n",
    "SQLite": b"SQLite format 3\0" + bytes(16),
    ".xls": b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1" + bytes(16),
    "DocBin": zlib.compress(b"\x86\xa7version"),
}


@pytest.mark.parametrize("plugin", PLUGINS)
@pytest.mark.parametrize("name", UNREAD)
def test_a_format_that_nothing_reads_is_refused_by_name(name, plugin, write):
    with pytest.raises(InputError, match=f"{name}.*, which is not read; \\w+") as refusal:
        svmstruct.learn(write("data", UNREAD[name]), plugin)
    assert "--plugin" not in str(refusal.value)


@pytest.mark.parametrize(
    ("text", "readers"),
    [
        ('{"tokens":["Kites","fly"],"tags":["N","V"]}', OF_RECORDS),
        ("__label__toy a red kite\n__label__food hot soup", "--plugin multiclass"),
        ("N\tw=kites\tend=s\nV\tw=fly\tend=y\n\nN\tw=soup\tend=p", "--plugin chain"),
        ("Kites/N fly/V\n\nSoup/N cools/V", "--plugin ner or --plugin tagger"),
        ("<S ID=1>\n(S (N kites) (V fly))\n</S>", "--plugin parser or --plugin pcfg"),
    ],
)
def test_the_hint_names_the_plugins_that_read_a_format(text, readers):
    assert wrong_format_hint(text.split("\n"), "svmlight").endswith(f"which {readers} reads")


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("kites\tNumber=Plur\nfly\tTense=Pres\n\nsoup\tNumber=Sing", "columns"),
        ("and/or CC\n1/2 CD\n\nkm/h NN", "columns"),
        ("[ PUNCT\n{ PUNCT\n\n< SYM", "columns"),
        ("__label__toy\ta red kite\n__label__food\tsome hot soup", "labelled-text"),
        ("T1\ta red kite\nT2\tsome hot soup", "labelled-text"),
        ("1/2/2024 3/4/2024", None),
    ],
)
def test_lookalikes_keep_their_format(text, expected):
    assert guess_format(text.split("\n")) == expected


@pytest.mark.parametrize("plugin", ["chain", "pcfg"])
@pytest.mark.parametrize("name", ["array.json", "book.xlsx", "table.parquet", "stream.arrow", "table.feather"])
def test_records_are_sent_to_the_plugins_that_read_them(name, plugin, tmp_path):
    path = in_container(name, tmp_path, [{"text": "a red kite", "label": "toy"}, {"text": "hot soup", "label": "food"}])
    with pytest.raises(InputError, match=f"which {OF_RECORDS} reads"):
        svmstruct.learn(path, plugin)
