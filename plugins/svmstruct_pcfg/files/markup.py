"""What stands between trees: SGML or XML tags, and comments."""

import re

_BLOCK_ENDS = {"<!--": "-->", "/*": "*/", "/~*": "*~/"}
_MARKUP = re.compile(
    r"""\s*(?:
        (?P<block><!--|/\*|/~\*)
      | <(?P<element>[\w:.-]+)(?:\s[^<>]*)?>[^<>(]*</(?P=element)>  # an element with text, but with no tree
      | <[/?!]?[A-Za-z][^<>]*>
      | (?:\#|\*x\*|%|;|//).*
    )""",
    re.VERBOSE,
)


class Markup:
    """Passes over markup, line after line. It remembers a comment that goes on in the next line."""

    def __init__(self) -> None:
        self.awaited_end = ""

    def skip(self, line: str, position: int = 0) -> int:
        """The position after the markup that begins at `position`, if any does."""
        while True:
            if self.awaited_end:
                end = line.find(self.awaited_end, position)
                if end < 0:
                    return len(line)
                position, self.awaited_end = end + len(self.awaited_end), ""
            match = _MARKUP.match(line, position)
            if match is None:
                return position
            position, self.awaited_end = match.end(), _BLOCK_ENDS.get(match["block"], "")


def first_content(lines: list[str]) -> str:
    """The first line that has more than markup, without the markup at its start."""
    markup = Markup()
    return next((rest for line in lines if (rest := line[markup.skip(line) :].strip())), "")
