"""What every rule is given, and how it reports a finding."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from itertools import islice
from typing import TYPE_CHECKING, Any, NamedTuple, TypeVar

from .._binary import Binary
from .._environments.distribution import Distribution
from .._loader.model import Refused
from .._results import SEVERITIES, Confidence, Evidence, Finding, Severity
from .._results.codes import Code
from .._results.remedies import Advice, ImportFirst, Remedy
from .._survey.inventory import NativeFile
from .._survey.survey import Survey
from .fixes import fixes_for
from .problems import Problem, UnresolvedSymbol, problems_of
from .providers import ProviderIndex
from .remedies import other_release

if TYPE_CHECKING:
    from .._hosts.atlas.ranges import Releases

T = TypeVar("T")

_ONE_NAME_EACH = Advice("give the two libraries different SONAMEs, or have both packages use one")


class Dependency(NamedTuple):
    """What a file is loaded against: another distribution, or else a single library."""

    distribution: Distribution | None
    path: str = ""
    """The library's, if there is no distribution."""

    @property
    def name(self) -> str:
        return self.distribution.name if self.distribution else os.path.basename(self.path)

    @property
    def title(self) -> str:
        """Its name and version."""
        return str(self.distribution or self.name)


class Diagnosis(NamedTuple):
    """A finding, with the objects that it is about."""

    finding: Finding
    parties: frozenset[Distribution]
    """The distributions that cause it or suffer from it."""
    entries: frozenset[NativeFile]
    """The entry points that it affects."""
    problems: tuple[Problem, ...] = ()
    is_undecided: bool = False
    """Whether a requirement that was not examined decides it."""
    needed_and_offered: tuple[str, str] | None = None
    """Two names that carry a release number, such as `libarrow.so.1400` and `libarrow.so.1500`."""
    stopped_imports: tuple[str, ...] = ()
    """The Python modules that fail, where no entry point is at fault."""
    absent_module: str = ""
    """Set where no file is at fault, and an import asks for a package that is not there."""
    host_releases: Releases | None = None
    """The published releases of its host that have what is missing."""
    is_confirmed: bool = False
    """By a real import."""


