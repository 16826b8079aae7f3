"""The names of a module that its functions may change, and that a simulation cannot rely on."""

from __future__ import annotations

import ast
import re
from functools import lru_cache

from .pruning import definitions_in, top_level_of
from .simulation_state import Frame, Function, Outside, State

_UNCHANGED = "<unchanged> "
_CHANGES = re.compile(rb"[ \t(](\w+)(?:\.(?:a[dp]|ex|ins|pop|rem|setd|up)\w*\(|\[.*\] *=[^=])")


class ModuleGlobals:
    """Those of all the modules that were read, by their bare names."""

    def __init__(self) -> None:
        self.declared: set[str] = set()
        """In a `global` statement."""
        self.rebound: set[str] = set()
        """By a function that the present import has run."""
        self._changers: dict[str, set[bytes]] = {}
        """For each list or table that a definition changes, who does so. The top level is empty."""

    def read(self, code: bytes) -> None:
        for names in re.findall(rb"\bglobal ([\w, ]+)", code):
            self.declared.update(re.findall(r"\w+", names.decode()))
        for definition, text in definitions_in(code):
            for name in _CHANGES.findall(text):
                self._changers.setdefault(name.decode(), set()).add(definition)
        for name in _CHANGES.findall(b" " + top_level_of(code).replace(b"\n", b"\n ")):
            self._changers.get(name.decode(), set()).add(b"")

    def bind(self, name: str, value: object, state: State, frame: Frame) -> None:
        if name in frame.global_names:
            self.rebound.add(name)
        # A function that is not followed may fill a module's list.
        is_shared = frame.module_state is None and isinstance(value, list | dict)
        state[name] = value
        if is_shared and name in self._changers:
            state[name], state[f"{_UNCHANGED}{name}"] = None, value

    def enter(self, function: Function, state: State) -> None:
        """The only function that changes a list is taken to run for the first time."""
        state.update(dict.fromkeys(global_names(function.node) & self.rebound))
        own = {(function.class_name or getattr(function.node, "name", "<lambda>")).encode()}
        for name, changers in self._changers.items():
            if changers == own and not function.is_nested:
                state[name] = state.get(name) or state.get(f"{_UNCHANGED}{name}")

    def keep_imports(self, function: Function, code: bytes, ended: State, state: State) -> None:
        """A name that one function alone makes global, by importing it, stays what it is."""
        for name in global_names(function.node) & self.declared:
            declarations = re.findall(rb"\bglobal .*\b%b\b" % name.encode(), code)
            if isinstance(ended.get(name), Outside) and len(declarations) == 1:
                if not re.search(rb"\b%b *=[^=]" % name.encode(), code):
                    state[name] = ended[name]
                    self.declared.remove(name)


@lru_cache(1024)
def global_names(function: ast.AST) -> frozenset[str]:
    declared = (each.names for each in ast.walk(function) if isinstance(each, ast.Global))
    return frozenset(name for names in declared for name in names)
