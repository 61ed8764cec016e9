"""The code in the last release's manual, with that release's examples/, runs on today's package."""

import io
import subprocess
import tarfile
from pathlib import PurePosixPath

import pytest

from helpers.pages import blocks_of, run_page
from helpers.reference import ROOT

LAST_RELEASE = "fbd3bf9"
# What CHANGELOG.md breaks on purpose: for a page or an example of that release, each (old text, upgraded text).
UPGRADE_STEPS = {
    # Named features are no longer numbered in the order in which they were met, so look each up by its name.
    "docs/blocks.md": [
        (
            'assert encoder.name(0) == "sky=grey"',
            "number = {encoder.name(feature): feature for feature in range(encoder.size)}",
        ),
        ("[{0: 1.0, 1: 3.0}, {2: 1.0}]", '[{number["sky=grey"]: 1.0, number["wind"]: 3.0}, {number["sky=blue"]: 1.0}]'),
    ],
}


def released_files():
    command = ["git", "-c", "core.autocrlf=false", "archive", LAST_RELEASE, "README.md", "docs", "examples"]
    try:
        archive = subprocess.run(command, cwd=ROOT, check=True, capture_output=True).stdout
    except (FileNotFoundError, subprocess.CalledProcessError):
        pytest.skip(f"this needs git, and a clone whose history has {LAST_RELEASE}", allow_module_level=True)
    with tarfile.open(fileobj=io.BytesIO(archive)) as files:
        return {one.name: files.extractfile(one).read() for one in files if one.isfile()}


def upgraded(files, steps):
    files = dict(files)
    for name, replacements in steps.items():
        for old, new in replacements:
            assert old.encode() in files[name], f"{name} of the last release lacks {old!r}"
            files[name] = files[name].replace(old.encode(), new.encode())
    return files


def examples_used(code, files):
    """Those whose name up to its first dot is in the code or in a script that it uses. Too many do no harm."""
    examples = [name for name in files if name.startswith("examples/") and not name.endswith(".md")]
    used, unread = set(), [code]
    while unread:
        text = unread.pop()
        found = {name for name in examples if PurePosixPath(name).name.partition(".")[0] in text} - used
        used |= found
        unread += [files[name].decode() for name in found if name.endswith(".py")]
    return used


def changed_pages(released, today):
    """The released pages that test_docs.py does not already run, since their code or its files have changed."""
    pages = []
    for page in (name for name in released if name.endswith(".md")):
        blocks = blocks_of(released[page].decode())
        still_begins_so = blocks_of(today.get(page, b"").decode())[: len(blocks)] == blocks
        used = examples_used("".join(block.code for block in blocks), released)
        if not still_begins_so or any(today.get(name) != released[name] for name in used):
            pages.append(page)
    return pages


RELEASED = upgraded(released_files(), UPGRADE_STEPS)
TODAY = {name: (ROOT / name).read_bytes() for name in RELEASED if (ROOT / name).exists()}


@pytest.mark.parametrize("page", changed_pages(RELEASED, TODAY))
def test_the_code_of_a_released_page_runs(page, tmp_path):
    for name, content in RELEASED.items():
        if name.startswith("examples/"):
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_bytes(content)
    run_page(page, RELEASED[page].decode(), tmp_path)


PAGE = b"Words.\n\n```sh\npython examples/count.py\n```\n"
MANUAL = {"a.md": PAGE, "examples/count.py": b"open('fish.txt')", "examples/fish.txt": b"1", "examples/owls.txt": b"1"}


@pytest.mark.parametrize(
    ("changes", "runs_again"),
    [
        ({"a.md": PAGE.replace(b"Words", b"Other words")}, False),
        ({"a.md": PAGE + b"\n```python\nprint()\n```\n"}, False),
        ({"examples/owls.txt": b"2"}, False),
        ({"a.md": PAGE.replace(b".py", b".py --all")}, True),
        ({"a.md": PAGE.replace(b"```sh", b"```console")}, True),
        ({"examples/count.py": b""}, True),
        ({"examples/fish.txt": b"2"}, True),
    ],
)
def test_a_page_runs_again_if_its_code_or_files_changed(changes, runs_again):
    assert changed_pages(MANUAL, MANUAL | changes) == (["a.md"] if runs_again else [])


def test_a_page_that_is_gone_runs_with_its_upgrade_step():
    released = upgraded(MANUAL, {"a.md": [("count.py", "count.py --all")]})
    assert changed_pages(released, {}) == ["a.md"]
    assert blocks_of(released["a.md"].decode())[0].code == "python examples/count.py --all\n"
