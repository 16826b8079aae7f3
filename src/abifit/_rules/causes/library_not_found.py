"""A library that a binary needs is not installed, or is not where the loader looks."""

from __future__ import annotations

import os
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

from ..._binary.names import unversioned_name
from ..._environments.distribution import Distribution
from ..._grouping import grouped
from ..._hosts.known import host_of_library
from ..._loader.linux.system_packages import system_package
from ..._loader.lookup import Miss
from ..._loader.model import MissingLibrary
from ..._results import SEVERITIES, Confidence, Evidence, Severity
from ..._results.codes import Code
from ..._results.remedies import (
    Remedy,
    SystemPackage,
)
from ..._survey.roles import path_without_variant
from ..._wording import counted, listed
from ..analyses.absent_library_logs import LOG_MATCHERS
from ..analyses.gpu_libraries import stops_all_gpu_code
from ..analyses.missing_libraries import (
    check_against,
    is_its_own,
    may_be_elsewhere,
    may_be_there,
    missing_requirements,
    outside_location_for,
    possible_providers,
    ways_to_provide,
)
from ..analyses.opened_libraries import unopened_libraries
from ..analyses.plug_ins import missing_cudnn_parts, platform_plug_in_severity
from ..analyses.undeclared_requirements import unrequired_providers
from ..context import Diagnosis, RuleContext
from ..problems import Problem
from ..ranks import Rank
from ..rule import Page, Rule

PAGE = Page(
    happens="Loading fails with `cannot open shared object file`, `Library not loaded` or Windows"
    " error 126, which does not name the missing DLL.",
    why="The library is not installed, or is not where the loader looks. A file's RUNPATH does not"
    " apply to the libraries that it loads.",
    confirm="`abifit check -v` lists where the loader looks.",
    fix="Install or first import the package that has the library. Ship your own library beside"
    " the file, and link with `-Wl,-rpath,'$ORIGIN'`.",
    limits="What Python code opens by name is looked for on Linux, if it does so on import; in a"
    " large package, only in files with a telling name, and not if another package brings that"
    " library. Of what C code opens, only Qt's platform plug-in and cuDNN's parts are.",
)


def diagnose(context: RuleContext) -> Iterator[Diagnosis]:
    absent = [problem for problem in context.problems if isinstance(problem.fault, MissingLibrary)]
    for owner, of_owner in grouped(absent, lambda problem: problem.owner).items():
        if misfit := context.mismatches.get(owner):
            # Importing the right release of its host would bring these too.
            context.close(p for p in of_owner if _is_in(context, p.fault.name, misfit.host))
            of_owner = [p for p in of_owner if not _is_in(context, p.fault.name, misfit.host)]
        by_name = grouped(of_owner, lambda problem: problem.fault.name)
        # Those that it must ship itself, or that stop Qt's plug-in, get findings of their own.
        severities = {
            name: (
                _severity(context, owner, problems),
                is_its_own(context, problems[0]),
                bool(outside_location_for(problems[0])),
                platform_plug_in_severity(context, problems),
            )
            for name, problems in by_name.items()
        }
        groups = grouped(severities, severities.__getitem__)
        # Without the plug-in, every program that has a window fails.
        for (severity, *_), names in sorted(groups.items(), key=lambda each: not each[0][-1]):
            problems = [problem for name in names for problem in by_name[name]]
            yield _diagnosis(context, owner, problems, names, severity)
    yield from unrequired_providers(context)
    yield from unopened_libraries(context)
    yield from missing_cudnn_parts(context)


def _is_in(context: RuleContext, library: str, host: str | None) -> bool:
    return any(
        str(item.distribution) == host for item in context.inventory.libraries_named(library)
    )


def _severity(context: RuleContext, owner: Distribution, problems: Sequence[Problem]) -> Severity:
    entries = [outcome.entry for problem in problems for outcome in problem.outcomes]
    if may_be_there(problems[0]):
        return max(context.severity(entries, against_host=False), "warning", key=SEVERITIES.index)
    # With a requirement left out and no module that works, the package is of no use as it is.
    if any(map(context.survey.roles.has_no_working_alternative, entries)) and missing_requirements(
        context, owner
    ):
        return "error"
    # A library that the package itself installed is not optional, and neither is a wheel's host.
    name = problems[0].fault.name
    is_hosts = owner.origin == "wheel" and bool(host_of_library(name))
    if is_hosts and not any(map(context.survey.roles.is_required, entries)):
        # Where the import needs other files and not these, the wheel has a use without that host.
        is_hosts = not any(map(context.survey.roles.is_required, context.inventory.files_of(owner)))
    is_needed = owner.lists_file(name) and not all(map(context.survey.roles.is_optional, entries))
    usual = context.severity(entries, against_host=is_hosts or is_needed)
    loss = _later_loss(context, problems)
    return min(usual, loss.severity if loss else usual, key=SEVERITIES.index)


class _Loss(NamedTuple):
    """What a package cannot do without a library, though its import works."""

    severity: Severity
    words: str


def _later_loss(context: RuleContext, problems: Sequence[Problem]) -> _Loss | None:
    if severity := platform_plug_in_severity(context, problems):
        return _Loss(severity, "can open no window: its platform plug-in needs")
    if stops_all_gpu_code(context, problems):
        return _Loss("warning", "cannot use the GPU: its code for that needs")
    return None


