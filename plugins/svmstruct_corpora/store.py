"""Finding a corpus: in SVMSTRUCT_DATA, else in the user's cache, else by download."""

from __future__ import annotations

import hashlib
import logging
import os
from pathlib import Path

from svmstruct import InputError, UsageError
from svmstruct.blocks import atomic_write
from svmstruct_corpora.catalogue import CORPORA, Corpus

log = logging.getLogger("svmstruct")


def locate(name: str) -> Path:
    """The corpus's file or folder, downloaded into the user's cache if it is nowhere on this machine."""
    corpus = _announce(name)
    folder = _given_folder()
    if folder is not None and (folder / corpus.path).exists():
        if wrong := _lacking(corpus, folder):
            log.warning("%s: files missing or not as published: %d, such as %s", folder, len(wrong), wrong[0])
        return folder / corpus.path
    _complete(name, _cache())
    return _cache() / corpus.path


def fetch(name: str, folder: Path | None) -> Path:
    """Make `folder`, by default the cache, hold the corpus. Files that are there and whole are kept."""
    corpus, folder = _announce(name), folder or _cache()
    _complete(name, folder)
    return folder / corpus.path


def _announce(name: str) -> Corpus:
    if name not in CORPORA:
        raise UsageError(f"there is no corpus {name!r} (there are: {', '.join(CORPORA)})")
    log.info("%s: %s. Terms: %s.", name, CORPORA[name].credit, CORPORA[name].terms)
    return CORPORA[name]


def _given_folder() -> Path | None:
    given = os.environ.get("SVMSTRUCT_DATA")
    return Path(given) if given else None


def _cache() -> Path:
    import pooch

    return Path(pooch.os_cache("svmstruct"))


def _is_whole(path: Path, digest: str) -> bool:
    return path.is_file() and hashlib.sha256(path.read_bytes()).hexdigest() == digest


def _lacking(corpus: Corpus, folder: Path) -> list[str]:
    return [file for file, digest in corpus.checksums().items() if not _is_whole(folder / file, digest)]


def _local_copy(file: str, digest: str) -> Path | None:
    for folder in (_given_folder(), _cache()):
        if folder is not None and _is_whole(folder / file, digest):
            return folder / file
    return None


def _complete(name: str, folder: Path) -> None:
    corpus = CORPORA[name]
    checksums, lacking = corpus.checksums(), _lacking(corpus, folder)
    for number, file in enumerate(lacking):
        (folder / file).parent.mkdir(parents=True, exist_ok=True)
        copy = _local_copy(file, checksums[file])
        if copy is None and number % 25 == 0:
            log.info("downloading file %d of %d into %s", number + 1, len(lacking), folder)
        content = _download(name, corpus.address(file), checksums[file]) if copy is None else copy.read_bytes()
        with atomic_write(folder / file) as output:
            output.write(content)


def _download(name: str, address: str, digest: str) -> bytes:
    from svmstruct_corpora.download import download

    advice = f"To work offline, run `svmstruct fetch {name} --to DIR` elsewhere and set SVMSTRUCT_DATA to that folder"
    content = download(address, advice)
    if hashlib.sha256(content).hexdigest() != digest:
        raise InputError("the download does not match its checksum, and was not kept", address)
    return content
