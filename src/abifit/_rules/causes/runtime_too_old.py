"""A binary needs a newer C or C++ runtime, or a newer system, than it gets."""

from __future__ import annotations

import os
import re
import shlex
from collections.abc import Iterator, Sequence

from ..._grouping import grouped
from ..._hosts import runtimes
from ..._loader.model import Loaded, MissingVersion
from ..._logs.libraries import INIT_FAILED, NO_MODULE, NO_PROCEDURE, AbsentLibrary, WindowsLoadError
from ..._logs.log import Hit
from ..._logs.paths import file_before, subject
from ..._logs.symbols import UndefinedSymbol
from ..._results import Evidence
from ..._results.codes import Code
from ..._results.remedies import (
    Advice,
    OtherRelease,
    Rebuild,
    Remedy,
    SystemPackage,
    Upgrade,
)
from ..._symbols import conventions
from .. import traits
from ..analyses import private_glibc, unchecked_runtimes, wheel_tags
from ..analyses.logged_packages import named_package, package_with
from ..context import Diagnosis, RuleContext
from ..evidence import chosen, extent, needs
from ..log_matchers import Guess, LogMatchers, MessageMatcher, on_message
from ..problems import Problem, UnresolvedSymbol, stops_a_module
from ..ranks import Rank, Strength
from ..remedies import is_release, unshadow
from ..rule import Page, Rule
from ..version_ranges import DeclaredRanges

PAGE = Page(
    happens="Loading fails with ``version `GLIBC_2.34' not found``, or the same for `GLIBCXX` or"
    " `CXXABI`. On macOS a system symbol is missing; on Windows a DLL fails to initialise.",
    why="The binary was built with a newer system or compiler. Often an old runtime hides a good"
    " one: from conda, `LD_LIBRARY_PATH` or a package imported earlier. Or a wheel needs more than"
    " auditwheel allows for its tag.",
    confirm="`abifit check -v` shows which copy is loaded and why.",
    fix="Update or remove the old copy. Never replace glibc: use a newer system, or a build for an"
    " older one.",
    limits="For a manylinux tag that auditwheel does not know yet, only glibc is checked. abifit"
    " cannot list the functions of macOS, so a file for a newer macOS is a warning.",
)


def diagnose(context: RuleContext) -> Iterator[Diagnosis]:
    yield from unchecked_runtimes.old_macos(context)
    yield from unchecked_runtimes.old_cxx_runtime(context)
    yield from wheel_tags.newer_system_than_tag(context)
    providers = {p: library for p in context.problems if (library := _outdated_library(context, p))}
    for problems in grouped(
        providers, lambda p: (providers[p].path, bool(p.earlier_import))
    ).values():
        library = providers[problems[0]]
        name = os.path.basename(library.name)
        first = max(problems, key=_number_wanted)
        wanted = first.fault.name if isinstance(first.fault, MissingVersion) else None
        summary = f"{context.who(problems)} needs a newer {name} than "
        evidence = [needs(context, first)]
        if wanted and (origin := runtimes.origin_of_version(wanted)):
            evidence.append(Evidence("which is in", origin))
        if library.binary:
            summary += "the one that is loaded"
            evidence.append(chosen(library))
            family = runtimes.split_version(wanted or "")[0]
            if latest := runtimes.newest(library.binary.defined_versions, family):
                evidence.append(Evidence("which has", f"up to {latest}"))
        else:
            summary += f"its tag, {context.survey.machine.title}, promises"
        if first.shadowing:
            summary = f"an old {name} hides the newer one that {context.who(problems)} needs"
            evidence.append(Evidence("hidden", first.shadowing[1].path))
        yield context.report_problems(
            problems,
            summary,
            [*evidence, *extent(problems)],
            unshadow(context, *first.shadowing)
            if first.shadowing
            else _fixes(context, problems, library),
            against_host=runtimes.is_runtime(name) and stops_a_module(problems),
        )


def _outdated_library(context: RuleContext, problem: Problem) -> Loaded | None:
    """A runtime, wherever it lies, or a versioned library of the system."""
    library = problem.provider
    if not library or runtimes.vendor_of(library.name) or private_glibc.is_private(problem):
        return None
    if runtimes.is_runtime(library.name):
        return library
    owner = context.inventory.owner(library.binary.path) if library.binary else None
    if not owner and context.survey.machine.is_system_library(library.name):
        return library
    if isinstance(problem.fault, MissingVersion) and (not owner or owner.origin == "conda"):
        number = runtimes.split_version(problem.fault.name)
        defined = library.binary.defined_versions if library.binary else frozenset()
        latest = runtimes.newest(defined, number[0])
        if latest and runtimes.split_version(latest) < number:
            return library
    return None


