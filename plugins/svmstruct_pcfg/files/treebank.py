"""Reading bracketed trees."""

from __future__ import annotations

import contextlib
import logging
import os
import re
import tempfile
import zipfile
import zlib
from collections import Counter
from collections.abc import Iterable, Iterator
from pathlib import Path

from svmstruct import InputError
from svmstruct.blocks import TextFile, reading_as, wrong_format_hint
from svmstruct_pcfg.files.annotation import Cleaner
from svmstruct_pcfg.files.leaves import usual_leaves
from svmstruct_pcfg.files.markup import Markup, first_content
from svmstruct_pcfg.trees import ROOT, ROOT_SPELLINGS, Bracket, Sentence, Tree, is_well_formed, unescape

log = logging.getLogger("svmstruct")
MAX_DEPTH = 100_000
MAX_UNPACKED = 2**32
HEAD_LINES = 1000
_EMPTY_TAG = "-NONE-"
_TREE_SUFFIXES = (".mrg", ".ptb", ".tree", ".trees", ".penn", ".prd", ".parse", ".psd")
# A whole leaf, whose word may be a bare bracket; an opening with its label; a closing; a word on a line of its own.
_ITEM = re.compile(r"\(\s*([^\s()]+)\s+([^\s()]+|[()])\)|(\()\s*([^\s()]*)|(\))|([^\s()]+)", re.ASCII)


class _Builder:
    """Collects one tree, leaving out empty elements, the phrases that hold nothing else, and function tags."""

    def __init__(self) -> None:
        self.words: list[str] = []
        self.tags: list[str] = []
        self.labels: list[str] = []
        self.spans: list[list[int]] = []
        self.open: list[int] = []
        self._just_opened = False
        self._word: str | None = None

    def begin(self, label: str) -> None:
        self._no_loose_word()
        if self.open and label in (ROOT, "TOP") and self.words:
            raise InputError("unbalanced brackets: this tree is still open where the next one begins")
        if len(self.open) >= MAX_DEPTH:
            raise InputError(f"the tree is deeper than the limit of {MAX_DEPTH:,}")
        self.open.append(len(self.labels))
        self.labels.append(label)
        self.spans.append([len(self.words), 0])
        self._just_opened = True

    def leaf(self, tag: str, word: str) -> None:
        self._no_loose_word()
        self._just_opened = False
        if tag != _EMPTY_TAG:
            self.tags.append(tag)
            self.words.append(unescape(word))

    def text(self, word: str) -> None:
        self._no_loose_word()
        if not self._just_opened:
            raise InputError(f"the word {word!r} has no tag of its own; write (TAG {word})")
        if self.labels[-1]:
            self._word = word
        else:
            self.labels[-1] = word

    def _no_loose_word(self) -> None:
        if self._word is not None:
            raise InputError(f"the word {self._word!r} has no tag of its own; write (TAG {self._word})")

    def end(self) -> None:
        closed, word, self._word = self.open.pop(), self._word, None
        if word is not None:
            self.spans.pop()
            self.leaf(self.labels.pop(), word)
            return
        if self._just_opened:
            raise InputError(f"the bracket ({self.labels[closed]}) is empty")
        if closed and not self.labels[closed]:
            raise InputError("unbalanced brackets, or a bracket inside the tree has no label")
        self.spans[closed][1] = len(self.words)

    def tree(self) -> Tree:
        if not self.words:
            raise InputError("the tree has no words")
        spelling, *inner = self.labels or [ROOT]
        root = Bracket(ROOT if spelling in ROOT_SPELLINGS else _category(spelling), 0, len(self.words))
        phrases = (Bracket(_category(label), *span) for label, span in zip(inner, self.spans[1:], strict=True))
        brackets = (root, *(phrase for phrase in phrases if phrase.start < phrase.end))
        return Tree(tuple(self.words), tuple(self.tags), brackets, spelling if root.label == ROOT else ROOT)


def _category(label: str) -> str:
    return label if label.startswith("-") else re.split("[-=]", label)[0] or label


def trees_in(lines: Iterable[tuple[int, str]], path: str | None, left_out: Counter[str]) -> Iterator[Tree]:
    """The trees with all their annotation. The markup between them is counted in `left_out`."""
    builder, markup, began, last_markup = _Builder(), Markup(), 0, 0
    try:
        for number, line in lines:
            position = 0
            while True:
                if not builder.open and (after := markup.skip(line, position)) > position:
                    left_out["line{s} of markup or comments"] += last_markup != number
                    position, last_markup = after, number
                item = _ITEM.search(line, position)
                if item is None:
                    break
                position = item.end()
                tag, word, opening, label, closing, text = item.groups("")
                # A stray closing bracket ends a tree early; what is indented after it still belongs to that tree.
                if not builder.open and (not began or (not closing and not line[0].isspace())):
                    began = number
                if opening:
                    builder.begin(label)
                    continue
                if tag:
                    builder.leaf(tag, word)
                elif not builder.open:
                    if text:
                        raise InputError(f"expected a tree, found {text!r}")
                    raise InputError("unbalanced brackets: one ) too many")
                elif closing:
                    builder.end()
                else:
                    builder.text(text)
                if not builder.open:
                    yield builder.tree()
                    builder = _Builder()
        if builder.open:
            raise InputError("unbalanced brackets: the tree that begins here is never closed")
        if markup.awaited_end:
            began = last_markup
            raise InputError(f"the file ends inside a comment; close it with {markup.awaited_end}")
    except InputError as error:
        if error.path is not None:
            raise
        raise InputError(error.cause, path, began) from None


