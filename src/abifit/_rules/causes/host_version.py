"""A package was built for another release of the library that it calls."""

from __future__ import annotations

import os
from collections.abc import Iterator, Mapping

from ..._binary import Binary
from ..._binary.names import library_key, unversioned_name
from ..._grouping import grouped
from ..._hosts import runtimes
from ..._loader.model import MissingLibrary, MissingVersion
from ..._results import Evidence
from ..._results.codes import Code
from ..._survey.inventory import NativeFile
from ..analyses.other_release_logs import LOG_MATCHERS
from ..analyses.private_glibc import absent_private_symbols
from ..analyses.release_mismatch import (
    built_for_other_release,
    changes,
    release_mismatches,
)
from ..analyses.stable_extensions import host_too_old, outside_pin_remark
from ..context import Dependency, Diagnosis, RuleContext
from ..evidence import chosen, extent, has_label, needs
from ..problems import Problem
from ..ranks import Rank
from ..remedies import broken_pin, declared, matching_release, unshadow
from ..rule import Page, Rule

PAGE = Page(
    happens="A symbol of a library such as PyTorch is missing, or a file or symbol version with"
    " its release number. Windows says `The specified procedure could not be found`. Some packages"
    " hide the error and later miss an operator.",
    why="The package was built for another release of that library, whose C++ functions change"
    " between releases. Declared requirements are often too wide or too narrow. A package that"
    " uses only PyTorch's stable ABI also works with later releases.",
    confirm="`abifit check` shows the function that is needed beside the one that exists.",
    fix="Install releases that were built for each other. Or delete old build folders and JIT"
    " caches, and rebuild the package.",
    limits="Two packages can load and still disagree on a class's layout. Not all of that can be"
    " seen, so a broken requirement gets a note.",
)


def diagnose(context: RuleContext) -> Iterator[Diagnosis]:
    yield from _shadowed(context)
    yield from absent_private_symbols(context)
    yield from _other_release_of_library(context)
    yield from host_too_old(context)
    for mismatch in release_mismatches(context):
        owner, dependency, symbols = mismatch
        host = dependency.distribution
        is_shown = any(symbol.fault.expected_in or symbol.twin for symbol in mismatch.sample)
        yield context.report_problems(
            symbols,
            built_for_other_release(context, symbols, dependency),
            [*changes(context, mismatch), *declared(context, owner, host), *extent(symbols)],
            matching_release(context, owner, dependency),
            host=host,
            confidence="certain" if is_shown or broken_pin(context, owner, host) else "likely",
        )
    yield from _outside_pin(context)


def _shadowed(context: RuleContext) -> Iterator[Diagnosis]:
    hidden = {problem: problem.shadowing for problem in context.problems if problem.shadowing}
    for problems in grouped(hidden, lambda p: (hidden[p][0].path, bool(p.earlier_import))).values():
        loaded, better = hidden[problems[0]]
        name = os.path.basename(loaded.name)
        yield context.report_problems(
            problems,
            f"{context.who(problems)} needs another release of {name} than the one that is loaded",
            [
                needs(context, problems[0]),
                chosen(loaded),
                Evidence("hidden", better.path),
                *extent(problems),
            ],
            unshadow(context, loaded, better),
            against_host=True,
        )


def _other_release_of_library(context: RuleContext) -> Iterator[Diagnosis]:
    """The release number is in a SONAME or a symbol version."""
    missing = any(isinstance(problem.fault, MissingLibrary) for problem in context.problems)
    items = context.inventory.all_files if missing else ()
    releases = grouped(items, lambda item: unversioned_name(library_key(item.name)))
    offered = {
        p: found for p in context.problems if (found := _offered_instead(context, p, releases))
    }
    by_pair = (
        {mismatch[:2]: mismatch.symbols for mismatch in release_mismatches(context)}
        if offered
        else {}
    )
    for (owner, dependency), problems in grouped(
        offered, lambda p: (p.owner, context.dependency(offered[p], p.owner))
    ).items():
        first, library = problems[0], offered[problems[0]]
        has = library.soname or os.path.basename(library.path)
        if isinstance(first.fault, MissingVersion):
            family = runtimes.split_version(first.fault.name)[0]
            has = runtimes.newest(library.defined_versions, family) or "no such version"
        problems += [
            symbol for symbol in by_pair.get((owner, dependency), ()) if symbol not in offered
        ]
        diagnosis = context.report_problems(
            problems,
            built_for_other_release(context, problems, dependency),
            [
                needs(context, first),
                Evidence(has_label(dependency), has, context.inventory.short_path(library.path)),
                *declared(context, owner, dependency.distribution),
                *extent(problems),
            ],
            matching_release(context, owner, dependency),
            host=dependency.distribution,
        )
        yield diagnosis._replace(needed_and_offered=(first.fault.name, has))


def _offered_instead(
    context: RuleContext, problem: Problem, releases: Mapping[str, list[NativeFile]]
) -> Binary | None:
    fault, inventory = problem.fault, context.inventory
    if isinstance(fault, MissingVersion):
        return fault.provider.binary
    if not isinstance(fault, MissingLibrary) or inventory.libraries_named(fault.name):
        return None
    if runtimes.vendor_of(fault.name) or runtimes.is_runtime(fault.name):
        return None
    stem = unversioned_name(library_key(fault.name))

    searched = {os.path.normpath(each.folder) for each in fault.lookup.searched}

    def is_successor(item: NativeFile) -> bool:
        if (other := item.distribution) is problem.owner:
            return False
        if other in inventory.known_hosts or inventory.is_declared(problem.owner, other):
            return True
        # A requirement of a requirement counts if the library is sought in its folder.
        is_there = os.path.dirname(item.path) in searched
        return is_there and other in inventory.required_by(problem.owner)

    return next((item.binary for item in releases.get(stem, ()) if is_successor(item)), None)


def _outside_pin(context: RuleContext) -> Iterator[Diagnosis]:
    """Pairs that load, though their metadata says that they should not."""
    survey, pairs = context.survey, {}
    failing = {entry.distribution for entry, outcome in survey.outcomes.items() if outcome.faults}
    for entry, outcome in survey.outcomes.items():
        for host in {step.file.distribution for step in outcome.loaded_first}:
            if (
                entry.distribution not in failing
                and host in context.inventory.known_hosts
                and host is not entry.distribution
            ):
                pairs[entry.distribution, host] = entry
    for (owner, host), entry in pairs.items():
        if (pin := broken_pin(context, owner, host)) and "extra" not in str(pin.marker):
            remark = outside_pin_remark(context, owner, host)
            yield context.report_files(
                "note",
                "possible",
                f"{owner} loads beside {host} but asks for {pin.name}{pin.specifier};"
                f" {remark or 'loading does not prove equal layouts'}",
                [],
                () if remark else matching_release(context, owner, Dependency(host)),
                owner=owner,
                host=host,
                paths=[entry.real_path],
                entries=[entry],
            )


RULE = Rule(
    Code.HOST_VERSION,
    "Built for another release of a library",
    PAGE,
    diagnose,
    LOG_MATCHERS,
    rank=Rank.RELEASE,
)
