"""A file of another format is refused by that format's name."""

import zipfile
import zlib

import pytest

import svmstruct
from svmstruct import InputError
from svmstruct.blocks import guess_format, wrong_format_hint

PLUGINS = ["multiclass", "chain", "tagger", "ner", "pcfg"]
UNREAD = {
    "ARFF": "% kites\n@RELATION kites\n@attribute span numeric\n@attribute kind {box,delta}\n@data\n1,box\n2,delta\n",
    "brat": "T1\tPER 0 7\tAda Fox\nT2\tLOC 12 16\tRome\nR1\tLives Arg1:T1 Arg2:T2\n",
    "JSON document": '[\n  {"text": "a red kite", "label": "toy"},\n  {"text": "hot soup", "label": "food"}\n]\n',
    "XML": '<?xml version="1.0"?>\n<s>\n<w tag="N">kites</w>\n<w tag="V">fly</w>\n</s>\n',
    "Parquet": b"PAR1\x15\x04\x15\0\0PAR1",
    ".xls": b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1" + bytes(16),
    "DocBin": zlib.compress(b"\x86\xa7version"),
}


@pytest.mark.parametrize("plugin", PLUGINS)
@pytest.mark.parametrize("name", UNREAD)
def test_a_format_that_nothing_reads_is_refused_by_name(name, plugin, write):
    with pytest.raises(InputError, match=name) as refusal:
        svmstruct.learn(write("data", UNREAD[name]), plugin)
    assert "--plugin" not in str(refusal.value)


@pytest.mark.parametrize(
    ("text", "readers"),
    [
        ('{"tokens":["Kites","fly"],"tags":["N","V"]}', "--plugin multiclass or --plugin ner or --plugin tagger"),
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


def test_a_workbook_is_sent_to_the_plugin_that_reads_it(tmp_path):
    with zipfile.ZipFile(tmp_path / "kites.xlsx", "w") as archive:
        archive.writestr("xl/workbook.xml", "<workbook/>")
    with pytest.raises(InputError, match="workbook, which --plugin multiclass reads"):
        svmstruct.learn(tmp_path / "kites.xlsx", "ner")
