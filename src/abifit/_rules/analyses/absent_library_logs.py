"""The messages in a log that tell of a missing library."""

from __future__ import annotations

import re

from ..._hosts import accelerators
from ..._hosts.known import host_of_library
from ..._loader.linux.system_packages import known_sonames
from ..._logs.libraries import NO_MODULE, AbsentLibrary, WindowsLoadError
from ..._logs.log import Hit
from ..._logs.paths import package_of, subject, system_near
from ..._logs.symbols import UndefinedSymbol
from ..._results.remedies import (
    ImportFirst,
    Investigate,
    Remedy,
    Require,
    SystemPackage,
)
from ..._wording import listed
from ..log_matchers import Guess, LogMatchers, MessageMatcher, on_message
from ..ranks import Strength
from .logged_libraries import hosts_built_with, ways_to_get
from .logged_packages import innermost_user
from .logged_releases import built_for


def _from_library(absent: AbsentLibrary) -> Guess:
    name, host = absent.name, host_of_library(absent.name)
    if absent.tolerated:
        summary = "optional GPU libraries were not found, and the program went on without them"
        return Guess(
            Strength.STRONG,
            summary,
            ways_to_get(absent.hit, absent.library, absent.system, None)[:1]
            or [SystemPackage(name, f"to use a GPU, install the package that has {name}")],
            hosts_built_with(absent.hit, name),
            severity="note",
            topic="probed",
        )
    if absent.at_link:
        remedies: list[Remedy | str] = [
            f"add the folder of {name} to the link, or install its development package"
        ]
        if host:
            remedies.insert(
                0,
                "a wheel has it only under a versioned name: take the flags from `abifit host "
                f"{host.package} --ldflags`",
            )
        return Guess(Strength.DISTINCTIVE, f"the linker does not find {name}", remedies)
    known = [] if host else ways_to_get(absent.hit, absent.library, absent.system, absent.user)
    remedies = [
        *(known or [SystemPackage(name, f"install the package that has {name}")]),
        "put its folder on the search path: "
        + _SEARCH_PATHS.get(absent.system, "link with -Wl,-rpath, or set LD_LIBRARY_PATH"),
    ]
    if host:
        user = package_of(absent.user)
        first = f"import {host.package} first, which loads it"
        remedies.insert(
            0, ImportFirst(host.package, user) if user and user != host.package else first
        )
    needed_by = f", which {subject(absent.user)} needs," if absent.user else ""
    # A name with a release or a flavour in it says that something else is installed instead.
    may_be_other_release = (
        host
        or accelerators.of_library(name)
        or re.match(r"lib(?:python|absl|proto|c\.musl)|ld-linux|(?i:python)", name)
    )
    return Guess(
        Strength.GOOD if may_be_other_release else Strength.DISTINCTIVE,
        f"{name}{needed_by} cannot be found",
        remedies,
        hosts_built_with(absent.hit, name),
    )


def _from_windows(error: WindowsLoadError) -> Guess | None:
    if error.number not in (NO_MODULE, None):
        return None
    if known := _lacking_in_a_wheel(error):
        return known
    if error.file and error.file.lower().endswith(".dll"):
        if ways := ways_to_get(error.hit, error.file, "windows", None):
            return Guess(Strength.STRONG, f"{error.who} is missing, or a DLL that it needs", ways)
    how = "add its folder with os.add_dll_directory: Python ignores PATH since 3.8"
    if error.hit.near(r"UnsatisfiedLinkError|DllNotFound", 600):
        how = "put its folder on PATH"
    return Guess(
        Strength.GOOD if error.number else Strength.WEAK,
        f"a DLL that {error.who} needs is missing; Windows does not say which",
        [
            "install Microsoft's latest Visual C++ Redistributable, which is often the one",
            f"install the package that has it, and {how}",
        ],
    )