def _number_wanted(problem: Problem) -> tuple[int, ...]:
    return (
        ()
        if isinstance(problem, UnresolvedSymbol)
        else runtimes.split_version(problem.fault.name)[1]
    )


def _fixes(context: RuleContext, problems: Sequence[Problem], library: Loaded) -> Iterator[Remedy]:
    owner, name = problems[0].owner, os.path.basename(library.name)
    if not library.binary:
        yield Rebuild(f"build it on a system no newer than {context.survey.machine.title}")
        return
    if runtimes.is_redistributable(name) and not context.inventory.owner(library.binary.path):
        yield SystemPackage(name)
    elif runtimes.is_glibc(name) or context.survey.machine.is_system_library(name):
        yield Advice("use a newer system or container image")
    elif not (holder := context.inventory.owner(library.binary.path)):
        yield SystemPackage(name, f"upgrade the package that provides {name}")
    elif is_release(holder):
        yield from DeclaredRanges(context).upgrade(holder)
    else:
        yield Advice(f"upgrade {holder.name}")
    if is_release(owner):
        yield OtherRelease(owner.name, "one for an older system, or build it from source here")
    else:
        yield Rebuild("build it on the oldest system that it must run on")


_NEWER_LIBSTDCXX = (
    Upgrade(runtimes.CONDA_LIBSTDCXX, "if you use conda", is_conda_package=True),
    "remove the folder of the old copy from LD_LIBRARY_PATH, or install a newer libstdc++",
)
_NEWER_SYSTEM = (
    "use a newer system or image, or a build of the package for this one; never replace glibc by "
    "hand"
)
_GCC_FAMILIES = ("GLIBCXX", "CXXABI", "GCC", "GOMP", "OMP", "GFORTRAN", "LIBATOMIC")
_NEWER_MACOS = "upgrade macOS, or install a release of the package that supports this one"
_REDISTRIBUTABLE = SystemPackage(
    "msvcp140.dll",
    "install Microsoft's latest Visual C++ Redistributable, and remove older copies of "
    "msvcp140.dll that load first",
)


def _lacks_version(version: str, who: str, library: str) -> Guess | None:
    family = runtimes.split_version(version)[0]
    if family == "GLIBC" and version[6:7].isdigit():
        return Guess(
            Strength.CERTAIN,
            f"{who} needs glibc {version[6:]}, and this system's is older",
            [_NEWER_SYSTEM],
        )
    if family not in _GCC_FAMILIES and not version.startswith("GLIBC_"):
        return None
    origin = runtimes.origin_of_version(version)
    remedies: Sequence[Remedy | str] = _NEWER_LIBSTDCXX if "CXX" in family else [_NEWER_SYSTEM]
    if "CXX" not in family and not version.startswith("GLIBC_"):
        remedies = [
            "import its package before the one that brings the old copy, or install a newer one"
        ]
    if "conda" not in library and "/envs/" not in library:
        remedies = remedies[::-1]
    because = f"{version} is in {origin}" if origin else ""
    return Guess(
        Strength.CERTAIN, f"{who} needs {version}, and {library} is older", remedies, because
    )


def _from_version_message(hit: Hit) -> Guess | None:
    user = hit.near(r"\(required by (?P<path>[^)\n]+)", 300)
    who = subject(user["path"] if user else None)
    guess = _lacks_version(hit["version"], who, file_before(hit) or "the runtime that is loaded")
    if guess and user and hit["version"].startswith("GLIBC_"):
        return guess._replace(
            remedies=[*_wheel_for_older_glibc(hit, user["path"]), *guess.remedies]
        )
    return guess


def _wheel_for_older_glibc(hit: Hit, file: str) -> Iterator[Remedy]:
    """pip took the wheel for its own machine, and the files were copied to an older one."""
    bundle = re.match(r"(?:/var/task|/opt/python)/(\w+)/", file)
    is_a_module = bundle or re.search(r"\.(?:abi3|cpython-[\w-]+)\.so$", file)
    package = named_package(hit.log, bundle[1]) if bundle else package_with(hit, file)
    if is_a_module and package and package.is_on_the_index:
        cpu = "aarch64" if hit.near("aarch64") else "x86_64"
        words = ["python", "-m", "pip", "install", f"--platform=manylinux2014_{cpu}"]
        words += ["--only-binary=:all:", "--upgrade", "--target=package", package.name]
        if not bundle:
            words = [
                "python",
                "-m",
                "pip",
                "install",
                "--force-reinstall",
                "--no-deps",
                package.name,
            ]
        how = "bundle its wheel for an older glibc" if bundle else "install it again on this system"
        yield Advice(how, shlex.join(words))


