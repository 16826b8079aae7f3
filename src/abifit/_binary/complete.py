"""Complete records, which answer every question about a binary without its file."""

from __future__ import annotations

import json
import os
from collections.abc import Callable, Mapping
from functools import partial
from operator import attrgetter
from typing import Any, NoReturn

from .._errors import AbifitError
from .facts import FACTS
from .formats import chosen_slice, open_reader, system_of
from .macho.layout import slices
from .mapping import MappedFile
from .model import (
    TABLES,
    BinaryError,
    ForeignFormatError,
    LfsPointerError,
    LinkerScriptError,
    NotABinaryError,
    UnreadableError,
)
from .record import DAMAGE, EXPORT_TABLE, HEADERS, Binary
from .serial import to_json

FORMAT = 5
"""Raise it when a fact is added, or changes its type or its meaning."""

_ERRORS: dict[str, type[BinaryError]] = {
    "damaged": BinaryError,
    "not-a-binary": NotABinaryError,
    "linker-script": LinkerScriptError,
    "lfs-pointer": LfsPointerError,
}
_ANY_CPU = "any"


def record_with_loaded_facts(path: str) -> str:
    """As JSON, with each fact whose module has been imported. `_hosts.records` imports them all.

    A damaged file has a record too, which says what is wrong with it.
    """
    system = None
    try:
        file = MappedFile(path)
        system = system_of(file.data[:4])
        starts = slices(file) if system == "macOS" else {_ANY_CPU: 0}
        by_cpu = {cpu: _facts(path, cpu) for cpu in sorted(starts, key=starts.__getitem__)}
    except BinaryError as error:
        by_cpu = {_ANY_CPU: _refusal(error)}
    return to_json({"format": FORMAT, "system": system, "slices": by_cpu})


def _facts(path: str, cpu: str) -> dict[str, Any]:
    try:
        binary = Binary(path, {}, partial(open_reader, path, cpu=cpu))
    except BinaryError as error:
        return _refusal(error)
    questions: dict[str, Callable[[Binary], object]] = {
        **{name: attrgetter(name) for name in TABLES},
        EXPORT_TABLE: Binary.export_table,
        **FACTS,
    }
    facts, damage = {HEADERS: binary.learned[HEADERS]}, {}
    for name in sorted(questions):
        try:
            facts[name] = questions[name](binary)
        except UnreadableError:
            raise
        except BinaryError as error:
            damage[name] = error.reason
    return {**facts, DAMAGE: damage}


def _refusal(error: BinaryError) -> dict[str, str]:
    if isinstance(error, UnreadableError):
        # That says nothing of the file's content.
        raise error
    kind = next(kind for kind, type_ in _ERRORS.items() if type(error) is type_)
    return {"error": kind, "reason": error.reason}


class CompleteRecords:
    """A `RecordSource` that has the JSON of a complete record for each of some real paths."""

    def __init__(self, texts: Mapping[str, str]) -> None:
        self._texts = texts
        self._parsed: dict[str, Any] = {}

    def open(self, path: str, system: str | None, cpu: str | None) -> Binary | None:
        if not (record := self._record(path)):
            return None
        if record["system"] and system not in (None, record["system"]):
            raise ForeignFormatError(path, record["system"])
        facts = record["slices"][chosen_slice(list(record["slices"]), cpu)]
        if "error" in facts:
            raise _ERRORS[facts["error"]](path, facts["reason"])
        return Binary(path, facts, partial(_refuse, path, "is not complete"))

    def system_of(self, path: str) -> str | None:
        return (self._record(path) or {}).get("system")

    def _record(self, path: str) -> Any:
        path = path if path in self._texts else os.path.realpath(path)
        if path in self._texts and path not in self._parsed:
            try:
                record = json.loads(self._texts[path])
                is_current = record["format"] == FORMAT
            except (ValueError, KeyError, TypeError):
                _refuse(path, "is damaged")
            if not is_current:
                _refuse(path, "was made by another release of abifit")
            self._parsed[path] = record
        return self._parsed.get(path)


def _refuse(path: str, fault: str) -> NoReturn:
    """No `BinaryError`, which would blame the binary."""
    raise AbifitError(f"the stored record of {path} {fault}")
