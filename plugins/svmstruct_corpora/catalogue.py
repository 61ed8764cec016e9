"""Which corpora there are, where they are published, and on what terms."""

from __future__ import annotations

import os
from importlib.resources import files
from typing import NamedTuple

_HOST = "https://raw.githubusercontent.com"
_NLTK = "nltk/nltk_data/5db857e6f7df11eabb5e5665836db9ec8df07e28/packages/corpora"


class Corpus(NamedTuple):
    """`path` is the corpus's file or folder in a data folder, and `source` the same in a repository at one commit."""

    path: str
    source: str
    credit: str
    terms: str

    def checksums(self) -> dict[str, str]:
        """The SHA-256 of each file, by its path in a data folder."""
        lines = files(__package__).joinpath("checksums.txt").read_text(encoding="ascii").splitlines()
        return {name: digest for digest, name in map(str.split, lines) if name.partition("/")[0] == self.path}

    def address(self, name: str) -> str:
        host = os.environ.get("SVMSTRUCT_MIRROR") or _HOST
        return f"{host.rstrip('/')}/{self.source}{name.removeprefix(self.path)}"


CORPORA = {
    "gum": Corpus(
        "gum",
        "amir-zeldes/gum/72ce5ac14978a324c2fd18d49484e65292cbe316",
        "Zeldes (2017) and the annotators that its LICENSE.txt names",
        "CC BY 4.0 for the annotations; the texts have various CC licences, some non-commercial",
    ),
    "treebank": Corpus(
        "treebank.zip", f"{_NLTK}/treebank.zip", "a sample of the Penn Treebank, © LDC 1995", "non-commercial use"
    ),
    "conll2000": Corpus(
        "conll2000.zip", f"{_NLTK}/conll2000.zip", "Tjong Kim Sang and Buchholz (2000)", "see its README"
    ),
    "conll2002": Corpus(
        "conll2002.zip",
        f"{_NLTK}/conll2002.zip",
        "Tjong Kim Sang (2002); annotated at TALP, CLiC and the University of Antwerp",
        "research only",
    ),
    "movie_reviews": Corpus("movie_reviews.zip", f"{_NLTK}/movie_reviews.zip", "Pang and Lee (2004)", "see its README"),
    "ud-afrikaans": Corpus(
        "ud-afrikaans",
        "UniversalDependencies/UD_Afrikaans-AfriBooms/a6dd726120c8bf1a0f8fb40f6a9ca15e880a192a",
        "Dirix, Augustinus, van Niekerk and the AfriBooms annotators",
        "CC BY-SA 4.0",
    ),
    "ud-german-gsd": Corpus(
        "ud-german-gsd",
        "UniversalDependencies/UD_German-GSD/297fcf350481058d0737a27f0f8fd03b2eadd67a",
        "McDonald et al. (2013) and the Universal Dependencies contributors",
        "CC BY-SA 4.0",
    ),
    "ocr": Corpus(
        "ocr.mat",
        "dalab/dissolve-struct/67f37377b74c32cf05d8f43a0e3658a10864f9bf/data/ocr.mat",
        "collected by Kassel; subset by Taskar, Guestrin and Koller (2003)",
        "ask its authors",
    ),
    "trec": Corpus(
        "trec",
        "trangnt08/q_class_en/3ffc1b21503e89e5eab6bf12ab9eb46d16a14851/data",
        "Li and Roth (2002)",
        "ask its authors",
    ),
}
