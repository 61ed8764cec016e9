"""Turn the public corpora into the files that the benchmarks time: `python benchmarks/prepare.py DIR`."""

import logging
import re
import sys
from pathlib import Path
from zipfile import ZipFile

from scipy.io import loadmat

from svmstruct.blocks import FeatureIndex
from svmstruct_corpora import locate

# For words and for parts of speech: how far an n-gram of each length may reach from the token.
REACH = [{1: 2, 2: 1}, {1: 2, 2: 2, 3: 2}]


def svmlight_line(label: int, numbers: list[int], qid: int | None = None) -> str:
    return " ".join([str(label), *([f"qid:{qid}"] if qid else []), *(f"{n + 1}:1" for n in sorted(numbers))]) + "\n"


def ngrams(columns: list[tuple[str, ...]], token: int) -> list[tuple[object, ...]]:
    return [
        (column, first - token, cells[first : first + length])
        for column, (cells, reaches) in enumerate(zip(columns, REACH, strict=False))
        for length, reach in reaches.items()
        for first in range(max(token - reach, 0), min(token + reach + 1, len(cells)) - length + 1)
    ]


def write_chunk(folder: Path) -> None:
    archive, features, tags = ZipFile(locate("conll2000")), FeatureIndex(), FeatureIndex()
    for split, number in [("train", features.add), ("test", features.get)]:
        with (folder / f"chunk.{split}.dat").open("w") as file:
            for qid, block in enumerate(archive.read(f"conll2000/{split}.txt").decode().strip().split("\n\n"), 1):
                columns = list(zip(*map(str.split, block.splitlines()), strict=True))
                for token, tag in enumerate(columns[-1]):
                    numbers = [found for found in map(number, ngrams(columns, token)) if found >= 0]
                    file.write(svmlight_line(tags.add(tag) + 1, numbers, qid))


def write_ocr(folder: Path) -> None:
    """Fold 0 is the test set. `letters` has the same lines without their words."""
    lines: dict[str, list[str]] = {f"{name}.{split}": [] for name in ("ocr", "letters") for split in ("train", "test")}
    for qid, record in enumerate(loadmat(locate("ocr"), squeeze_me=True)["dataset"], 1):
        split = "train" if record["fold"].item() else "test"
        for letter, image in zip(record["word"].item(), record["pixels"].item(), strict=True):
            ink = image.ravel().nonzero()[0].tolist()
            lines[f"ocr.{split}"].append(svmlight_line(int(letter) + 1, ink, qid))
            lines[f"letters.{split}"].append(svmlight_line(int(letter) + 1, ink))
    for name, content in lines.items():
        (folder / f"{name}.dat").write_text("".join(content))


def write_gum(folder: Path) -> None:
    gum = locate("gum")
    for split, listing in re.findall(r"^## (train|test)$([^#]*)", (gum / "splits.md").read_text("utf-8"), re.MULTILINE):
        documents = [path for path in sorted(gum.glob("const/*.ptb")) if path.stem in listing.split()]
        (folder / f"gum.{split}.ptb").write_bytes(b"\n".join(map(Path.read_bytes, documents)))


def write_spanish(folder: Path) -> None:
    archive = ZipFile(locate("conll2002"))
    (folder / "esp.train.conll").write_bytes(archive.read("conll2002/esp.train"))
    (folder / "esp.test.conll").write_bytes(archive.read("conll2002/esp.testb"))


if __name__ == "__main__":
    logging.basicConfig(level=logging.INFO, format="%(message)s")
    target = Path(sys.argv[1] if len(sys.argv) == 2 else sys.exit(__doc__))
    target.mkdir(parents=True, exist_ok=True)
    write_chunk(target)
    write_ocr(target)
    write_gum(target)
    write_spanish(target)
