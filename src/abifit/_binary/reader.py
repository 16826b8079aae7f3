"""What the readers of the three formats have in common."""

from __future__ import annotations

import re
from abc import abstractmethod
from collections.abc import Iterable, Iterator

from .exports import Definition, Exports, ExportTable
from .mapping import MappedFile, merged
from .model import Headers, Tables


class Reader(Headers, Tables, Exports):
    """Reads the facts from a binary's file, and searches its bytes."""

    def __init__(self, file: MappedFile) -> None:
        self.file = file
        self.size = file.size

    @abstractmethod
    def symbols_containing(self, fragment: str) -> Iterator[str]:
        """Names from every symbol table, the private one too if it was not stripped."""

    @abstractmethod
    def _ranges(self, *, code: bool) -> list[tuple[int, int]]:
        """Where its machine code lies in the file, or else its constants."""

    def section(self, name: str) -> tuple[int, int] | None:
        """Where it starts and ends in the file."""
        return None

    def _ordinals(self) -> Iterable[str]:
        return ()

    def export_digest(self) -> str | None:
        """A short text that changes whenever its exports do; None if that takes long to make."""
        return None

    def export_table(self) -> ExportTable:
        listed = self.exported_names()
        names = dict.fromkeys([*self.exports_containing(""), *listed, *self._ordinals()])
        variants: dict[tuple[Definition, ...], int] = {}
        numbers = [variants.setdefault(tuple(self.definitions(n)), len(variants)) for n in names]
        unlisted = frozenset(names).difference(listed)
        return ExportTable(tuple(names), tuple(variants), tuple(numbers), unlisted)

    def constants_containing(self, fragment: bytes) -> Iterator[bytes]:
        """NUL-delimited strings of the read-only data."""
        for start, end in merged(self._ranges(code=False)):
            yield from self.file.strings_containing(fragment, start, end)

    def constants_matching(self, pattern: bytes) -> Iterator[bytes]:
        for start, end in merged(self._ranges(code=False)):
            yield from self.file.strings_matching(pattern, start, end)

    def constants_from(self, pattern: bytes, length: int) -> Iterator[bytes]:
        """At most `length` bytes of the read-only data, from each place where a pattern matches."""
        for start, end in merged(self._ranges(code=False)):
            self.file.require(start, end - start, "data")
            for match in re.compile(pattern).finditer(self.file.data, start, end):
                yield self.file.read(match.start(), min(length, end - match.start()), "data")

    def constants_ending_with(self, ending: str) -> Iterator[str]:
        for text in self.constants_containing(ending.encode() + b"\0" if ending else b""):
            yield text.decode("utf-8", "surrogateescape")

    def code_after(self, prefix: bytes, length: int) -> Iterator[tuple[bytes, bytes]]:
        """At each `prefix` in the machine code, a few bytes before it and `length` after it."""
        for start, end in merged(self._ranges(code=True)):
            for at in self.file.find_all(prefix, start, end):
                after = at + len(prefix)
                yield self.file.data[max(at - 3, 0) : at], self.file.data[after : after + length]

    def _names_containing(self, fragment: str, table: tuple[int, int]) -> Iterator[str]:
        encoded = fragment.encode("utf-8", "surrogateescape")
        for name in self.file.strings_containing(encoded, *table):
            yield name.decode("utf-8", "surrogateescape")
