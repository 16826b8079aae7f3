"""Uses of glibc's private symbols, which any release may drop. A newer system does not help."""

from __future__ import annotations

from collections.abc import Iterator

from ..._grouping import grouped
from ..._hosts import runtimes
from ..._logs.symbols import UndefinedSymbol
from ..._results.remedies import Advice, OtherRelease, Rebuild, Remedy
from ..context import Diagnosis, RuleContext
from ..evidence import chosen, extent, needs
from ..log_matchers import Guess
from ..problems import Problem, UnresolvedSymbol, stops_a_module
from ..ranks import Strength
from ..remedies import is_release

VERSION = "GLIBC_PRIVATE"
_MIXED = "the libraries of two releases of glibc are mixed"
_UNMIX = Advice("take the folder of the other copy off LD_LIBRARY_PATH, or delete that copy")
_REBUILD = Rebuild("build it again on this system")


def is_private(problem: Problem) -> bool:
    """Of a real glibc. A wheel's tag promises no such symbol at all."""
    is_real = problem.provider and problem.provider.binary
    return (
        bool(is_real) and isinstance(problem, UnresolvedSymbol) and problem.fault.version == VERSION
    )


def absent_private_symbols(context: RuleContext) -> Iterator[Diagnosis]:
    found = filter(is_private, context.problems)
    groups = grouped(found, lambda problem: (problem.owner, runtimes.is_glibc(problem.path)))
    for (owner, is_a_part), problems in groups.items():
        remedies: list[Remedy] = [_REBUILD]
        if is_release(owner):
            remedies.insert(0, OtherRelease(owner.name, "most often a newer one"))
        assert problems[0].provider
        yield context.report_problems(
            problems,
            _MIXED if is_a_part else _summary(context.who(problems)),
            [needs(context, problems[0]), chosen(problems[0].provider), *extent(problems)],
            [_UNMIX] if is_a_part else remedies,
            against_host=stops_a_module(problems),
        )


def guess_for(symbol: UndefinedSymbol) -> Guess:
    if runtimes.is_glibc(symbol.user or ""):
        return Guess(Strength.CERTAIN, _MIXED, [_UNMIX])
    other = Advice("install another release of it, most often a newer one")
    return Guess(Strength.CERTAIN, _summary(symbol.who), [other, _REBUILD])


def _summary(who: str) -> str:
    return f"{who} uses a private function of another release of glibc"