def _from_symbol(symbol: UndefinedSymbol) -> Guess | None:
    name = symbol.name
    if symbol.is_in_unlinked_library or symbol.version == private_glibc.VERSION:
        return None
    if symbol.version and (
        guess := _lacks_version(symbol.version, symbol.who, "the runtime in use")
    ):
        return guess._replace(strength=Strength.DISTINCTIVE)
    if symbol.system == "macos" and symbol.stage == "load":
        built_for = symbol.hit.near(r"built for (?:Mac ?OS X|macOS) (?P<release>[\d.]*\d)", 700)
        if built_for or re.match(r"/usr/lib/|/System/", symbol.expected_in or ""):
            release = f"macOS {built_for['release']}" if built_for else "a newer macOS"
            return Guess(
                Strength.DISTINCTIVE, f"{symbol.who} was built for {release}", [_NEWER_MACOS]
            )
    if (
        symbol.system == "linux"
        and traits.is_runtime(symbol)
        and conventions.standard_library(name) != "libc++"
    ):
        strength = Strength.GOOD if symbol.stage == "load" else Strength.WEAK
        return Guess(
            strength,
            f"{symbol.who} was built with a newer GCC than the libstdc++ in use",
            _NEWER_LIBSTDCXX,
        )
    if symbol.system == "windows" and re.match(
        r"_+(?:std_\w+|CxxFrameHandler4|GSHandlerCheck_EH4|Cnd_|Thrd_)", name.raw
    ):
        return Guess(
            Strength.GOOD,
            "a library was built with a newer Visual C++ than the one that links it",
            ["update Visual Studio"],
        )
    if symbol.system == "linux" and re.match(
        r"__isoc23_|__libc_single_threaded|_dl_find_object", name.raw
    ):
        return Guess(
            Strength.DISTINCTIVE, f"{symbol.who} was built against a newer glibc", [_NEWER_SYSTEM]
        )
    return None


def _from_library(absent: AbsentLibrary) -> Guess | None:
    if not re.match(r"(?i)(?:msvcp|vcruntime)140(?:_\w+)?(?<!d)\.dll", absent.name):
        return None
    summary = f"{absent.name}, of the Visual C++ runtime, is missing"
    return Guess(Strength.FAIR, summary, [_REDISTRIBUTABLE])


def _from_windows(error: WindowsLoadError) -> Guess | None:
    strength = {
        INIT_FAILED: Strength.GOOD,
        NO_MODULE: Strength.FAINT,
        NO_PROCEDURE: Strength.FAINT,
        None: Strength.FAINT,
    }.get(error.number)
    summary = f"the Visual C++ runtime that {error.who} needs is missing or too old"
    return Guess(strength, summary, [_REDISTRIBUTABLE]) if strength else None


LOG_MATCHERS = LogMatchers(
    [
        MessageMatcher(
            r"version ['`\"]?(?P<version>[A-Z]+_[\w.]+)['`\"]? not found", _from_version_message
        ),
        on_message(
            (
                r"built for macOS [\d.]+ which is newer than running OS",
                r"load command 0x\w+ is unknown",
                r"cannot load '[^'\n]+' \(load command",
            ),
            Strength.CERTAIN,
            "the library was built for a newer macOS",
            _NEWER_MACOS,
        ),
        on_message(
            r"only has wheels for…manylinux_2_(?P<minor>\d+)",
            Strength.FAIR,
            "the package's wheels need glibc 2.{minor} or later",
            _NEWER_SYSTEM,
            near=r"You're on Linux \(`manylinux",
        ),
        on_message(
            "FATAL: kernel too old",
            Strength.CERTAIN,
            "the C library needs a newer kernel",
            _NEWER_SYSTEM,
        ),
        on_message(
            r"msvcp140\.dll(?:\+0x|, version: 14\.[0-3])",
            Strength.GOOD,
            "an old msvcp140.dll was loaded, and newer code crashed in it",
            _REDISTRIBUTABLE,
            near="ACCESS_VIOLATION|0xc0000005",
        ),
    ],
    symbol=_from_symbol,
    library=_from_library,
    windows=_from_windows,
)

RULE = Rule(
    Code.RUNTIME_TOO_OLD,
    "The C or C++ runtime is too old",
    PAGE,
    diagnose,
    LOG_MATCHERS,
    rank=Rank.RUNTIME,
)