def parse_tree(text: str) -> Tree:
    """The tree that a bracketed string describes."""
    trees = list(trees_in(enumerate(text.split("\n"), 1), None, Counter()))
    if len(trees) != 1:
        raise InputError(f"expected one tree, found {len(trees)}")
    return trees[0]


def as_tree(y: object, length: int | None = None) -> Tree:
    """From a Tree or a bracketed string, for a sentence of `length` words. The searches trust what passes here."""
    tree = y if isinstance(y, Tree) else parse_tree(str(y))
    if not is_well_formed(tree):
        raise InputError(
            "a tree needs a tag for each word, and brackets that nest, in the order in which they open, with the "
            f"first over all the words; that of {' '.join(tree.words)[:60]!r} does not have them"
        )
    if length is not None and len(tree.words) != length:
        raise InputError(f"the tree does not fit its sentence of {length} words: {str(tree)[:60]}")
    return tree


def read_trees(path: str | os.PathLike[str]) -> Iterator[Tree]:
    """The trees of a file, or of the files of a folder or a zip in the order of their names."""
    return (tree for _, tree in read_treebank(TextFile(path), cleans=True))


def is_collection(path: str) -> bool:
    """Whether it is a folder or a zip archive."""
    is_zip = os.path.isfile(path) and zipfile.is_zipfile(path)
    return os.path.isdir(path) or (is_zip and not path.lower().endswith((".xlsx", ".ods", ".docx")))


def read_treebank(source: TextFile, cleans: bool) -> Iterator[tuple[Sentence, Tree]]:
    """The examples of a file, folder or zip, without their annotation if it `cleans`. A line says what was left out."""
    left_out: Counter[str] = Counter()
    with _as_files(source) as files:
        for file in files:
            yield from _file_examples(file, cleans, left_out)
    report(source.path, left_out)


@contextlib.contextmanager
def _as_files(source: TextFile) -> Iterator[Iterable[TextFile]]:
    if not is_collection(source.path):
        yield [source]
    elif os.path.isdir(source.path):
        yield map(TextFile, _files(Path(source.path)))
    else:
        with tempfile.TemporaryDirectory() as folder:
            _unpack(source.path, folder)
            try:
                with reading_as(source.encoding, folder):
                    files = list(map(TextFile, _files(Path(folder))))
                yield files
            except InputError as error:
                raise InputError(
                    error.cause, str(error.path or folder).replace(folder, source.path), error.line
                ) from None


def _unpack(path: str, folder: str) -> None:
    try:
        with zipfile.ZipFile(path) as archive:
            if sum(member.file_size for member in archive.infolist()) > MAX_UNPACKED:
                raise InputError(f"the archive holds more than the limit of {MAX_UNPACKED:,} bytes", path)
            archive.extractall(folder)
    except (zipfile.BadZipFile, zlib.error, RuntimeError, NotImplementedError) as error:
        raise InputError(f"the archive cannot be unpacked: {error}", path) from None


def report(path: str, left_out: Counter[str]) -> None:
    """The keys of `left_out` have {s} where their plural has an s."""
    counts = [f"{count:,} {kind.format(s='' if count == 1 else 's')}" for kind, count in left_out.items() if count]
    if counts:
        log.info("%s: left out %s", path, ", ".join(counts))


def _files(folder: Path) -> list[Path]:
    visible = [path for path in folder.rglob("*") if not any(p.startswith(".") for p in path.relative_to(folder).parts)]
    documentation = ("readme", "licen", "copying")
    files = sorted(path for path in visible if path.is_file() and not path.name.lower().startswith(documentation))
    # Beside files with a treebank's extension, the others are lists and notes, unless they too begin with a bracket.
    if any(TextFile(path).suffix in _TREE_SUFFIXES for path in files):
        return [path for path in files if TextFile(path).suffix in _TREE_SUFFIXES or _begins_like_a_tree(path)]
    return files


def _begins_like_a_tree(path: Path) -> bool:
    try:
        with reading_as("latin-1", path):  # any bytes pass, and the reader reports those that are wrong
            return first_content(TextFile(path).head()).startswith("(")
    except InputError:  # not text at all, or trees whose damage the reader should report
        with path.open("rb") as file:
            opening = file.read(2**16).replace(b"\0", b"").decode("ascii", "ignore")
        return first_content(opening.splitlines()).startswith("(")


def _file_examples(file: TextFile, cleans: bool, left_out: Counter[str]) -> Iterator[tuple[Sentence, Tree]]:
    head = file.head(HEAD_LINES)
    # The tags that some treebanks have around their trees make a file look like XML.
    hint = "" if first_content(file.head()).startswith("(") else wrong_format_hint(file.head(), "brackets")
    if hint and not any("(" in line for line in head):
        raise file.error(f"there are no trees{hint}")
    if rewrite := usual_leaves(head):
        log.info("%s: reading its leaves as (TAG word), without lemmas and with _ for a space", file.path)
    rewrite = rewrite or str
    cleaner = Cleaner(list(map(rewrite, head)), left_out)
    try:
        for tree in trees_in(((number, rewrite(line)) for number, line in file.lines()), file.path, left_out):
            if example := cleaner.example(tree) if cleans else (tree.sentence, tree):
                yield example
    except InputError as error:
        raise file.error(error.cause + hint, error.line) from None
