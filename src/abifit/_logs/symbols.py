"""Reads the messages of each loader and linker about a missing symbol."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import Literal, NamedTuple

from .._regex import lazy_regex
from .._symbols.names import Name, parse
from .log import Hit, Log, search
from .paths import System, file_before, path_ending, subject
from .probes import is_of_a_probe
from .wrapping import is_mangled

Stage = Literal["load", "link", "lookup"]


class UndefinedSymbol(NamedTuple):
    """A message that says a symbol was not found."""

    hit: Hit
    name: Name
    stage: Stage
    """`lookup` is `dlsym`, where `user` is the library that was asked."""
    system: System
    user: str | None = None
    """The file that needs it."""
    version: str | None = None
    expected_in: str | None = None

    @property
    def is_in_unlinked_library(self) -> bool:
        """GNU ld says "to symbol" when it has seen the definition, in a library's dependency."""
        return "reference to symbol " in self.hit.text

    @property
    def is_asked_of_python(self) -> bool:
        """With `dlsym`, of the interpreter itself, and not one of its own functions."""
        is_python = search(r"(?:^|/)python[\d.]*$", self.user or "")
        return self.stage == "lookup" and bool(is_python) and "Py" not in self.name.raw[:3]

    @property
    def who(self) -> str:
        return subject(self.user, "the program" if self.stage == "link" else "the library")


_WORD = r"[\w$.@?]+"
_MSVC_NAME = r"\?[\w?$]*@[\w?@$]+"
_MSVC_C_NAME = lazy_regex(
    r"(?:[^\W_]+ ){1,6}?(?:[sS]ymbol|résolu|resolver|符号|символ) \"?([\w@]+)\"?(?: |,|$|\.)"
)
_GNU_LD = (
    "undefined reference to (?:symbol )?[`'\"]?(?P<name>[^'\"`\n]+)",
    "référence indéfinie vers «\\s*(?P<name>[^»\n]+)",
    "Nicht definierter Verweis auf [`'»](?P<name>[^'«\n]+)",
    "referencia a [`'](?P<name>[^'\n]+)' sin definir",
    "riferimento non definito a [`'\"](?P<name>[^'\"\n]+)",
    "undefined reference(?: due to --no-allow-shlib-undefined)?: (?P<name>[^\n]+)",
)
_GNU_LD_OTHER_SCRIPTS = (
    "text[\\w.+]{0,200}\\): ?(?:对|неопредел[её]нная ссылка на )?[`'«](?P<name>[^'»\n]+)['»]"
    "(?: ?未定义的引用| に対する定義されていない|(?<=»))"
)
_LINKER = r"(?:\bld|lld|lld-link|mold|link)(?:[.-][\w.-]{0,12})?: error: $"


def unresolved_symbols(log: Log) -> list[UndefinedSymbol]:
    readers = (_glibc_and_lld, _musl_and_bionic, _dyld, _windows, _gnu_ld, _ld64, _msvc)
    found = [symbol for reader in readers for symbol in reader(log)]
    found = [s for s in found if s.stage != "link" or not is_of_a_probe(s.hit)]
    return sorted(found or _name_alone(log), key=lambda symbol: symbol.hit.lines[0])


