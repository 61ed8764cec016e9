"""One corpus of entities, written in each layout, scheme and spelling. Nothing here comes from the product."""

import csv
import io
import json

# For each scheme: the letters of a single token, and of the first, inner and last of several.
LETTERS = {"iob2": "BBII", "bioes": "SBIE", "bilou": "UBIL", "bmes": "SBME", "ioe2": "EIIE", "bmewo": "WBME"}
SCHEMES = [*LETTERS, "iob1", "ioe1"]
SPELLINGS = ["{letter}-{kind}", "{letter}_{kind}", "{kind}-{letter}", "{kind}_{letter}"]


def tags_of(length, spans, scheme="iob2", spelling=SPELLINGS[0]):
    tags = ["O"] * length
    for kind, start, end in spans:
        single, first, inner, last = LETTERS.get(scheme, "IIII")
        if scheme == "iob1" and any(other == kind and stop == start for other, _, stop in spans):
            single = first = "B"
        if scheme == "ioe1" and any(other == kind and begin == end for other, begin, _ in spans):
            single = last = "E"
        letters = single if end - start == 1 else first + inner * (end - start - 2) + last
        tags[start:end] = [spelling.format(letter=letter, kind=kind) for letter in letters]
    return tags


def _lines(row_of, header="", gap="\n"):
    def write(sentences, predicted=False):
        text = header and header + ("\tprediction\n" if predicted else "\n")
        for sentence, (words, tags, _) in enumerate(sentences, 1):
            for token, (word, tag) in enumerate(zip(words, tags, strict=True), 1):
                cells = [*row_of(sentence, token, word, tag), *([tag] if predicted else [])]
                text += "\t".join(map(str, cells)) + "\n"
            text += gap
        return text

    return write


def _csv(sentences, predicted=False):
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    writer.writerow(["Sentence #", "Word", "Tag", *(["prediction"] if predicted else [])])
    for sentence, (words, tags, _) in enumerate(sentences, 1):
        for token, (word, tag) in enumerate(zip(words, tags, strict=True)):
            writer.writerow([f"Sentence: {sentence}" if token == 0 else "", word, tag, *([tag] if predicted else [])])
    return text.getvalue()


def _slashes(sentences, predicted=False):
    return "".join(" ".join(map("/".join, zip(words, tags, strict=True))) + "\n" for words, tags, _ in sentences)


def _conllu(head, row_of):
    return lambda sentences, predicted=False: head + _lines(row_of)(sentences)


def _in_characters(words, spans):
    return [(len(" ".join([*words[:start], ""])), len(" ".join(words[:end])), kind) for kind, start, end in spans]


def _prodigy(words, tags, spans):
    singles = _in_characters(words, [("", token, token + 1) for token in range(len(words))])
    tokens = [{"text": word, "start": one[0], "end": one[1]} for word, one in zip(words, singles, strict=True)]
    marked = [
        {"start": start, "end": end, "label": kind, "token_start": first, "token_end": stop - 1}
        for (start, end, kind), (_, first, stop) in zip(_in_characters(words, spans), spans, strict=True)
    ]
    return {"text": " ".join(words), "tokens": tokens, "spans": marked, "answer": "accept"}


def _records(record_of):
    def write(sentences, predicted=False):
        records = ({"id": number, **record_of(*sentence)} for number, sentence in enumerate(sentences))
        return "".join(json.dumps(record, ensure_ascii=False) + "\n" for record in records)

    return write


# Each takes (words, tags, spans) for every sentence. With `predicted`, it writes what a perfect model would.
LAYOUTS = {
    "plain.conll": _lines(lambda sentence, token, word, tag: [word, tag]),
    "tag-first.bio": _lines(lambda sentence, token, word, tag: [tag, word]),
    "numbered.conll": _lines(lambda sentence, token, word, tag: [token, word, tag]),
    "filler.conll": _lines(lambda sentence, token, word, tag: [word, "-", "-", tag]),
    "header.tsv": _lines(lambda sentence, token, word, tag: [word, tag], header="token\tlabel"),
    "ids.tsv": _lines(lambda sentence, token, word, tag: [f"s{sentence}", token, tag, word], gap=""),
    "tokens.csv": _csv,
    "slashes.txt": _slashes,
    "plus.conllup": _conllu("# global.columns = ID FORM NE\n", lambda sentence, token, word, tag: [token, word, tag]),
    "misc.conllu": _conllu("", lambda sentence, token, word, tag: [token, word, *"_______", f"NER={tag}"]),
    "tokens.jsonl": _records(lambda words, tags, spans: {"tokens": words, "ner_tags": tags}),
    "prodigy.jsonl": _records(_prodigy),
    "doccano.jsonl": _records(
        lambda words, tags, spans: {"text": " ".join(words), "label": _in_characters(words, spans)}
    ),
}


def _spans(text, spans, keys):
    return [dict(zip(keys, (start, end, kind), strict=True)) for start, end, kind in spans]


def _regions(text, spans):
    return [{"start": start, "end": end, "labels": [kind]} for start, end, kind in spans]


def _task(text, spans):
    results = [
        {"from_name": "label", "to_name": "text", "type": "labels", "value": one} for one in _regions(text, spans)
    ]
    return {"data": {"text": text}, "annotations": [{"result": results}]}


# Each makes a tool's record from a text and its spans, as (start, end, type).
TOOLS = {
    "doccano": lambda text, spans: {"text": text, "label": list(map(list, spans))},
    "doccano's relations": lambda text, spans: {
        "text": text,
        "entities": _spans(text, spans, ["start_offset", "end_offset", "label"]),
    },
    "Prodigy": lambda text, spans: {
        "text": text,
        "spans": _spans(text, spans, ["start", "end", "label"]),
        "answer": "accept",
    },
    "Rasa": lambda text, spans: {"text": text, "entities": _spans(text, spans, ["start", "end", "entity"])},
    "Argilla": lambda text, spans: {"text": text, "annotation": _spans(text, spans, ["start", "end", "label"])},
    "Label Studio": _task,
    "Label Studio's table": lambda text, spans: {"annotator": 1, "label": _regions(text, spans), "text": text},
    "type first": lambda text, spans: {"text": text, "labels": [[kind, start, end] for start, end, kind in spans]},
}
# Each gives the offsets of a span from the text before it and the text up to its end.
COUNTINGS = {
    "characters": lambda before, upto: (len(before), len(upto)),
    "utf-16": lambda *texts: tuple(len(text.encode("utf-16-le")) // 2 for text in texts),
    "utf-8": lambda *texts: tuple(len(text.encode()) for text in texts),
    "crlf-as-one": lambda *texts: tuple(len(text.replace("\r\n", "\n")) for text in texts),
    "utf-16,crlf-as-one": lambda *texts: COUNTINGS["utf-16"](*(text.replace("\r\n", "\n") for text in texts)),
    "inclusive": lambda before, upto: (len(before), len(upto) - 1),
    "from-1": lambda before, upto: (len(before) + 1, len(upto)),
}


def counted(text, spans, counting):
    return [(*COUNTINGS[counting](text[:start], text[:end]), kind) for start, end, kind in spans]
