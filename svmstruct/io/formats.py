"""Telling common file formats apart by their first lines."""

import re
from collections.abc import Sequence
from importlib.metadata import entry_points

_ENTRY = r"\d+:[-+.\w]*"
_ROW_WITH_TIME = re.compile(r"[^\s,;]*[,;]\S* \d\d?:\d\d\S*\s*")
_SVMLIGHT_LINE = re.compile(rf"\s*(\S+\s+)?((qid|sid|cost):\S+\s+)*({_ENTRY}|qid:\d+)(\s+(\w+:\S*))*\s*(#.*)?")
_TREE_OPENING = re.compile(r"\s*\(\s*\(|\s*\([^\s()]+\s*\(")
_CONLLU_LINE = re.compile(r"\d+([-.]\d+)?(\t[^\t]*){9}$")
_LABEL_AND_TEXT = re.compile(r"[^\t]+\t\S+( \S+){2}")
_LONGEST_LINE = 2000


def guess_format(head: Sequence[str]) -> str | None:
    """One of svmlight, svmlight-qid, brackets, conllu, columns, labelled-text and table, or None."""
    lines = [_shortened(line) for line in head if line.strip()]
    data = [line for line in lines if not line.lstrip().startswith("#")]
    if not data:
        return None
    if _is_svmlight(data):
        return "svmlight-qid" if "qid:" in data[0] else "svmlight"
    if _TREE_OPENING.match("\n".join(data[:2])):
        return "brackets"
    if _mostly([_CONLLU_LINE.match(line.rstrip()) for line in data]):
        return "conllu"
    if _mostly([_LABEL_AND_TEXT.match(line) for line in data]):
        return "labelled-text"
    has_blank_lines = any(not line.strip() for line in head[:-1])
    if has_blank_lines and _has_even_columns(data):
        return "columns"
    if _is_table(data):
        return "table"
    return None


def _is_svmlight(data: list[str]) -> bool:
    # Below a header, a row that ends in a time of day, such as `a,2024-05-01 10:30`, is no SVMlight.
    has_header = any(":" not in line and re.search("[,;]", line) for line in data)
    if has_header and _mostly([_ROW_WITH_TIME.fullmatch(line) for line in data if ":" in line]):
        return False
    with_features = [line for line in data if len(line.split()) > 1 or ":" in line]
    return _mostly([_SVMLIGHT_LINE.fullmatch(line) for line in with_features])


def _has_even_columns(data: list[str]) -> bool:
    widths = {len(line.split()) for line in data if not line.startswith("-DOCSTART-")}
    return len(widths) == 1 and min(widths) > 1


def _is_table(data: list[str]) -> bool:
    if len(data[0].split()) >= 3:  # prose has commas too
        return False
    return _mostly(["," in line for line in data]) or _mostly([";" in line for line in data])


def _shortened(line: str) -> str:
    """The start of a long line, cut between words if it has any. It is never blank."""
    if len(line) <= _LONGEST_LINE:
        return line
    start = line.lstrip()[:_LONGEST_LINE]
    return start.rpartition(" ")[0] or start


def _mostly(tests: Sequence[object]) -> bool:
    passed = [test for test in tests if test]
    return len(passed) > len(tests) / 2


def wrong_format_hint(head: Sequence[str], *accepted: str) -> str:
    """A clause naming the plugins that read this file, if it looks like none of the `accepted` formats.

    Plugins say what they read through `FORMAT.PLUGIN` entry points in the group `svmstruct.formats`.
    """
    found = guess_format(head)
    if found is None or found in accepted or found.removesuffix("-qid") in accepted:
        return ""
    claims = [point.name.partition(".") for point in entry_points(group="svmstruct.formats")]
    readers = " or ".join(f"--plugin {plugin}" for name, _, plugin in sorted(claims) if name == found)
    return f"; the file looks like the {found} format, which {readers} reads" if readers else ""
