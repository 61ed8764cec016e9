"""Write invented support tickets, for the guide to labelling: a few with labels, a pool without, and a test set."""

import json
import random
from pathlib import Path

SUBJECTS = {
    "billing": ["invoice", "refund", "receipt", "direct debit", "discount code", "monthly fee", "credit note"],
    "delivery": ["parcel", "courier", "tracking number", "pallet", "delivery slot", "customs form", "locker"],
    "account": ["password", "user name", "profile picture", "login link", "security key", "newsletter", "avatar"],
}
FRAMES = [
    "Something is wrong with my {}.",
    "Could you look at the {} for me?",
    "I have asked about the {} twice already.",
    "Where do I find out more about the {}?",
    "The {} was not what I expected.",
    "Please call me back, it concerns our {}.",
    "Nobody could explain the {} to us yesterday.",
]
OTHER_TEAM = {"billing": "delivery", "delivery": "account", "account": "billing"}

if __name__ == "__main__":
    tickets = [(frame.format(one), team) for team, own in SUBJECTS.items() for one in own for frame in FRAMES]
    random.Random(0).shuffle(tickets)
    records = [{"id": f"T{number}", "text": text, "label": team} for number, (text, team) in enumerate(tickets, 1)]
    slip = records[40] | {"label": OTHER_TEAM[records[40]["label"]]}
    files = {
        "first": records[:15],
        "pool": [{"id": record["id"], "text": record["text"]} for record in records[15:107]],
        "more": [slip if record["id"] == slip["id"] else record for record in records[:107]],
        "test": records[107:],
    }
    for name, own in files.items():
        path = Path(__file__).with_name("data") / f"tickets.{name}.jsonl"
        path.write_text("".join(json.dumps(record) + "\n" for record in own), encoding="utf-8")
