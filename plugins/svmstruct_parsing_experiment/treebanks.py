"""The treebanks that the experiment runs on, split into training, development and test sentences."""

from __future__ import annotations

import re
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from svmstruct import InputError
from svmstruct.blocks import read_lines
from svmstruct_corpora import locate
from svmstruct_parsing_experiment.toy import toy_trees
from svmstruct_pcfg import Tree, read_trees

MAX_LENGTH = 10
_PENN_SECTIONS = {"train": range(2, 22), "dev": [24], "test": [22]}


class Treebank(NamedTuple):
    name: str
    caveat: str
    train: list[Tree]
    dev: list[Tree]
    test: list[Tree]


def load_treebank(name: str) -> Treebank:
    if name == "toy":
        caveat = "These trees are synthetic: the figures show how the parsers can differ, and nothing about language."
        return Treebank("toy", caveat, toy_trees(300, 0), toy_trees(100, 1), toy_trees(300, 2))
    if name == "gum":
        caveat = (
            "The treebanks differ: ours is GUM and the published one is the Penn Treebank. Compare gains, not levels."
        )
        return Treebank("GUM", caveat, *_gum(locate("gum")))
    caveat = (
        "This is the published set-up; the sentence counts show how closely your copy and our preprocessing match it."
    )
    return Treebank("Penn Treebank", caveat, *_penn(Path(name)))


def _short_trees(files: Iterable[Path], split: str, folder: Path) -> list[Tree]:
    trees = [tree for file in files for tree in read_trees(file) if len(tree.words) <= MAX_LENGTH]
    if not trees:
        raise InputError(f"there is no {split} sentence of at most {MAX_LENGTH} tokens", folder)
    return trees


def _gum(folder: Path) -> tuple[list[Tree], list[Tree], list[Tree]]:
    split_of, heading = {}, ""
    for _, line in read_lines(folder / "splits.md"):
        if line.startswith("## "):
            heading = line[3:].strip()
        elif document := re.fullmatch(r"\s*\* (\S+)\s*", line):
            split_of[document[1]] = heading
    files = sorted(folder.glob("const/*.ptb"))
    train, dev, test = (
        _short_trees((file for file in files if split_of.get(file.stem) == split), split, folder)
        for split in ("train", "dev", "test")
    )
    return train, dev, test


def _penn(folder: Path) -> tuple[list[Tree], list[Tree], list[Tree]]:
    """The files wsj_SSNN.mrg anywhere below the folder, where SS is the section."""
    if not folder.is_dir():
        raise InputError("--treebank takes gum, toy or the folder of a Penn Treebank", folder)
    sections = []
    for file in sorted(folder.rglob("*")):
        if match := re.fullmatch(r"wsj_(?P<section>\d\d)\d\d\.mrg(\.gz)?", file.name.lower()):
            sections.append((int(match["section"]), file))
    splits = {}
    for split, wanted in _PENN_SECTIONS.items():
        files = [file for section, file in sections if section in wanted]
        if not files:
            raise InputError(f"there is no file wsj_{wanted[0]:02}NN.mrg; sections 02 to 22 and 24 are needed", folder)
        splits[split] = _short_trees(files, split, folder)
    return splits["train"], splits["dev"], splits["test"]
