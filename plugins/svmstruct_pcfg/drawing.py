"""Drawing a tree, for a terminal or as SVG."""

from __future__ import annotations

from html import escape

from svmstruct.blocks import printable
from svmstruct_pcfg.trees import Tree

_LEVEL = 32
_DEEPEST_INDENT = 60


def as_drawing(tree: Tree) -> str:
    """A line for each node, indented below its parent, so that a long sentence is no wider than a short one."""
    count, children = len(tree.brackets), tree.children()
    indents, lines = {}, []
    for node, parent in tree.walk():
        text = tree.brackets[node].label if node < count else f"{tree.tags[node - count]} {tree.words[node - count]}"
        if parent < 0:
            indents[node] = ""
            lines.append(text)
            continue
        is_last = children[parent][-1] == node
        lines.append(indents[parent] + ("└─ " if is_last else "├─ ") + text)
        indents[node] = (indents[parent] + ("   " if is_last else "│  "))[: 3 * _DEEPEST_INDENT]
    return "".join(line + "\n" for line in lines)


def _text(x: float, y: float, content: str, attributes: str = "") -> str:
    return f'<text x="{x:.0f}" y="{y:.0f}"{attributes}>{escape(printable(content))}</text>'


def as_svg(tree: Tree, other: Tree | None = None) -> str:
    """The words stand in a row, and each phrase midway above its children. What the `other` tree lacks is red."""
    count, children = len(tree.brackets), tree.children()
    xs = [0.0] * count  # nodes are numbered as in `Tree.walk`
    heights = [0] * (count + len(tree.words))
    width = 0.0
    for word, tag in zip(tree.words, tree.tags, strict=True):
        room = 7.5 * max(len(word), len(tag), 3) + 10
        xs.append(width + room / 2)
        width += room
    for node in reversed(range(count)):
        xs[node] = (xs[children[node][0]] + xs[children[node][-1]]) / 2
        heights[node] = 1 + max(heights[child] for child in children[node])
    ys = [14 + _LEVEL * (heights[0] - height) for height in heights]

    other, red = other or tree, ' fill="#c00" font-weight="bold"'
    shapes, lines, in_other = [], [], set(other.brackets)
    for node, bracket in enumerate(tree.brackets):
        shapes.append(_text(xs[node], ys[node], bracket.label, "" if bracket in in_other else red))
        lines += [f"M{xs[node]:.0f} {ys[node] + 4}L{xs[child]:.0f} {ys[child] - 12}" for child in children[node]]
    for node, (word, tag, other_tag) in enumerate(zip(tree.words, tree.tags, other.tags, strict=True), count):
        shapes.append(_text(xs[node], ys[node], tag, "" if tag == other_tag else red))
        shapes.append(_text(xs[node], ys[node] + 16, word, ' font-style="italic"'))
    size = f'width="{width:.0f}" height="{ys[-1] + 24}" viewBox="0 0 {width:.0f} {ys[-1] + 24}"'
    style = 'font-family="sans-serif" font-size="12" text-anchor="middle"'
    edges = f'<path d="{"".join(lines)}" stroke="#999"/>'
    return f'<svg xmlns="http://www.w3.org/2000/svg" {size} {style}>{edges}{"".join(shapes)}</svg>'
