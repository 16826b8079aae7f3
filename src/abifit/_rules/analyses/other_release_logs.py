"""The messages in a log that tell of a package which was built for another release."""

from __future__ import annotations

import re
import shlex
from collections.abc import Iterator
from functools import partial

from ..._hosts import cpython
from ..._hosts.atlas.packages import native_package
from ..._hosts.known import KnownHost, described_hosts, host_of_library, known_hosts
from ..._logs.libraries import NO_MODULE, NO_PROCEDURE, AbsentLibrary, WindowsLoadError
from ..._logs.log import Hit
from ..._logs.symbols import UndefinedSymbol
from ..._results.remedies import (
    Advice,
    Rebuild,
    Remedy,
)
from ..._symbols import conventions
from ..._wording import listed
from .. import traits
from ..log_matchers import Guess, LogMatchers, MessageMatcher, on_message
from ..ranks import Strength
from . import private_glibc
from .logged_packages import LoggedPackage, innermost_user, named_package, package_with
from .logged_releases import BuiltFor, Verdict, built_for, built_for_symbol
from .stable_extensions import stable_function_missing


def _matching(user: LoggedPackage | None) -> list[Remedy]:
    """For a library that is not in the atlas."""
    if not user:
        rebuild = Rebuild("rebuild it, after deleting its build folder and JIT cache")
        return [Advice("install releases of the two that were built for each other"), rebuild]
    if (native := native_package(user.module)) and native.parts:
        names = [user.name, *dict.fromkeys(native.parts)]
        upgrade = shlex.join(["python", "-m", "pip", "install", "--upgrade", *names])
        return [Advice(f"upgrade {listed(names)} together", upgrade)]
    search = Advice(f"find the release of {user.name} that was built for it", "abifit fix")
    return [search, *user.rebuilds("the installed library")]


_BUILT_FOR = r"(?P<needs>\d+\.\d+[\w.+]*)(?: with CUDA \w+)? \(you have (?P<has>\d[\w.+]*)"
_LIBRARY_PATHS = {"macos": "DYLD_LIBRARY_PATH", "windows": "PATH"}


def _from_symbol(symbol: UndefinedSymbol) -> Guess | None:
    name, host = symbol.name, traits.host_of(symbol)
    if symbol.version == private_glibc.VERSION:
        return private_glibc.guess_for(symbol)
    if traits.is_runtime(symbol) or traits.vendor_of(symbol) or cpython.is_python_symbol(name.raw):
        return None
    if not host and not name.is_cxx and (symbol.stage != "load" or traits.system_flag(symbol)):
        return None
    is_inside, built = traits.is_inside_host(symbol), built_for_symbol(symbol)
    if not is_inside and (guess := stable_function_missing(symbol, built)):
        return guess
    if built and built.verdict is Verdict.OTHER_RELEASE and not is_inside:
        summary = built.summary(symbol.who, "export this symbol")
        # `abseil-abi` says the same of a name with Abseil's namespace.
        is_abseils = conventions.abseil_namespace(name) is not None
        return _from_atlas(Strength.GOOD if is_abseils else Strength.DISTINCTIVE, summary, built)
    user = package_with(symbol.hit, symbol.user) if symbol.stage == "load" else None
    if (
        traits.is_own(symbol)
        or traits.is_third_party(symbol)
        or symbol.stage == "link"
        or (built and built.verdict is Verdict.OTHER_STRING_ABI)
    ):
        strength = Strength.FAINT
    elif traits.is_in_every_release(symbol):
        strength = Strength.WEAK
    elif host or traits.host_in_signature(name):
        strength = Strength.STRONG if conventions.string_abi(name) is None else Strength.FAIR
        strength = Strength.GOOD if conventions.abseil_namespace(name) is not None else strength
    else:
        strength = Strength.WEAK if name.is_cxx and not symbol.version else Strength.FAIR
    if user and _has_parts(user) and (symbol.version or name.is_cxx):
        strength = max(strength, Strength.STRONG)
    who = user.name if user else symbol.who
    whose = "its own libraries" if user and _has_parts(user) else traits.host_title(symbol)
    summary = f"{who} was built for another release of {whose}"
    if is_inside and host:
        return Guess(
            strength,
            f"the libraries of two releases of {host.title} are mixed",
            [
                "uninstall every copy and install one, or take the other installation off "
                + _LIBRARY_PATHS.get(symbol.system, "LD_LIBRARY_PATH")
            ],
        )
    if built:
        return _from_atlas(strength, summary, built)
    return Guess(strength, summary, _matching(user))


