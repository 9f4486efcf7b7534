"""The codes, classes and cases of characters. As in C's default locale, only ASCII has any."""

from typing import List

from ..core import nd
from .strings import bytes_of


def ord__str(string: str) -> int:
    assert len(string) == 1, "ord() needs one character, and got {}".format(len(string))
    return nd.byte_at(string, 0)


def chr__int(i: int) -> str:
    """LibTorch keeps only the lowest byte."""
    assert i >= 0 and i < 0x10FFFF, "chr() arg not in range(0x110000), found {}".format(i)
    return nd.from_bytes([i % 256])


def code_within(code: int, first: str, last: str) -> bool:
    return code >= ord(first) and code <= ord(last)


def is_letter_code(code: int) -> bool:
    return code_within(code, "a", "z") or code_within(code, "A", "Z")


def count_within(text: str, first: str, last: str) -> int:
    total = 0
    for i in range(len(text)):
        total += int(code_within(nd.byte_at(text, i), first, last))
    return total


def count_letters(text: str) -> int:
    return count_within(text, "a", "z") + count_within(text, "A", "Z")


def isdigit(self: str) -> bool:
    return len(self) > 0 and count_within(self, "0", "9") == len(self)


def isdecimal(self: str) -> bool:
    return self.isdigit()


def isnumeric(self: str) -> bool:
    return self.isdigit()


def isalpha(self: str) -> bool:
    return len(self) > 0 and count_letters(self) == len(self)


def isalnum(self: str) -> bool:
    return len(self) > 0 and count_letters(self) + count_within(self, "0", "9") == len(self)


def isspace(self: str) -> bool:
    return len(self) > 0 and len(self.lstrip(c_whitespace())) == 0


def c_whitespace() -> str:
    return nd.from_bytes([0x09, 0x0A, 0x0B, 0x0C, 0x0D, 0x20])


def isprintable(self: str) -> bool:
    return count_within(self, " ", "~") == len(self)


def isidentifier(self: str) -> bool:
    """LibTorch allows no underscore."""
    return self.isalnum() and is_letter_code(nd.byte_at(self, 0))


def islower(self: str) -> bool:
    return count_within(self, "a", "z") > 0 and count_within(self, "A", "Z") == 0


def isupper(self: str) -> bool:
    return count_within(self, "A", "Z") > 0 and count_within(self, "a", "z") == 0


def istitle(self: str) -> bool:
    return count_letters(self) > 0 and self == self.title()


def code_in_case(code: int, upper: bool) -> int:
    if not is_letter_code(code):
        return code
    return code & 0x5F if upper else code | 0x20


def lower__str(self: str) -> str:
    return nd.from_bytes([code_in_case(code, False) for code in bytes_of(self)])


def upper__str(self: str) -> str:
    return nd.from_bytes([code_in_case(code, True) for code in bytes_of(self)])


def swapcase(self: str) -> str:
    return nd.from_bytes([code_in_case(code, code >= ord("a")) for code in bytes_of(self)])


def capitalize(self: str) -> str:
    return nd.from_bytes([code_in_case(nd.byte_at(self, i), i == 0) for i in range(len(self))])


def title__str(self: str) -> str:
    codes: List[int] = []
    after_letter = False
    for code in bytes_of(self):
        codes.append(code_in_case(code, not after_letter))
        after_letter = is_letter_code(code)
    return nd.from_bytes(codes)