def _glibc_and_lld(log: Log) -> Iterator[UndefinedSymbol]:
    for hit in log.find(
        rf"undefined (?:hidden )?symbol ?: ?['\"`]?(?P<name>{_WORD})",
        # As people retype it in a title.
        r"undefined symbol ['\"`]?(?P<name>_z\w+|\w{8,}(?=['\"`]?[ \t]*(?:\n|$)))",
    ):
        if search(_LINKER, hit.before) or search(
            r"^[^\n]*\s*(?:>>> )?referenced by", hit.following(900)
        ):
            system: System = "macos" if "ld64" in hit.before else "linux"
            system = "windows" if "lld-link" in hit.before else system
            yield _at_link(hit, hit["name"] + hit.after, system)
            continue
        if search(r"\] (?:PASSED|SKIPPED|XFAIL)\b", hit.after):
            # The name of a test.
            continue
        raw, rest = _unwrapped_name(hit)
        version = search(r"^, version (?P<version>[\w.+-]*\w)", rest)
        stage: Stage = (
            "lookup" if search(r"AttributeError|\bfunction/symbol", hit.before) else "load"
        )
        raw, _, tagged = raw.partition("@")
        wanted = version["version"] if version else tagged.lstrip("@") or None
        yield UndefinedSymbol(hit, _name(raw), stage, "linux", file_before(hit), wanted)
    for hit in log.find(
        rf"symbol (?P<name>{_WORD}),? version (?P<version>\S+) not defined in file (?P<file>\S+)"
    ):
        yield UndefinedSymbol(
            hit, _name(hit["name"]), "load", "linux", file_before(hit), hit["version"], hit["file"]
        )


def _musl_and_bionic(log: Log) -> Iterator[UndefinedSymbol]:
    for hit in log.find(rf"Error relocating (?P<user>[^:]+): (?P<name>{_WORD}): symbol not found"):
        yield UndefinedSymbol(hit, _name(hit["name"]), "load", "musl", hit["user"])
    for hit in log.find(r'cannot locate symbol "(?P<name>\w+)" referenced by "(?P<user>[^"]+)"'):
        yield UndefinedSymbol(hit, _name(hit["name"]), "load", "linux", hit["user"])


def _dyld(log: Log) -> Iterator[UndefinedSymbol]:
    for hit in log.find(r"symbol not found(?::| in flat namespace) [('\"]?(?P<name>_[\w$]+)"):
        raw, rest = _unwrapped_name(hit)
        user = search(r"^…Referenced from: (?:<[^>]*> )?'?(?P<path>[^\s']+)", rest)
        user = user or search(r"dlopen\((?P<path>[^,\n]+),", hit.before)
        home = search(r"^…Expected in: (?:<[^>]*> )?'?(?P<path>[^\s']+)", rest)
        expected = home["path"] if home and home["path"] != "flat" else None
        name = _name(raw[1:] if raw.startswith("__Z") or not raw.startswith("_Z") else raw)
        yield UndefinedSymbol(
            hit, name, "load", "macos", user["path"] if user else None, None, expected
        )


def _windows(log: Log) -> Iterator[UndefinedSymbol]:
    english = log.find(
        rf"procedure entry point (?P<name>{_WORD}) could not be located in the dynamic link"
        r" library (?P<user>\S*\w)"
    )
    for hit in english:
        yield UndefinedSymbol(hit, _name(hit["name"]), "load", "windows", hit["user"])
    # The dialog in any other language: a decorated name beside a DLL's, and no linker in sight.
    if not english and "@@" in log.text:
        for hit in log.find(rf"(?P<name>{_MSVC_NAME})"):
            file = hit.near(r"(?P<path>[^\s'\"]+\.(?:dll|pyd))\b", 300)
            if file and is_mangled(hit["name"]) and not hit.near(r"LNK\d|lld-link|\.obj\b"):
                yield UndefinedSymbol(hit, _name(hit["name"]), "load", "windows", file["path"])


def _gnu_ld(log: Log) -> Iterator[UndefinedSymbol]:
    for hit in log.find(*_GNU_LD, *([] if log.text.isascii() else [_GNU_LD_OTHER_SCRIPTS])):
        name = hit["name"]
        if not hit.after and (
            rest := re.match(r"\n([^'`\n]*(?:\n[^'`\n]*){0,8})'", hit.following(900))
        ):
            # Wrapped at a space, before the closing quote.
            name = " ".join([name, *rest[1].split()])
        mingw = "__imp_" in name or hit.near(r"mingw|\.exe\b", 300)
        yield _at_link(hit, name, "windows" if mingw else "linux")