def _diagnosis(
    context: RuleContext,
    owner: Distribution,
    problems: Sequence[Problem],
    names: Sequence[str],
    severity: Severity,
) -> Diagnosis:
    subject, machine = context.who(problems), context.survey.machine
    wanted = _one_release_of_each(context, problems)
    first = next(problem for problem in problems if problem.fault.name == wanted[0])
    remedies = _for_every_library(ways_to_provide(context, owner, first), wanted)
    outside_location = outside_location_for(problems[0])
    shown = listed(
        os.path.basename(name) if outside_location or name[0] == "@" else name for name in names
    )
    unseen = (
        []
        if outside_location or severity == "note"
        else possible_providers(context, owner, problems)
    )
    loss = _later_loss(context, problems)
    loss = loss if loss and loss.severity == severity else None
    if outside_location:
        summary = (
            f"{subject} does not bundle {shown}, and loads only where {outside_location} exists"
        )
    elif unseen:
        summary = f"{subject} was not checked against {listed(unseen)}, which may provide {shown}"
        remedies = iter([check_against(unseen)])
    elif loss:
        summary = f"{subject} {loss.words} {shown}"
    elif severity != "error":
        entries = {outcome.entry for problem in problems for outcome in problem.outcomes}
        noun = (
            "unused file" if all(map(context.survey.roles.is_spare, entries)) else "optional part"
        )
        if severity == "warning":
            noun = "module" if all(entry.kind == "module" for entry in entries) else "part"
        parts = counted(len(entries), noun)
        summary = f"{parts} of {subject} cannot load without {shown}"
    elif machine.is_visible or all(map(context.inventory.libraries_named, names)):
        summary = f"{subject} needs {shown}, which cannot be found"
    else:
        summary = f"{subject} needs {shown}, which is neither bundled nor part of {machine.title}"
        if context.survey.unseen is not None and owner.required_on(context.survey.python):
            if may_be_elsewhere(context, problems[0]):
                summary += ", and is in none of its requirements"
    diagnosis = context.report_problems(
        problems,
        summary,
        _evidence(context, problems, in_full=severity == "error"),
        remedies,
        confidence="possible" if unseen else _confidence(context, problems),
        against_host=severity != "note",
        at_most=max(
            severity,
            "warning" if unseen or may_be_there(problems[0]) else "error",
            key=SEVERITIES.index,
        ),
    )
    finding = diagnosis.finding
    if loss and not unseen:
        finding = replace(finding, severity=severity)
    return diagnosis._replace(finding=finding, is_undecided=bool(unseen))


def _one_release_of_each(context: RuleContext, problems: Sequence[Problem]) -> list[str]:
    """A package with a build for each release of a library needs one: best, the system's own."""

    def place(problem: Problem) -> tuple[str, str]:
        return unversioned_name(problem.fault.name), path_without_variant(problem.outcomes[0].entry)

    def is_offered(name: str) -> bool:
        return bool(system_package(name, context.survey.machine).command)

    groups = ([each.fault.name for each in group] for group in grouped(problems, place).values())
    chosen = (
        next(filter(is_offered, names), names[0]) if names[1:] else names[0] for names in groups
    )
    return list(dict.fromkeys(chosen))


def _for_every_library(remedies: Iterator[Remedy], names: Sequence[str]) -> Iterator[Remedy]:
    """The remedies are those for the first name, and each system library has its own package."""
    for remedy in remedies:
        yield remedy
        if remedy == SystemPackage(names[0]):
            yield from map(SystemPackage, names[1:])


def _confidence(context: RuleContext, problems: Sequence[Problem]) -> Confidence:
    """A machine that cannot be seen may have more than it must, unless a tag rules that out."""
    machine = context.survey.machine
    placed = all(
        context.inventory.libraries_named(p.fault.name)
        or machine.supplier_of(p.fault.name)
        or is_its_own(context, p)
        for p in problems
    )
    return "certain" if machine.is_visible or machine.has_policy or placed else "likely"


def _evidence(
    context: RuleContext, problems: Sequence[Problem], *, in_full: bool
) -> Iterator[Evidence]:
    short, first = context.inventory.short_path, problems[0]
    assert isinstance(first.fault, MissingLibrary)
    yield Evidence("needed by", listed((short(problem.path) for problem in problems), 2))
    entry = first.outcomes[0].entry
    if entry.real_path != first.path:
        chain = [os.path.basename(each.path) for each in reversed(first.fault.needed_by.load_chain)]
        yield Evidence("for", entry.relative_path, " > ".join(chain) if len(chain) > 2 else None)
    if origin := context.survey.machine.supplier_of(first.fault.name):
        yield Evidence("part of", origin)
    for item in context.inventory.libraries_named_near(first.owner, first.fault.name)[:1]:
        yield Evidence("it is in", str(item.distribution), item.relative_path)
    searched = first.fault.lookup.searched
    for place in searched:
        if place.miss in (Miss.NOT_SEARCHED, Miss.OTHER_MACHINE):
            yield Evidence("skipped", str(place))
    paths = (
        os.path.join(p.folder, first.fault.name) for p in searched if p.miss is Miss.UNREADABLE
    )
    store = context.inventory.store
    for path in {store.root.real(os.path.dirname(path)): path for path in paths}.values():
        is_dangling = not store.root.exists(path)
        why = "a broken link" if is_dangling else getattr(store.open(path), "reason", "")
        yield Evidence("skipped", f"{path}: {why}")
    if in_full and searched:
        sources = (
            str(place.source)
            for place in searched
            if place.miss not in (Miss.NOT_SEARCHED, Miss.RPATH_IGNORED)
        )
        yield Evidence("searched", listed(sources, 6))


RULE = Rule(
    Code.LIBRARY_NOT_FOUND,
    "A needed library is not found",
    PAGE,
    diagnose,
    LOG_MATCHERS,
    rank=Rank.ABSENT_LIBRARY,
)
