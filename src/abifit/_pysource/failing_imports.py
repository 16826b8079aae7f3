"""The Python modules of a distribution that cannot be imported when a compiled module fails."""

from __future__ import annotations

from collections import deque
from collections.abc import Iterator, Set
from math import inf
from typing import NamedTuple

from .expressions import Names
from .import_simulation import ImportSimulation
from .module_names import is_below
from .sources import PythonSources
from .statements import Certainty
from .surroundings import Surroundings

_MOST_FOLLOWED = 50
_FEW_VARIANTS = 8


class FailingImports(NamedTuple):
    """The modules that fail because one compiled module does."""

    modules: frozenset[str]
    """The compiled one too. What lies below a package fails with it."""
    is_whole: bool
    """False if the search stopped early: at a top-level package, or after a great many."""


def failing_imports(
    sources: PythonSources,
    module: str,
    others: Set[str],
    conditions: Names,
    most_doubtful: float = inf,
) -> FailingImports:
    """Works up from the module through its importers. `others` are compiled modules that fail.

    `conditions` describe the platform, which the tags of pure Python do not. Only so many
    importers are followed that may or may not need it.
    """
    failing = {module}
    if len(others) <= _FEW_VARIANTS:
        # Each variant may come with a wrapper in Python.
        routes = (route for other in others for route in sources.importers_of(other))
        others = {*others, *(importer for importer, how in routes if how == Certainty.ALWAYS)}
    surroundings = Surroundings()
    surroundings.conditions = conditions
    simulation = ImportSimulation(
        sources, lambda m: bool(is_below(m, failing)), others.__contains__, surroundings
    )
    pending = deque([module])
    followed: set[str] = set()
    while pending:
        current = pending.popleft()
        word = current.rpartition(".")[2]
        for importer, is_sure in _users(sources, current, is_function=current in followed):
            if is_below(importer, failing):
                continue
            most_doubtful -= not is_sure
            if not is_sure and most_doubtful < 0:
                continue
            if is_sure or simulation.fails(importer):
                failing.add(importer)
                pending.append(importer)
                if sources.is_imported_by_users(importer) or len(failing) > _MOST_FOLLOWED:
                    return FailingImports(frozenset(failing), False)
            elif len(followed) < _MOST_FOLLOWED:
                functions = (
                    f"{importer}.{f}" for f in simulation.failing_functions(word, importer)
                )
                pending += (new := set(functions) - followed)
                followed |= new
    return FailingImports(frozenset(failing), True)


def _users(sources: PythonSources, name: str, *, is_function: bool) -> Iterator[tuple[str, bool]]:
    """The modules that may need it, and whether each is sure to. Those that are sure come first."""
    unsure = set()
    for importer, how in () if is_function else sources.importers_of(name):
        if how == Certainty.ALWAYS:
            yield importer, True
        else:
            unsure.add(importer)
    word = name.rpartition(".")[2]
    unsure.update(sources.calling(word) if is_function else sources.quoting(word))
    yield from ((module, False) for module in sorted(unsure, key=lambda each: (len(each), each)))
