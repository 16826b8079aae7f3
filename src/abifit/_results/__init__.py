"""The result types that commands share. Plain data: no markup, and nothing that reads a file."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, field, fields, is_dataclass
from typing import TYPE_CHECKING, Any, Literal

from .codes import Code

if TYPE_CHECKING:
    from .remedies import Remedy

SCHEMA = 1

Severity = Literal["error", "warning", "note"]
Confidence = Literal["certain", "likely", "possible"]
SEVERITIES: tuple[Severity, ...] = ("error", "warning", "note")
CONFIDENCES: tuple[Confidence, ...] = ("certain", "likely", "possible")


@dataclass(frozen=True)
class Evidence:
    """One observed fact."""

    label: str
    text: str
    where: str | None = None
    symbol: str | None = None
    """The name as the binary spells it, when `text` is a symbol."""
    is_missing: bool = field(default=False, repr=False, compare=False, kw_only=True)
    """Private: the symbol is needed, so the one on the next line is shown against it."""
    is_always_shown: bool = field(default=False, repr=False, compare=False, kw_only=True)
    """Private: it is printed even where the finding gets no details."""


@dataclass(frozen=True)
class Fix:
    """One way to remove a cause."""

    text: str
    command: str | None = None
    """Ready to paste into a shell of the system that was checked."""
    remedy: Remedy | None = field(default=None, repr=False, compare=False)
    """The data that the two were made from. It is not part of the public API."""


@dataclass(frozen=True)
class ExportedBy:
    """The published releases of a host that export a finding's missing symbols."""

    host: str
    releases: tuple[str, ...]


@dataclass(frozen=True)
class FileLine:
    """A line of a requirements file, a project or a lock file."""

    file: str
    line: int

    def __str__(self) -> str:
        return f"{self.file}:{self.line}"


@dataclass(frozen=True)
class Finding:
    """One root cause, however many files and symbols it breaks."""

    code: Code
    severity: Severity
    confidence: Confidence
    summary: str
    distribution: str | None = None
    version: str | None = None
    host: str | None = None
    objects: tuple[str, ...] = ()
    symbols: tuple[str, ...] = ()
    """Every missing symbol that this cause accounts for."""
    evidence: tuple[Evidence, ...] = ()
    fixes: tuple[Fix, ...] = ()
    lines: tuple[int, ...] = ()
    """The lines of a log that tell of it; the first thousand."""
    run: int | None = None
    """Its place in a report's `runs`."""
    exported_by: ExportedBy | None = None
    required_at: FileLine | None = None
    """Where the checked file asks for the package."""
    is_alternative: bool = field(default=False, repr=False, compare=False, kw_only=True)
    """Private: another cause of the same failure in a log is likelier."""
    libraries: tuple[str, ...] = field(default=(), repr=False, compare=False, kw_only=True)
    """Private: the file names of the libraries that the loader did not find, or refused."""
    stopped_files: tuple[str, ...] = field(default=(), repr=False, compare=False, kw_only=True)
    """Private: the names of the files that do not load, for want of one of those libraries."""
    failing_code: str = field(default="", repr=False, compare=False, kw_only=True)
    """Private: an import that really failed, where no rule had foreseen an error."""


@dataclass(frozen=True)
class PassedOver:
    """Something that a check did not examine."""

    kind: Literal["binary", "library", "folder", "file", "archive", "requirement"]
    name: str
    reason: str
    prevents_verdict: bool = False
    """Whether an error may hide in it, so that the check cannot pass."""
    required_at: FileLine | None = None


class JsonResult:
    """The base of all that a command returns."""

    def to_dict(self) -> dict[str, Any]:
        """What `--format json` prints."""
        return {"schema": SCHEMA, **plain(self)}


@dataclass(frozen=True)
class Result(JsonResult):
    """The base of every result that has findings."""

    findings: tuple[Finding, ...]
    """Worst and likeliest first."""

    @property
    def ok(self) -> bool:
        """Whether no error was found."""
        return all(finding.severity != "error" for finding in self.findings)


def worst_first(findings: Iterable[Finding]) -> tuple[Finding, ...]:
    return tuple(sorted(findings, key=lambda finding: SEVERITIES.index(finding.severity)))


def plain(value: Any) -> Any:
    """A result as JSON holds it. Fields that its `repr` leaves out are private, and stay out."""
    if is_dataclass(value):
        return {f.name: plain(getattr(value, f.name)) for f in fields(value) if f.repr}
    if isinstance(value, tuple):
        return [plain(item) for item in value]
    return value.value if isinstance(value, Code) else value
