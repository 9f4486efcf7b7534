"""Indexing, searching, splitting and joining strings.

A string is a sequence of bytes. Where LibTorch's methods differ from Python's, these follow it.
"""

from typing import List, Optional, Tuple

from ..core import nd
from .lists import loop_count, slice_range


def bytes_of(text: str) -> List[int]:
    return [nd.byte_at(text, i) for i in range(len(text))]


def substring(text: str, first: int, last: int) -> str:
    return nd.substring(text, first, max(last - first, 0))


def __getitem____str(s: str, index: int) -> str:
    if index < -len(s) or index >= len(s):
        raise IndexError("string index out of range")
    return nd.substring(s, index + len(s) if index < 0 else index, 1)


def StringIndex(string: str, index: int) -> str:
    return string[index]


def slice__str(string: str, start: Optional[int], end: Optional[int], step: int) -> str:
    first, last = slice_range(len(string), start, end, step)
    if step == 1:
        return substring(string, first, last)
    return nd.from_bytes([nd.byte_at(string, i) for i in range(first, last, step)])


def list__characters(t: str) -> List[str]:
    return [nd.substring(t, i, 1) for i in range(len(t))]


def join__strings(self: str, values: List[str]) -> str:
    text = ""
    for i in range(loop_count(nd.as_list(values))):
        if i > 0:
            text += self
        text += values[i]
    return text


# Searching


def occurs_at(text: str, part: str, place: int) -> bool:
    """The part must fit into the text at that place."""
    i = 0
    while i < len(part) and nd.byte_at(text, place + i) == nd.byte_at(part, i):
        i += 1
    return i == len(part)


def last_occurrence(text: str, part: str, first: int, last: int) -> int:
    place = last - len(part)
    while place >= first and not occurs_at(text, part, place):
        place -= 1
    return place if place >= first else -1


def search_bounds(text: str, start: int, end: int) -> Tuple[int, int]:
    """An end of -1 is the end of the text, one byte further than in Python."""
    first = max(start + len(text), 0) if start < 0 else start
    return first, max(end + len(text) + 1, 0) if end < 0 else end


def search_window(text: str, start: int, end: int) -> Tuple[int, int]:
    first, last = search_bounds(text, start, end)
    if last > first and first > len(text):
        raise IndexError("the search starts beyond the end of the string")
    return first, max(min(last, len(text)), first)


def find__str(self: str, substr: str, start: int, end: int) -> int:
    first, last = search_window(self, start, end)
    if last > len(self):  # The window is empty, and lies beyond the end.
        return first if len(substr) == 0 else -1
    return nd.find_text(self, substr, first, last)


def rfind(self: str, substr: str, start: int, end: int) -> int:
    first, last = search_window(self, start, end)
    return last_occurrence(self, substr, first, last)


def found_place(place: int) -> int:
    if place < 0:
        raise ValueError("substring not found")
    return place


def index__str(self: str, substr: str, start: int, end: int) -> int:
    return found_place(self.find(substr, start, end))


def rindex(self: str, substr: str, start: int, end: int) -> int:
    return found_place(self.rfind(substr, start, end))


def count__str(self: str, substr: str, start: int, end: int) -> int:
    """An occurrence counts if it starts before the end, even if it reaches past it."""
    first, last = search_bounds(self, start, end)
    total, place = 0, nd.find_text(self, substr, first, len(self))
    while place >= 0 and place < last:
        assert len(substr) > 0, "an empty string cannot be counted"
        total += 1
        place = nd.find_text(self, substr, place + len(substr), len(self))
    return total


def affix_window(text: str, start: int, end: int) -> Tuple[int, int]:
    """An end before the start is ignored."""
    first, last = search_bounds(text, start, end)
    if first > len(text):
        raise IndexError("the search starts beyond the end of the string")
    return first, len(text) if last < first else min(last, len(text))


def startswith(self: str, substr: str, start: int, end: int) -> bool:
    first, last = affix_window(self, start, end)
    return len(substr) <= last - first and occurs_at(self, substr, first)


def endswith(self: str, substr: str, start: int, end: int) -> bool:
    first, last = affix_window(self, start, end)
    return len(substr) <= last - first and occurs_at(self, substr, last - len(substr))


# Splitting