def _has_parts(user: LoggedPackage) -> bool:
    native = native_package(user.module)
    return bool(native and native.parts)


def _from_atlas(strength: Strength, summary: str, built: BuiltFor) -> Guess:
    remedies, exporters = list(built.remedies()), built.releases.as_exporters
    return Guess(strength, summary, remedies, built.remark, exported_by=exporters)


def _from_library(absent: AbsentLibrary) -> Guess | None:
    host = host_of_library(absent.name)
    if not host or absent.at_link or absent.tolerated:
        return None
    # Arrow and its like put the release in the name; TensorFlow's `.2` has served for years.
    is_dated = re.search(r"\.\d{3,}\b", absent.name)
    strength = (
        Strength.DISTINCTIVE
        if is_dated or absent.name.startswith(tuple(host.retired_libraries))
        else Strength.WEAK
    )
    built = built_for(absent.hit, host.package, absent.user, absent.name)
    if (
        built
        and built.releases
        and built.releases.later
        and (built.user or strength > Strength.WEAK)
    ):
        if absent.name.startswith(tuple(host.retired_libraries)):
            # Earlier builds for other CUDA releases had it too, and the atlas lacks those.
            built = built._replace(releases=built.atlas.every - built.releases.later)
        strength = Strength.WEAK if built.releases & built.installed else Strength.DISTINCTIVE
        return _from_atlas(strength, built.summary("it", f"have {absent.name}"), built)
    summary = f"it was built for a release of {host.title} that has {absent.name}"
    return Guess(strength, summary, _matching(package_with(absent.hit, absent.user)))


def _from_windows(error: WindowsLoadError) -> Guess | None:
    if error.number not in (NO_PROCEDURE, NO_MODULE, None):
        return None
    user = package_with(error.hit, error.file)
    summary = f"{user or error.who} was built for another release of a library that it calls"
    strength = Strength.GOOD if error.number else Strength.FAINT
    for host in known_hosts() if user else ():
        built = built_for(error.hit, host.package, error.file)
        if user and built and built.atlas.companion(user.name):
            summary = f"{user} was built for another release of {host.title}"
            # Such a package needs hardly any DLL but its host's.
            return Guess(
                Strength.STRONG if error.number else strength, summary, list(built.remedies())
            )
    return None if error.number == NO_MODULE else Guess(strength, summary, _matching(user))


def _from_message(host: KnownHost, hit: Hit, *, is_consequence: bool) -> Guess:
    """The message may name the package, the release that it needs, and the one that is there."""
    built = built_for(hit, host.package, None)
    user = innermost_user(hit, host.package)
    if native_package(named := hit["user"].lower()) or (named[:1].isalpha() and not user):
        user = named_package(hit.log, named)
    summary = f"{user or 'a package'} was built for another release of {host.title}"
    strength, remedies = Strength.STRONG, _matching(user)
    if built:
        stated = {**(hit.near(_BUILT_FOR, 400) or {}), **hit.groups}
        version = stated.get("has") or built.host.version
        releases = built.atlas.series(stated["needs"]) if stated.get("needs") else built.releases
        built = built._replace(
            user=user, releases=releases, host=built.host._replace(version=version)
        )
        remedies = list(built.remedies(has_a_range=bool(stated.get("needs"))))
    if is_consequence:
        strength, summary = Strength.GOOD, f"{summary}, and its library did not load"
    return Guess(strength, summary, remedies, is_consequence=is_consequence)


def _messages_of(host: KnownHost) -> Iterator[MessageMatcher]:
    messages, judge = host.messages, partial(_from_message, host)
    yield MessageMatcher(messages.operators_missing, partial(judge, is_consequence=True))
    yield MessageMatcher(messages.other_release, partial(judge, is_consequence=False))


LOG_MATCHERS = LogMatchers(
    [
        *(matcher for host in described_hosts() for matcher in _messages_of(host)),
        on_message(
            "Incompatible library version: ",
            Strength.STRONG,
            "a file was built for another release of a library that it calls",
            *_matching(None),
        ),
        on_message(
            r"version ['`](?!GLIBC|CXXABI|GCC_|G?OMP|GFORTRAN|lib(?:cu|nv|nccl))"
            r"(?P<version>[\w.+-]+)' not found",
            Strength.GOOD,
            "the library that is loaded is not of the release that has {version}",
            "take the folder of the other copy off LD_LIBRARY_PATH",
            _matching(None)[0],
        ),
    ],
    symbol=_from_symbol,
    library=_from_library,
    windows=_from_windows,
)
