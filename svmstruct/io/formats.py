"""Telling common file formats apart by their first lines."""

import re
from collections.abc import Sequence
from importlib.metadata import entry_points

_ENTRY = r"\d+:[-+.\w]*"
_ROW_WITH_TIME = re.compile(r"[^\s,;]*[,;]\S* \d\d?:\d\d\S*\s*")
_SVMLIGHT_LINE = re.compile(rf"\s*(\S+\s+)?((qid|sid|cost):\S+\s+)*({_ENTRY}|qid:\d+)(\s+(\w+:\S*))*\s*(#.*)?")


def guess_format(head: Sequence[str]) -> str | None:
    """One of svmlight, svmlight-qid, brackets, conllu, columns, labelled-text and table, or None."""
    lines = [_shortened(line) for line in head if line.strip()]
    data = [line for line in lines if not line.lstrip().startswith("#")]
    if not data:
        return None
    with_features = [line for line in data if len(line.split()) > 1 or ":" in line]
    # Below a header, a row that ends in a time of day, such as `a,2024-05-01 10:30`, is no SVMlight.
    has_header = any(":" not in line and re.search("[,;]", line) for line in data)
    ends_in_times = has_header and _mostly([_ROW_WITH_TIME.fullmatch(line) for line in data if ":" in line])
    if not ends_in_times and _mostly([_SVMLIGHT_LINE.fullmatch(line) for line in with_features]):
        return "svmlight-qid" if "qid:" in data[0] else "svmlight"
    if re.match(r"\s*\(\s*\(|\s*\([^\s()]+\s*\(", "\n".join(data[:2])):
        return "brackets"
    if _mostly([re.match(r"\d+([-.]\d+)?(\t[^\t]*){9}$", line.rstrip()) for line in data]):
        return "conllu"
    if _mostly([re.match(r"[^\t]+\t\S+( \S+){2}", line) for line in data]):
        return "labelled-text"
    widths = {len(line.split()) for line in data if not line.startswith("-DOCSTART-")}
    if len(widths) == 1 and min(widths) > 1 and not all(line.strip() for line in head[:-1]):
        return "columns"
    if any(_mostly([separator in line for line in data]) and len(data[0].split()) < 3 for separator in ",;"):
        return "table"
    return None


def _shortened(line: str) -> str:
    """The start of a long line, cut between words if it has any. It is never blank."""
    if len(line) <= 2000:
        return line
    start = line.lstrip()[:2000]
    return start.rpartition(" ")[0] or start


def _mostly(tests: Sequence[object]) -> bool:
    return 2 * sum(map(bool, tests)) > len(tests)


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