def _ld64(log: Log) -> Iterator[UndefinedSymbol]:
    for hit in log.find(", referenced from:"):
        if name := hit.before.rpartition(": ")[2].strip().strip('"'):
            yield _at_link(hit, name, "macos")


def _msvc(log: Log) -> Iterator[UndefinedSymbol]:
    for hit in log.find(r"LNK20(?:01|19)(?: ?: ?| )(?P<message>[^\n]+)"):
        message = hit["message"]
        # The words between are in the user's language. The missing name always comes first, but
        # in Chinese, Japanese and Korean, where the function that needs it may.
        plain = _MSVC_C_NAME.match(message)
        decorated = re.search(rf"(?:__imp_)?({_MSVC_NAME})", message)
        quoted = re.search(r'"([^"]+)', message)
        found = plain or (decorated if decorated and is_mangled(decorated[1]) else quoted)
        words = re.findall(r"[A-Za-z_]\w{3,}", message, re.ASCII)
        if name := found[1] if found else next(iter(words[-1:]), None):
            yield _at_link(hit, name, "windows")


def _name_alone(log: Log) -> Iterator[UndefinedSymbol]:
    """Nothing but a name, as pasted from an issue's title."""
    word = "".join(log.text.split()).strip("`'\"") if len(log.text) < 4000 else ""
    if is_mangled(word := word[word.startswith("__Z") :]) and (hit := log.first(r"\S+")):
        yield UndefinedSymbol(hit, parse(word), "load", "windows" if word[0] == "?" else "linux")


def _at_link(hit: Hit, text: str, system: System) -> UndefinedSymbol:
    text = re.sub(r"__declspec\(dllimport\) |^_?_imp_+(?=\w|\?)", "", text.strip())
    version = None
    if system == "macos" and re.fullmatch(r"_\w+", text):
        text = text[1:]
    elif system != "windows":
        text, _, version = text.replace("@@", "@").partition("@")
    library = path_ending(re.sub(r"(?:error|warning): *$", "", hit.before))
    user = library if library and re.search(r"\.so\b", library) else None
    return UndefinedSymbol(hit, _name(text), "link", system, user, version or None)


def _unwrapped_name(hit: Hit) -> tuple[str, str]:
    """The symbol with any part that was wrapped onto later lines, and the text after it."""
    raw, rest = hit["name"], hit.following(4000)
    if re.match(r"::|\(\w|\(\)|<\w|\[abi:", rest) or raw in ("typeinfo", "vtable"):
        line, _, rest = rest.partition("\n")
        return raw + re.split(r"['\"]|, version", line)[0].rstrip(), rest
    best = raw.rstrip("."), rest
    while raw.startswith(("_Z", "__Z")) and (more := re.match(r"[ \t]*\n\s*(\w+)", rest)):
        raw, rest = raw + more[1], rest[more.end() :]
        if is_mangled(raw[raw.index("_Z") :]):
            best = raw, rest
    return best


def _name(raw: str) -> Name:
    # Markdown takes the leading underscore for emphasis.
    if raw.startswith("Z") and re.match(r"Z(?:N|T[IVS]|St|\d)", raw):
        raw = "_" + raw
    name = parse(raw)
    if raw.startswith("_Z") and not name.is_cxx:
        return _partial_name(raw)
    return name


def _partial_name(raw: str) -> Name:
    """A name that was cut short still shows its scopes, and often its string ABI."""
    path, at = [], len(re.findall(r"^_Z(?:T[IVS])?N?K?", raw)[0])
    while length := re.match(r"\d{1,3}", raw[at:]):
        at += length.end() + int(length[0])
        path.append(raw[at - int(length[0]) : at])
    if not path or not path[-1]:
        return parse(raw)
    tag = "[abi:cxx11]" * ("cxx11" in raw)
    return Name(raw, f"{'::'.join(path)}{tag}(...)", "", tuple(path), "(...)")
