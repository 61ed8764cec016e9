"""Every form of a file of word vectors gives the same vectors, or says what is wrong with it."""

import bz2
import gzip
import io
import lzma
import zipfile

import numpy as np
import pytest

from svmstruct import InputError
from svmstruct_pretrained import vector_files
from svmstruct_pretrained.vector_files import read_vectors

WORDS = ["</s>", "quay", "Ægir", "渡船", "7"]


def as_text(table, words=WORDS):
    lines = [" ".join([word, *map(str, row)]) for word, row in zip(words, table, strict=True)]
    return "\n".join(["{} {}".format(*table.shape), *lines]).encode()


def as_binary(table, words=WORDS, end=b"\n", encoding="utf-8"):
    entries = [word.encode(encoding) + b" " + row.tobytes() + end for word, row in zip(words, table, strict=True)]
    return b"%d %d\n" % table.shape + b"".join(entries)


def quick_bz2(content):
    return bz2.compress(content, compresslevel=1)


def zipped(content, names=("README.txt", "__MACOSX/._sea.vec", "sea.vec")):
    with zipfile.ZipFile(whole := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name in names:
            archive.writestr(name, content if name.startswith("sea") else "notes")
    return whole.getvalue()


@pytest.mark.parametrize("pack", [bytes, gzip.compress, bz2.compress, quick_bz2, lzma.compress, zipped])
@pytest.mark.parametrize("spell", [as_text, as_binary, lambda table: as_binary(table, end=b"")])
def test_every_form_gives_the_same_vectors(spell, pack, write, monkeypatch):
    monkeypatch.setattr(vector_files, "_CHUNK", 100)
    random = np.random.default_rng(0)
    for width in [*range(1, 12), 400]:
        table = random.normal(size=(len(WORDS), width)).astype("<f4")
        words, vectors = zip(*read_vectors(str(write("vectors", pack(spell(table))))), strict=True)
        assert list(words) == WORDS
        assert np.array_equal(vectors, table.astype(np.float16))


TABLE = np.arange(10, dtype="<f4").reshape(5, 2)


def test_binary_words_are_composed_and_one_that_was_cut_off_is_left_out(write):
    content = as_binary(TABLE, ["cafe\u0301", "b", "c", "d", "eé"]).replace("eé".encode(), "eé".encode()[:-1])
    assert [word for word, _ in read_vectors(str(write("vectors", content)))] == ["café", "b", "c", "d"]


@pytest.mark.parametrize(
    "content, cause",
    [
        (as_binary(TABLE)[:-3], "cut off at vector 5 of 5"),
        (as_binary(TABLE) + b"more", "goes on after the 5 vectors"),
        (as_binary(TABLE + np.float32("nan")), "vector 1 of the binary file needs numbers"),
        (as_binary(TABLE, list("éàüab"), encoding="latin-1"), "3 of its words are not UTF-8"),
        (gzip.compress(as_binary(TABLE))[:-12], "damaged or cut off"),
        (zipped(as_text(TABLE))[:-30], "damaged or cut off"),
        (zipped(as_text(TABLE), ["sea.50d.txt", "sea.100d.txt"]), "holds sea.100d.txt, sea.50d.txt; unpack it"),
        (zipped(as_text(TABLE) + b"\nlast 1"), "7.*a word and 2 numbers"),
        ((793712314).to_bytes(4, "little") + bytes(20), "fastText's binary model; give its .vec file"),
    ],
    ids=range(9),
)
def test_a_bad_file_is_named(content, cause, write):
    with pytest.raises(InputError, match=f"vectors.*{cause}"):
        list(read_vectors(str(write("vectors", content))))