def split_at(text: str, separator: str, limit: int) -> List[str]:
    """A negative limit is no limit."""
    if len(separator) == 0 and limit < 0:
        raise ValueError("empty separator")
    parts: List[str] = []
    first, place = 0, nd.find_text(text, separator, 0, len(text))
    while place >= 0 and len(parts) != limit:
        parts.append(substring(text, first, place))
        first = place + len(separator)
        place = nd.find_text(text, separator, first, len(text))
    parts.append(substring(text, first, len(text)))
    return parts


def breaks_line(code: int) -> bool:
    """LibTorch takes each byte of U+2028 and U+2029 for a line break of its own."""
    return code in [10, 11, 12, 13, 28, 29, 30, 133, 226, 128, 168, 169]


def split_words(text: str) -> List[str]:
    words: List[str] = []
    first = 0
    for i in range(len(text) + 1):
        code = nd.byte_at(text, i) if i < len(text) else ord(" ")
        if code == ord(" ") or code == ord("\t") or breaks_line(code):
            if i > first:
                words.append(substring(text, first, i))
            first = i + 1
    return words


def split__str(self: str, separator: Optional[str], max: int) -> List[str]:
    """Without a separator, LibTorch ignores the limit."""
    if separator is None:
        return split_words(self)
    if len(separator) == 0:
        raise ValueError("empty separator")
    return split_at(self, separator, max)


def rsplit(self: str, separator: str, max: int) -> List[str]:
    return [part[::-1] for part in split_at(self[::-1], separator[::-1], max)[::-1]]


def splitlines(self: str, keepends: bool) -> List[str]:
    """A carriage return and a line feed are two breaks, and a kept break is an item of its own."""
    lines: List[str] = []
    first = 0
    for i in range(len(self)):
        if breaks_line(nd.byte_at(self, i)):
            lines.append(substring(self, first, i))
            if keepends:
                lines.append(substring(self, i, i + 1))
            first = i + 1
    if first < len(self):
        lines.append(substring(self, first, len(self)))
    return lines


def parted_at(text: str, separator: str, place: int) -> Tuple[str, str, str]:
    return substring(text, 0, place), separator, substring(text, place + len(separator), len(text))


def partition__str(self: str, separator: str) -> Tuple[str, str, str]:
    place = self.find(separator)
    return (self, "", "") if place < 0 else parted_at(self, separator, place)


def rpartition(self: str, separator: str) -> Tuple[str, str, str]:
    place = self.rfind(separator)
    return ("", "", self) if place < 0 else parted_at(self, separator, place)


def replace__str(self: str, old: str, new: str, max: int) -> str:
    return new.join(split_at(self, old, max))


# Margins


def trimmed(text: str, chars: str, at_front: bool, at_back: bool) -> str:
    codes = bytes_of(chars)
    first, last = 0, len(text)
    while at_front and first < last and nd.byte_at(text, first) in codes:
        first += 1
    while at_back and first < last and nd.byte_at(text, last - 1) in codes:
        last -= 1
    return substring(text, first, last)


def strip(self: str, chars: str) -> str:
    return trimmed(self, chars, True, True)


def lstrip(self: str, chars: str) -> str:
    return trimmed(self, chars, True, False)


def rstrip(self: str, chars: str) -> str:
    return trimmed(self, chars, False, True)


def with_margins(text: str, before: int, after: int, fill: str) -> str:
    assert len(fill) == 1, "the fill character must be exactly one character long"
    code = nd.byte_at(fill, 0)
    return nd.from_bytes([code] * max(before, 0) + bytes_of(text) + [code] * max(after, 0))


def ljust(self: str, width: int, fillchar: str) -> str:
    return with_margins(self, 0, width - len(self), fillchar)


def rjust(self: str, width: int, fillchar: str) -> str:
    return with_margins(self, width - len(self), 0, fillchar)


def center__str(self: str, width: int, fillchar: str) -> str:
    assert width >= 0, "the width must not be negative"
    room = width - len(self)
    before = (room + width % 2) // 2
    return with_margins(self, before, room - before, fillchar)


def zfill(self: str, width: int) -> str:
    """The zeros go before a sign, too."""
    return self.rjust(width, "0")


def expandtabs(self: str, tabsize: int) -> str:
    """The column does not start again after a line break."""
    codes: List[int] = []
    for code in bytes_of(self):
        if code != ord("\t"):
            codes.append(code)
        elif tabsize > 0:
            codes.extend([ord(" ")] * (tabsize - len(codes) % tabsize))
    return nd.from_bytes(codes)


def _print(s: str) -> None:
    print(s)
