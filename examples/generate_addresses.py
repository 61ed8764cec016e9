"""Write invented postal addresses with their fields, in the layout of a labelling tool."""

import json
import random
from pathlib import Path

STARTS = ["Alder", "Brook", "Chapel", "Fern", "Harbour", "Kiln", "Lark", "Mill", "Orchard", "Quarry", "Rook", "Willow"]
KINDS = ["Road", "Rd.", "Lane", "Street", "St.", "Way", "Close", "Hill"]
TOWNS = ["Fernby", "Millford", "Rookwick", "Upper Larkham", "St. Alder", "Kiln Hill", "Brookmere", "Willow Bay"]
FIRMS = ["Dairy", "Works", "Press", "Mill", "& Sons", "Ltd."]


def address(chance: random.Random) -> list[tuple[str, str]]:
    """Its fields, in one of the orders in which people write them."""
    number, street = (
        ("number", str(chance.randint(1, 180))),
        ("street", f"{chance.choice(STARTS)} {chance.choice(KINDS)}"),
    )
    town, postcode = ("town", chance.choice(TOWNS)), ("postcode", str(chance.randint(100, 9999)))
    firm = [("firm", f"{chance.choice(STARTS)} {chance.choice(FIRMS)}")] if chance.random() < 0.4 else []
    flat = [("flat", f"{chance.choice(['Flat', 'Unit'])} {chance.randint(1, 20)}")] if chance.random() < 0.3 else []
    house = [number, street] if chance.random() < 0.7 else [street, number]
    return [*firm, *flat, *house, *chance.sample([town, postcode], chance.choice([1, 2, 2, 2]))]


def record(chance: random.Random) -> str:
    text, spans = "", []
    for kind, piece in address(chance):
        spans.append([len(text), len(text) + len(piece), kind])
        text += piece + (", " if kind != "number" and chance.random() < 0.5 else " ")
    return json.dumps({"text": text.rstrip(", "), "label": spans}) + "\n"


if __name__ == "__main__":
    generator = random.Random(0)
    for name, count in {"train": 80, "test": 60}.items():
        lines = [record(generator) for _ in range(count)]
        (Path(__file__).parent / "data" / f"addresses.{name}.jsonl").write_text("".join(lines), encoding="utf-8")