class RuleContext:
    """What a rule is given: the survey, the problems that are left, and two ways to report."""

    code: Code
    """That of the rule which is being asked. Its findings carry it."""

    def __init__(self, survey: Survey) -> None:
        self.survey = survey
        self.inventory = survey.inventory
        self.providers = ProviderIndex(survey)
        self.mismatches: dict[Distribution, Finding] = {}
        """For each distribution, the first error that sets it against another one."""
        self.unexamined: list[Problem] = []
        """Problems that prove nothing, and that no rule sees."""
        self.reported: list[Diagnosis] = []
        """What the earlier rules have found."""
        self._analyses: dict[object, Any] = {}
        self._open: dict[Problem, None] = {}
        subjects = set(survey.subjects)
        for problem in problems_of(self.providers):
            # A wheel's own requirements are not unpacked with it, so its faults prove nothing.
            unseen = problem.owner.origin == "wheel" or not survey.machine.is_visible
            if unseen and problem.owner not in subjects and not isinstance(problem.fault, Refused):
                self.unexamined.append(problem)
            else:
                self._open[problem] = None

    @property
    def problems(self) -> list[Problem]:
        """Those that no rule has reported yet."""
        return list(self._open)

    @property
    def unresolved_symbols(self) -> list[UnresolvedSymbol]:
        """The missing symbols among the `problems`."""
        return [problem for problem in self._open if isinstance(problem, UnresolvedSymbol)]

    def once(self, analysis: Callable[[RuleContext], T]) -> T:
        """The result of an analysis that several rules share."""
        if analysis not in self._analyses:
            self._analyses[analysis] = analysis(self)
        found: T = self._analyses[analysis]
        return found

    def dependency(self, library: Binary, user: Distribution) -> Dependency:
        """The library's distribution, or the library itself if it is the user's or nobody's."""
        owner = self.inventory.owner(library.path)
        return Dependency(owner) if owner and owner is not user else Dependency(None, library.path)

    def name_of(self, owner: Distribution, paths: Iterable[str]) -> str:
        """A distribution goes by its name and version, and a lone file by its own name."""
        names = {os.path.basename(path) for path in paths}
        return names.pop() if len(names) == 1 and not owner.version else str(owner)

    def who(self, problems: Sequence[Problem]) -> str:
        """Whose problems these are, for the start of a summary."""
        owners = list(dict.fromkeys(problem.owner for problem in problems))
        first = self.name_of(owners[0], (p.path for p in problems if p.owner is owners[0]))
        return first if len(owners) == 1 else f"{first} (and {len(owners) - 1} more)"

    def entries_loading(self, binary: Binary) -> list[NativeFile]:
        """The entry points that bring this binary into the process."""
        return self.providers.entries_loading.get(binary, [])

    def severity(self, entries: Iterable[NativeFile], *, against_host: bool) -> Severity:
        """How grave it is that these entry points fail.

        One that is loaded only after its package's import gives an error only `against_host`: if
        it fails against another package that is there, and not for want of an optional one.
        """
        roles = self.survey.roles
        chosen = [entry for entry in entries if not roles.is_spare(entry)]
        if against_host and any(map(roles.is_used, chosen)):
            return "error"
        if any(map(roles.is_required, chosen)):
            return "error"
        if against_host:
            return "warning" if chosen else "note"
        return "note" if all(map(roles.is_optional, chosen)) else "warning"

    def releases_having(
        self, problems: Sequence[Problem], host: Distribution | None
    ) -> Releases | None:
        """Those of the host that have all which is missing, as far as the atlas knows the names."""
        known, arch = (
            self.inventory.known_hosts.get(host) if host else None,
            self.survey.machine.arch,
        )
        if not known or (arch.system, arch.cpu) != ("Linux", "x86_64"):
            return None
        from .._hosts.atlas import atlas_of

        atlas = atlas_of(known.package)
        names = {
            problem.fault.name for problem in problems if not isinstance(problem.fault, Refused)
        }
        return atlas.exporting_all(names) if atlas else None

    def close(self, problems: Iterable[Problem]) -> None:
        """Keep later rules from seeing these."""
        for problem in list(problems):
            del self._open[problem]

    def report_problems(
        self,
        problems: Sequence[Problem],
        summary: str,
        evidence: Iterable[Evidence],
        remedies: Iterable[Remedy],
        *,
        host: Distribution | None = None,
        confidence: Confidence = "certain",
        against_host: bool | None = None,
        at_most: Severity = "error",
    ) -> Diagnosis:
        """One finding for these problems, which later rules then do not see.

        The severity follows from what fails to load. `against_host` is as for `severity`, and is
        true by default if there is a `host`.
        """
        self.close(problems)
        entries = dict.fromkeys(o.entry for problem in problems for o in problem.outcomes)
        sure = dict.fromkeys(o.entry for p in problems if p.always_fails for o in p.outcomes)
        if against_host is None:
            against_host = host is not None
        severity = self.severity(sure, against_host=against_host) if sure else "warning"
        evidence = list(evidence)
        roles = self.survey.roles
        if severity == "error" and host is None and not any(map(roles.is_imported, sure)):
            stopped = filter(None, map(roles.stopped.by, sure))
            evidence += (Evidence("stops", f"import {name}") for name in islice(stopped, 1))
        earlier = [problem.earlier_import for problem in problems if problem.earlier_import]
        if len(earlier) == len(problems):
            first, second = earlier[0], problems[0].outcomes[0].entry
            order = f"{first.module} is imported before {second.module}"
            if problems[0].is_mutual:
                order = f"it clashes with {first.distribution}, whichever is imported first"
            evidence.append(Evidence("because" if sure else "only if", order))
            if sure:
                remedies = [_ONE_NAME_EACH, *other_release(second.distribution, first.distribution)]
            else:
                remedies = [ImportFirst(second.module, first.module), *remedies]
        symbols = tuple(
            dict.fromkeys(p.fault.name for p in problems if isinstance(p, UnresolvedSymbol))
        )
        diagnosis = self.report_files(
            max(severity, at_most, key=SEVERITIES.index),
            confidence,
            summary,
            evidence,
            remedies,
            owner=problems[0].owner,
            host=host,
            paths=[problem.path for problem in problems],
            entries=entries,
            symbols=symbols,
        )
        releases = self.releases_having(problems, host)
        if releases and symbols:
            finding = replace(diagnosis.finding, exported_by=releases.as_exporters)
            diagnosis = diagnosis._replace(finding=finding)
        diagnosis = diagnosis._replace(host_releases=releases)
        parties = {p.owner for p in problems} | {item.distribution for item in earlier}
        if host and diagnosis.finding.severity == "error":
            self.mismatches.setdefault(problems[0].owner, diagnosis.finding)
        return diagnosis._replace(parties=diagnosis.parties | parties, problems=tuple(problems))

    def report_files(
        self,
        severity: Severity,
        confidence: Confidence,
        summary: str,
        evidence: Iterable[Evidence],
        remedies: Iterable[Remedy],
        *,
        files: Sequence[NativeFile] = (),
        host: Distribution | None = None,
        owner: Distribution | None = None,
        paths: Iterable[str] | None = None,
        entries: Iterable[NativeFile] | None = None,
        symbols: tuple[str, ...] = (),
    ) -> Diagnosis:
        """A finding about files that the loader may well accept.

        `owner`, `paths` and `entries` follow from `files`, unless they are given.
        """
        owner = owner or files[0].distribution
        if paths is None:
            paths = [item.real_path for item in files]
        if entries is None:
            entries = [
                e for item in files if item.binary for e in self.entries_loading(item.binary)
            ]
        objects = tuple(dict.fromkeys(map(self.inventory.reported_path, paths)))
        finding = Finding(
            self.code,
            severity,
            confidence,
            summary,
            owner.name,
            owner.version,
            str(host) if host else None,
            objects,
            symbols,
            tuple(evidence),
            fixes_for(remedies, self.survey),
        )
        affected = frozenset(entries)
        parties = {owner, *filter(None, [host]), *(entry.distribution for entry in affected)}
        return Diagnosis(finding, frozenset(parties), affected)
