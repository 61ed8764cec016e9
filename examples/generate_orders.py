"""Write data/orders.*.jsonl: invented messages to a shop, labelled by this script, as a labelling tool exports them."""

import json
import random
import re
from pathlib import Path

FILLERS = {
    "PRODUCT": "desk lamp, kettle, oak table, rain jacket, tent, cello case, toaster, wool blanket, garden hose, "
    "office chair, bookshelf, coffee grinder, bicycle pump, mirror, camping stove, floor lamp, doormat, teapot",
    "CITY": "Leeds, Porto, New York, Graz, Lyon, Cape Town, Osaka, Turku, Ghent, San Diego, Cork, Basel, Tartu, Quito",
    "DATE": "Monday, 3 May, last Friday, 21 June, Tuesday, 9 March, Saturday, 30 October, next Thursday, "
    "Easter, Sunday",
}
MESSAGES = [
    "Please send the PRODUCT to CITY by DATE.",
    "My PRODUCT arrived broken on DATE.",
    "I ordered a PRODUCT on DATE and it is still in CITY.",
    "Is the PRODUCT in stock in your CITY shop?",
    "We move to CITY on DATE. Can the PRODUCT go there instead?",
    "Thanks for the quick answer, the PRODUCT works well.",
    "Your driver could not find our street in CITY.",
    "Please send the invoice to Accounts again.",
    "DATE suits me, but I need the PRODUCT and the PRODUCT together.",
    "The parcel left CITY on DATE without my PRODUCT.",
]


def record(number, messages, share, chance):
    """Only the first `share` of each type's fillers are used, so that the test data can have new ones."""
    text, spans = "", []
    for piece in re.split(f"({'|'.join(FILLERS)})", chance.choice(messages)):
        if piece in FILLERS:
            fillers = FILLERS[piece].split(", ")
            filler = chance.choice(fillers[: round(share * len(fillers))])
            spans.append([len(text), len(text) + len(filler), piece])
            text += filler
        else:
            text += piece
    return {"id": number, "text": text, "label": spans}


if __name__ == "__main__":
    chance = random.Random(0)
    for name, count, messages, share in [("train", 80, MESSAGES[:-2], 0.7), ("test", 40, MESSAGES, 1)]:
        lines = [json.dumps(record(number, messages, share, chance)) + "\n" for number in range(1, count + 1)]
        (Path(__file__).parent / f"data/orders.{name}.jsonl").write_text("".join(lines), encoding="utf-8")
