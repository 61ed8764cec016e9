"""Output files: checked before the work, and replaced only when whole."""

from __future__ import annotations

import contextlib
import os
import re
import secrets
import shutil
import sys
import zipfile
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any, BinaryIO

from svmstruct.base.errors import InputError, PathLike
from svmstruct.io.patterns import files_of
from svmstruct.io.text import byte_chunks


def _is_stream(path: PathLike) -> bool:
    """A device or a pipe, such as /dev/null, is written to and must never be replaced."""
    return os.path.exists(path) and not os.path.isfile(path) and not os.path.isdir(path)


def _is_standard_output(path: PathLike) -> bool:
    return os.fspath(path) in ("-", "/dev/stdout")


def _scratch_beside(target: Path) -> Path:
    return target.with_name(f".{target.name[:100]}.{secrets.token_hex(4)}.part")


def _cannot_write(path: PathLike, error: OSError) -> InputError:
    return InputError(f"cannot be written: {error.strerror or error}", path)


@contextlib.contextmanager
def atomic_write(path: PathLike) -> Iterator[BinaryIO]:
    """Open a binary file that takes the place of `path` only if the block ends well. "-" is standard output."""
    if _is_standard_output(path):
        yield sys.stdout.buffer
        sys.stdout.buffer.flush()
        return
    target = Path(os.path.realpath(path))
    scratch = _scratch_beside(target)
    try:
        if _is_stream(path):
            with open(path, "wb") as stream:
                yield stream
            return
        with open(scratch, "xb") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        if target.exists():
            shutil.copymode(target, scratch)
        scratch.replace(target)
    except BrokenPipeError:
        raise
    except OSError as error:
        raise _cannot_write(path, error) from None
    finally:
        with contextlib.suppress(OSError):
            scratch.unlink()


def check_outputs(outputs: Iterable[PathLike | None], inputs: Iterable[Any] = ()) -> None:
    """Refuse, before any work is done, outputs that cannot be written or would overwrite an input or each other."""
    taken: list[PathLike] = [path for data in inputs for path in files_of(data) or ()]
    for path in outputs:
        if path is None or _is_standard_output(path) or _is_stream(path):
            continue
        target = Path(os.path.realpath(path))
        is_redirected = "-" in taken and _is_standard_input(target)
        if is_redirected or any(_overlaps(target, Path(os.path.realpath(other))) for other in taken):
            raise InputError("this output would overwrite a file that the command also uses", path)
        if target.is_dir() or os.fspath(path).endswith(os.sep):
            raise InputError("cannot be written: it is a folder", path)
        if target.exists() and not os.access(target, os.W_OK):
            raise InputError("cannot be written: it is read-only", path)
        try:
            probe = _scratch_beside(target)
            probe.touch(exist_ok=False)
            probe.unlink()
        except OSError as error:
            raise _cannot_write(path, error) from None
        taken.append(path)


def refuse_data(outputs: Iterable[PathLike | None]) -> None:
    """A model or a checkpoint must not replace examples, as `learn TRAIN TEST` would by a slip."""
    for path in outputs:
        if path is not None and os.path.isfile(path) and (kind := _kind_of_data(os.fspath(path))):
            raise InputError(
                f"this output would overwrite {kind}, which may be data; name another, or delete it first", path
            )


def _kind_of_data(path: str) -> str | None:
    with contextlib.suppress(OSError, zipfile.BadZipFile), zipfile.ZipFile(path) as archive:
        return None if "header.json" in archive.namelist() else "a workbook or an archive"
    try:
        opening = next(byte_chunks(path), b"")
    except InputError as error:  # a zip archive that cannot be opened is most likely a damaged model
        return None if "zip archive" in error.cause else "a file of another kind"
    # Latin-1 stands for all encodings that extend ASCII. One line is hardly data, unless it is JSON.
    for encoding in ("latin-1", "utf-16-le", "utf-16-be", "utf-32-le", "utf-32-be"):
        text = opening.decode(encoding, "replace").strip()
        if "\0" not in text and re.search(r'[\r\n]|\[\s*[\[{]\s*"', text):
            return "a text file"
    return None


def _is_standard_input(path: Path) -> bool:
    with contextlib.suppress(OSError):
        return os.path.samestat(os.fstat(0), path.stat())
    return False


def _overlaps(output: Path, other: Path) -> bool:
    if output == other:
        return True
    return output.exists() and other.exists() and (output.samefile(other) or other in output.parents)
