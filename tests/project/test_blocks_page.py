import re

import svmstruct.blocks
from helpers.reference import ROOT


def test_the_page_has_an_entry_for_just_the_exported_names():
    page = (ROOT / "docs/blocks.md").read_text(encoding="utf-8")
    first_cells = re.findall(r"^\| (`.*?) \|", page, re.MULTILINE)
    entries = re.findall(r"`(\w+)[^`]*`", " ".join(first_cells))
    assert sorted(entries) == sorted(svmstruct.blocks.__all__)