def _lacking_in_a_wheel(error: WindowsLoadError) -> Guess | None:
    """The atlas has the DLLs that a host's own wheels forgot."""
    if not (built := built_for(error.hit, package_of(error.file) or "", None)):
        return None
    atlas, name = built.atlas, error.who.lower()
    possible = (built.installed or built.releases).versions
    # The import loads its DLLs in the order of their names, and stops at the first that fails.
    lacking = [r for r in atlas.releases if name == min(r.windows_lacks, default="")]
    lacking = [each for each in lacking if each.version in possible]
    if not lacking:
        return None
    releases, dlls = atlas.chosen(lacking), lacking[-1].windows_lacks[name]
    summary = f"{error.who} of {releases} needs {listed(dlls)}, which that wheel does not have"
    remedies: list[Remedy] = [
        Require(f"{atlas.host}>{lacking[-1].version}", "which does not need it")
    ]
    remedies += ways_to_get(error.hit, dlls[0], "windows", None)
    return Guess(Strength.STRONG, summary, remedies)


def _from_python_code(hit: Hit) -> Guess:
    """A package that opens a library by name says in its own words that it found none."""
    stem = hit["name"].lower().removeprefix("lib")
    library = (known_sonames(stem) or [f"lib{stem}.so"])[-1]
    system = system_near(hit)
    library = {"macos": f"lib{stem}.dylib", "windows": f"lib{stem}.dll"}.get(system, library)
    ways = ways_to_get(hit, library, system, None) or [SystemPackage(library)]
    summary = f"{innermost_user(hit) or 'a package'} opens {library} by name, which cannot be found"
    return Guess(Strength.STRONG, summary, ways, is_consequence=True)


def _from_symbol(symbol: UndefinedSymbol) -> Guess | None:
    """`CDLL(find_library(name))` opens the interpreter itself if the library is not found."""
    if not symbol.is_asked_of_python:
        return None
    user, name = innermost_user(symbol.hit, "ctypes") or "a package", symbol.name.base
    summary = f"{user} opens the library that has {name} by name, and it cannot be found"
    return Guess(Strength.DISTINCTIVE, summary, [f"install the system package that has {name}"])


_SEARCH_PATHS = {
    "windows": "os.add_dll_directory in Python, PATH elsewhere",
    "macos": "add an rpath with install_name_tool",
}
LOG_MATCHERS = LogMatchers(
    [
        on_message(
            (
                r"UnsatisfiedLinkError: no (?P<name>[\w.-]+) in java\.library\.path",
                r"Unable to load (?:shared library|DLL|library) '(?P<name>[^'\n]+)'",
            ),
            Strength.GOOD,
            "the native library {name} was not found, or one that it needs",
            "add the native artifact for this platform to the project, or its folder to "
            "the library path",
            is_consequence=True,
        ),
        MessageMatcher(
            (
                r"Unable to find (?P<name>[\w.-]+) shared library",
                r"Error: (?P<name>[\w.-]+) (?:shared )?library not found",
                r"Error: failed to find (?P<name>lib[\w-]+)",
                r"Error: Could not find lib(?:rary)? (?P<name>[\w.+-]*\w) or load",
                r"no library called \"(?P<name>[a-z][\w.]*[a-z])\" was found",
                r"Error: (?:Could not|Couldn't|Cannot|Unable to|Failed to) (?:find|load|locate)"
                r" (?:the )?(?P<name>[\w.+-]+) (?:shared |C )?library",
                r"Error: (?P<name>[\w.-]+) (?:shared )?library could(?: not|n't) be found",
            ),
            _from_python_code,
        ),
        on_message(
            r"Could not load the Qt platform plugin \"(?P<name>\w+)\"…even though it was found",
            Strength.STRONG,
            "a library that Qt's {name} plug-in needs cannot be found",
            "on Debian and Ubuntu, install libxcb-cursor0 for Qt 6 or libxcb-xinerama0 for Qt 5",
            Investigate("get the library's name and its package", "abifit check"),
        ),
        on_message(
            r"Cannot find TensorFlow native library for OS",
            Strength.GOOD,
            "the jar has no native library for this platform",
            "add the native artifact for this platform",
        ),
        on_message(
            r"(?P<name>lib[\w.*+\[\]-]+) not found in the system path",
            Strength.GOOD,
            "{name} cannot be found",
            SystemPackage("{name}", "install the package that has it"),
            is_consequence=True,
        ),
    ],
    symbol=_from_symbol,
    library=_from_library,
    windows=_from_windows,
)
