"""Read the C API version that NumPy 1's `import_array` asks for, which is only in machine code.

That function calls `PyArray_API[211]` for the running version and compares the result with a
constant. If it is too low, it calls it again, and prints the result beside the same constant.
"""

from __future__ import annotations

import re
import struct
from collections.abc import Container, Iterator

from .._binary.reader import Reader
from .._regex import lazy_regex

_SLOT = 211
_WINDOW = 96

_X86_CALLS_THE_SLOT = lazy_regex(rb"(?s)\xff(?:[\x90-\x97]|\x94.)\Z")
_X86_CALLS_A_REGISTER = lazy_regex(rb"(?s).{0,12}?\xff[\x10-\x17\xd0-\xd7]")
# `cmp $n, %eax` and a conditional jump; without optimisation Clang loads the constant instead.
_X86_COMPARISON = lazy_regex(
    rb"(?s).{0,16}?(?:\x83[\xf8-\xff](.).{0,12}?([\x72-\x77\x7c-\x7f]|\x0f[\x82-\x87\x8c-\x8f])"
    rb"|[\xb8\xb9](.)\0\0\0[\x39\x3b])"
)
# `api < n` is also compiled as `api <= n - 1`: these are the conditions that then follow.
_X86_INCLUSIVE = (0x6, 0x7, 0xE, 0xF)
_ARM_INCLUSIVE = (0x8, 0x9, 0xC, 0xD)


def required_api(file: Reader, versions: Container[int]) -> int | None:
    """None unless the compared and the printed constant agree."""
    decode = {"x86_64": _x86, "i686": _x86, "aarch64": _arm64}.get(file.arch.cpu)
    calls = list(decode(file)) if decode else []
    printed = {number for _, constants in calls for number in constants}
    compared = (number for number, _ in calls if number in versions and number in printed)
    return max(filter(None, compared), default=None)


def _x86(file: Reader) -> Iterator[tuple[int, list[int]]]:
    """For each use of the slot, the constant that is compared next, and those that are loaded."""
    for before, code in file.code_after(struct.pack("<I", _SLOT * file.arch.bits // 8), _WINDOW):
        # A large module also has fields and variables at that offset.
        if not (_X86_CALLS_THE_SLOT.search(before) or _X86_CALLS_A_REGISTER.match(code)):
            continue
        compared = 0
        if match := _X86_COMPARISON.match(code):
            inclusive = bool(match[2]) and match[2][-1] & 0xF in _X86_INCLUSIVE
            compared = (match[1] or match[3])[0] + inclusive
        loaded = re.findall(rb"(?s)(?=([^\0])\0\0\0|\x6a(.))", code)
        yield compared, [(moved or pushed)[0] for moved, pushed in loaded]


def _arm64(file: Reader) -> Iterator[tuple[int, list[int]]]:
    load, add = 0xF9400000 | _SLOT << 10, 0x91000000 | _SLOT * 8 << 10
    # The low ten bits name registers, so two bits of the second byte vary.
    for word in (base | high << 8 for base in (load, add) for high in range(4)):
        for _, code in file.code_after(struct.pack("<I", word)[1:], _WINDOW):
            words = struct.unpack_from(f"<{len(code) // 4}I", code)
            yield _arm64_compared(words[:8]), [w >> 5 & 0xFFFF for w in words if _is_move(w)]


def _is_move(word: int) -> bool:
    return word >> 21 == 0x294


def _arm64_compared(words: tuple[int, ...]) -> int:
    for at, word in enumerate(words[:-1]):
        if word >> 22 == 0x1C4:  # subs with a constant, of which cmp is one form
            branch = next((w for w in words[at:] if w >> 24 == 0x54), None)
            return (word >> 10 & 0xFFF) + (branch & 0xF in _ARM_INCLUSIVE) if branch else 0
        if _is_move(word) and words[at + 1] >> 21 == 0x358:  # subs of two registers
            return word >> 5 & 0xFFFF
    return 0
