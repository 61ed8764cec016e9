"""The compiled scanner of SVMlight lines."""

import numpy as np

from svmstruct.base.arrays import MAX_INDEX, Array
from svmstruct.compiled.decorators import signed, strict_kernel

# Columns of the table of lines.
LINE_COLUMNS = 6
NUMBER, LABEL_BEGIN, LABEL_END, QID, ENTRY_END, UNSORTED = range(LINE_COLUMNS)
NO_QID = -1
OK, BAD_FIELD, BAD_INDEX, BAD_QID = range(4)

_POWERS_OF_TEN = 10.0 ** np.arange(23)
_NEWLINE, _SPACE, _HASH, _PLUS, _MINUS, _DOT, _ZERO, _NINE, _COLON = b"\n #+-.09:"
_TOO_LONG = 9 * 10**17  # one more digit could overflow an int64
_QID, _SID, _COST = (np.frombuffer(word, np.uint8) for word in (b"qid:", b"sid:", b"cost:"))


@strict_kernel
def _ends_field(byte: int) -> bool:
    return byte <= _SPACE or byte == _HASH


@strict_kernel
def _field_end(text: Array, at: int) -> int:
    while not _ends_field(text[at]):
        at += 1
    return at


@strict_kernel
def _digits(text: Array, at: int, number: int) -> tuple[int, int]:
    """Append the digits at `at` to `number`, which becomes -1 when it grows too long. Returns it and the end."""
    while _ZERO <= text[at] <= _NINE:
        digit = signed(text[at]) - _ZERO
        number = number * 10 + digit if 0 <= number < _TOO_LONG else -1
        at += 1
    return number, at


@strict_kernel
def _begins_with(text: Array, at: int, word: Array) -> bool:
    matched = 0
    while matched < len(word) and text[at + matched] == word[matched]:
        matched += 1
    return matched == len(word)


@strict_kernel
def _decimal(text: Array, at: int) -> tuple[float, int]:
    """A plain decimal that one division rounds correctly, or NaN for any other. Returns it and the field's end."""
    sign = -1.0 if text[at] == _MINUS else 1.0
    first = at + 1 if text[at] == _MINUS or text[at] == _PLUS else at
    mantissa, end = _digits(text, first, 0)
    whole_digits, places = end - first, 0
    if text[end] == _DOT:
        mantissa, fraction_end = _digits(text, end + 1, mantissa)
        places, end = fraction_end - end - 1, fraction_end
    is_plain = _ends_field(text[end]) and whole_digits + places > 0
    is_exact = 0 <= mantissa < 2**53 and places < len(_POWERS_OF_TEN)
    if not is_plain or not is_exact:
        return np.nan, _field_end(text, end)
    if places == 0:
        return sign * mantissa, end
    return sign * (mantissa / _POWERS_OF_TEN[places]), end


@strict_kernel
def scan(text: Array, lines: Array, indices: Array, values: Array, hard: Array) -> tuple[int, int, int, int]:
    """Scan bytes that end in a newline into `lines` [line, 6], `indices` and `values` [entry].

    `hard` [value, 3] gets the entry, begin and end of each value that `_decimal` cannot read.
    Returns (status, data lines, hard values, position of the field at fault).
    """
    at = count = entries = hard_count = number = 0
    while at < len(text):
        label_begin = label_end = 0
        qid = NO_QID
        previous_index = -1
        unsorted = False
        fields = 0
        while True:
            while text[at] <= _SPACE and text[at] != _NEWLINE:
                at += 1
            if text[at] == _NEWLINE or text[at] == _HASH:
                break
            begin = at
            index, at = _digits(text, at, 0)
            if at > begin and text[at] == _COLON:
                if not 0 <= index <= MAX_INDEX:
                    return BAD_INDEX, count, hard_count, begin
                value, end = _decimal(text, at + 1)
                if np.isnan(value):
                    hard[hard_count, 0], hard[hard_count, 1], hard[hard_count, 2] = entries, at + 1, end
                    hard_count += 1
                indices[entries], values[entries] = index, value
                if index <= previous_index:
                    unsorted = True
                previous_index = index
                entries += 1
                at = end
            elif _begins_with(text, begin, _QID):
                repeated = qid != NO_QID
                qid, at = _digits(text, begin + len(_QID), 0)
                if repeated or qid < 0 or at == begin + len(_QID) or not _ends_field(text[at]):
                    return BAD_QID, count, hard_count, begin
            elif fields == 0:
                while text[at] > _SPACE:  # a label such as C# keeps its sign
                    at += 1
                label_begin, label_end = begin, at
            elif _begins_with(text, begin, _SID) or _begins_with(text, begin, _COST):
                at = _field_end(text, at)
            else:
                return BAD_FIELD, count, hard_count, begin
            fields += 1
        while text[at] != _NEWLINE:
            at += 1
        if fields:
            line = lines[count]
            line[NUMBER], line[LABEL_BEGIN], line[LABEL_END] = number, label_begin, label_end
            line[QID], line[ENTRY_END], line[UNSORTED] = qid, entries, unsorted
            count += 1
        at += 1
        number += 1
    return OK, count, hard_count, 0
