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
    "json": "a JSON document",
    "xlsx": "an .xlsx workbook",
    "parquet": "a Parquet file",
    "arrow": "an Arrow file",
    "fasttext": "fastText's format",
    "crfsuite": "CRFsuite's format",
    "slashes": "word/TAG lines",
}
_CONTAINERS = ("jsonl", "json", "xlsx", "parquet", "arrow")
# What no bundled plugin reads, and the way to a format that they do.
_UNREAD = {
    "arff": ("Weka's ARFF format", "save it as CSV from Weka's Explorer"),
    "xml": ("XML", "export its records as CSV or JSON Lines"),
    "brat": ("brat's standoff format", "convert it to CoNLL's columns with brat's tools/anntoconll.py"),
    "webanno": ("WebAnno's TSV format", "export it from INCEpTION or WebAnno as CoNLL 2002 or CoNLL-U"),
    "xls": ("an .xls workbook or another old Office file", "save it as .xlsx or CSV"),
    "ods": ("an OpenDocument file", "save it as .xlsx or CSV"),
    "zip": ("a zip archive", "unpack it, unless it is a model given in the place of data"),
    "docbin": ("a spaCy DocBin or other zlib data", "write each Doc's to_json() as a line of JSON"),
    "pdf": ("a PDF file", "extract its text, as pdftotext does"),
    "sqlite": ("an SQLite database", "export a table with: sqlite3 -header -csv FILE 'select * from TABLE'"),
    "utf-32": ("UTF-32", "save it as UTF-8"),
}
# Formats that their first bytes show.
_OPENINGS = {
    "xlsx": rb"PK\x03\x04.*xl/(workbook|worksheets)",
    "ods": rb"PK\x03\x04.{26}mimetypeapplication/vnd\.oasis",
    "zip": rb"PK\x03\x04",
    "parquet": rb"PAR1\x15",
    "arrow": rb"ARROW1\0|\xff{4}..\0\0",
    "xls": rb"\xd0\xcf\x11\xe0",
    "docbin": rb"x\x9c",
    "pdf": rb"%PDF-\d",
    "sqlite": rb"SQLite format 3\0",
    "utf-32": rb"\xff\xfe\0\0|\0\0\xfe\xff",
    "webanno": rb"(\xef\xbb\xbf)?#FORMAT=WebAnno",
}


def refusal(opening: bytes) -> str | None:
    """Why the file that begins with these bytes is not read as text, if they show another format."""
    found = next((name for name, magic in _OPENINGS.items() if re.match(magic, opening, re.DOTALL)), None)
    if found is None:
        return None
    cause = f"this is {_with_readers(found)}"
    return f"{cause} from an uncompressed file" if found in _CONTAINERS else cause


def guess_format(head: Sequence[str]) -> str | None:
    """The name of the format that most of a file's first lines are in, or None. `head` is as from `TextFile.head()`.

    svmlight         `label index:value ...`
    svmlight-qid     the same, with a `qid:` on the first line
    brackets         trees such as `(S (N kites) (V fly))`
    conllu           ten columns with tabs between them, of which the first numbers the words
    columns          as many columns on every line, at least two, with blank lines between sequences
    labelled-text    a label, a tab and a text of three words or more
    table            cells with commas or semicolons between them
    jsonl            a JSON object on each line
    json             one JSON document
    fasttext         `__label__NAME text`
    crfsuite         a tag and features such as `w=kites`, with tabs between them
    slashes          a sentence of `word/TAG` on each line
    arff, xml, brat  formats that no bundled plugin reads

    Lines that begin with # do not count. Plain text gives None, and any name is only a guess.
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

    It begins with "; ", and is empty if the format is accepted or unknown. The names are those of `guess_format`.
    If no plugin reads it, the clause names the format and a way out. Plugins say what they read through `FORMAT.PLUGIN`
    entry points in the group `svmstruct.formats`, where the format `records` stands for all their containers.
    """
    found = guess_format(head)
    if found is None or found in accepted or found.removesuffix("-qid") in accepted:
        return ""
    return f"; the file looks like {_with_readers(found)}"


def _with_readers(name: str) -> str:
    claims = [point.name.partition(".") for point in entry_points(group="svmstruct.formats")]
    plugins = {plugin for claim, _, plugin in claims if claim == name or (claim == "records" and name in _CONTAINERS)}
    title, remedy = _UNREAD.get(name, (_TITLES.get(name, f"the {name} format"), ""))
    readers = " or ".join(f"--plugin {plugin}" for plugin in sorted(plugins)) or "no installed plugin"
    return f"{title}, which {readers} reads" if plugins or not remedy else f"{title}, which is not read; {remedy}"
