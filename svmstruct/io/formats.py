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
_MARKUP_LINE = re.compile(r"\s*<.*>\s*")
_LONGEST_LINE = 2000
# Formats with a mark of their own: a pattern for the start of the file, and one for most of its lines.
_MARKED_FORMATS = {
    "jsonl": (r'\{\s*"[^"\n]*"\s*:', r'\{\s*".*'),
    "json": (r'\[\s*(\{\s*"|\[\s*("|\{))|\{\s*"[^"\n]*"\s*:', r".*"),
    "arff": (r"(?i)(%.*\n\s*)*@relation\s", r".*"),
    "xml": (r"<\?xml\s", r"<.*"),
    "brat": (r"", r"T\d+\t\S+ \d+ \d+(;\d+ \d+)*\t.*|[REAMN]\d+\t\S+ (\S+:)?[TE]\d+\b.*|E\d+\t\S+:T\d+.*"),
    "fasttext": (r"", r"(__label__\S+ +)+\S.*"),
    "crfsuite": (r"", r"[^\t]+(\t[^\t=]+=[^\t]*){2}(\t.*)?"),
    "slashes": (r"", r"\S+/[^\s/]*[A-Z][^\s/]*( +\S+/[^\s/]+)+"),
}
# How a message calls a format, where its short name would not do.
_TITLES = {
    "jsonl": "JSON Lines",
    "json": "one JSON document (not JSON Lines, with a record on each line)",
    "arff": "Weka's ARFF format",
    "xml": "XML",
    "brat": "brat's standoff format",
    "fasttext": "fastText's format",
    "crfsuite": "CRFsuite's format",
    "slashes": "word/TAG lines",
}
_BINARY_FORMATS = {
    rb"PK\x03\x04": "a zip archive (a model or a spreadsheet?)",
    rb"PAR1\x15": "a Parquet file",
    rb"ARROW1\0|\xff{4}..\0\0": "an Arrow file",
    rb"\xd0\xcf\x11\xe0": "an .xls workbook or another old Office file",
    rb"x\x9c": "a spaCy DocBin or other zlib data",
    rb"\xff\xfe\0\0|\0\0\xfe\xff": "UTF-32 (save it as UTF-8)",
    rb"%PDF-\d": "a PDF file",
    rb"SQLite format 3\0": "an SQLite database",
}


def binary_refusal(opening: bytes) -> str | None:
    """Why the file that begins with these bytes is not read as text, if they show another format."""
    if re.match(rb"PK\x03\x04.*xl/(workbook|worksheets)", opening, re.DOTALL):
        return f"this is not a text file but an .xlsx workbook, which {_readers('xlsx')} reads"
    for magic, title in _BINARY_FORMATS.items():
        if re.match(magic, opening, re.DOTALL):
            return f"this is {title}, not a text file"
    return None


def guess_format(head: Sequence[str]) -> str | None:
    """The name of the format that a file's first lines are in, or None.

    The names are svmlight, svmlight-qid, brackets, conllu, columns, labelled-text, table, jsonl, fasttext, crfsuite and
    slashes, and for formats that no bundled plugin reads, json, arff, xml and brat.
    """
    lines = [_shortened(line) for line in head if line.strip()]
    data = [line for line in lines if not line.lstrip().startswith("#")]
    if not data:
        return None
    if _is_svmlight(data):
        return "svmlight-qid" if "qid:" in data[0] else "svmlight"
    if _TREE_OPENING.match("\n".join([line for line in data if not _MARKUP_LINE.fullmatch(line)][:2])):
        return "brackets"
    for name, (start, usual_line) in _MARKED_FORMATS.items():
        if re.match(start, "\n".join(data).lstrip()) and _mostly([re.fullmatch(usual_line, x.strip()) for x in data]):
            return name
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

    If no plugin reads it, the clause names the format and says so. Plugins say what they read through `FORMAT.PLUGIN`
    entry points in the group `svmstruct.formats`.
    """
    found = guess_format(head)
    if found is None or found in accepted or found.removesuffix("-qid") in accepted:
        return ""
    title = _TITLES.get(found, f"the {found} format")
    return f"; the file looks like {title}, which {_readers(found)} reads"


def _readers(format_name: str) -> str:
    claims = [point.name.partition(".") for point in entry_points(group="svmstruct.formats")]
    plugins = [plugin for name, _, plugin in sorted(claims) if name == format_name]
    return " or ".join(f"--plugin {plugin}" for plugin in plugins) or "no installed plugin"
