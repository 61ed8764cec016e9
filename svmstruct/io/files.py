"""Output files: checked before the work, and replaced only when whole."""

from __future__ import annotations

import contextlib
import os
import secrets
import shutil
import sys
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import BinaryIO

from svmstruct.base.errors import InputError, PathLike
from svmstruct.io.decoding import reading_as
from svmstruct.io.text import TextFile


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


def check_outputs(outputs: Iterable[PathLike | None], inputs: Iterable[PathLike | None] = ()) -> None:
    """Refuse, before any work is done, outputs that cannot be written or would overwrite an input or each other."""
    taken = [path for path in inputs if path is not None]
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
        if path is not None and os.path.isfile(path) and _holds_text(path):
            raise InputError(
                "this output would overwrite a text file, which may be data; name another, or delete it first", path
            )


def _holds_text(path: PathLike) -> bool:
    # Latin-1 takes any bytes, so that data in an unknown encoding is protected too.
    with contextlib.suppress(InputError), reading_as("latin-1"):
        filled_lines = [line for line in TextFile(path).head() if line.strip()]
        return len(filled_lines) > 1
    return False


def _is_standard_input(path: Path) -> bool:
    with contextlib.suppress(OSError):
        return os.path.samestat(os.fstat(0), path.stat())
    return False


def _overlaps(output: Path, other: Path) -> bool:
    if output == other:
        return True
    return output.exists() and other.exists() and (output.samefile(other) or other in output.parents)
