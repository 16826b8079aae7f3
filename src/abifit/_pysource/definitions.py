"""Whether a Python module can have a name, going by its text and by what it imports with `*`."""

from __future__ import annotations

import ast
import os
import re
import symtable
import warnings
from collections.abc import Callable
from functools import lru_cache
from textwrap import dedent

from .._files.reading import list_folder
from .._regex import lazy_regex
from .pruning import definitions_in, names_called_at_top
from .sources import PythonSources
from .syntax import parsed

_MAKES_NAMES = lazy_regex(
    rb"(?m)^(?:\s*__getattr__\b|from .*\b__getattr__)"
    rb"|(?<!return )(?<! in )(?<!list\()globals\(\)(?!\.(?:get|keys|items|copy)\()"
    rb"(?!,\s*locals\(\))"
    rb"|return globals\(\)(?!\[|\.get\()"
    rb"|exec\(|import\w*\(__name__|global_enum"
    rb"|__path__(?:\.\w|(?:\[:\])? *(?::.*|\+)?=)|(?<!len)\(__path__[,)]"
)
_OWN_GETATTR = lazy_regex(
    rb"(?m)^( {0,4})def __getattr__\(\s*+(?!self).*+(?:\n(?:\1[ \t)].*+|\r)?$)*+"
)
_TAKES_A_MODULE = lazy_regex(rb"""sys\.modules(?:\[|\.\w+\()(?!["')])""")
_OWN_NAME = lazy_regex(rb"(?<![\w.])(?<!getLogger\()__(?:name|package|spec)__|\n\S.*sys\.modules")
_FROM_IMPORT = lazy_regex(rb"from +([\w.]+) +import +(\([^)]*\)|.*)")
_STAR = lazy_regex(rb"from +([\w.]+) +import +\*")
_PLAIN_ALL = lazy_regex(rb"""(?m)^__all__ *(?::[^=\n]*)?= *[\[(]([\s\w,"']*)[\])] *$""")
_IN_A_LIST = lazy_regex(rb"(?:from .* import \(?| )(?: *+\w++(?: as \w+)?,)* *")
_DEEPEST = 5


def may_define(
    sources: PythonSources,
    module: str,
    name: str,
    compiled_may_define: Callable[[str, str], bool],
    depth: int = 0,
) -> bool:
    """False only if nothing in the module could bind the name."""
    if module in sources.native_modules and not sources.has_source(module):
        return compiled_may_define(module, name)
    if not (path := sources.path_of(module)) or depth > _DEEPEST:
        return True
    code, word = sources.code(module), os.fsencode(name)
    if depth and code.count(b"__all__") == 1 and (listed := _PLAIN_ALL.search(code)):
        return bool(re.search(rb"\b%s\b" % re.escape(word), listed[1]))
    if depth and name.startswith("_") and b"__all__" not in code:
        return False
    if _makes_names(code, module):
        return True
    if word in code and (
        is_plainly_bound(code, word) or _OWN_GETATTR.search(code) or _may_bind(code, name)
    ):
        return True
    if path.endswith("__init__.py"):
        if any(entry.partition(".")[0] == name for entry in list_folder(os.path.dirname(path))):
            return True
    starred = (sources.absolute_names(each.decode(), module)[0] for each in _STAR.findall(code))
    return any(may_define(sources, m, name, compiled_may_define, depth + 1) for m in starred)


def may_be_filled_by_another(sources: PythonSources, module: str) -> bool:
    """Whether another module of its distribution gets hold of it, and so may set its names."""
    name = re.escape(module)
    by_name = rf"""{name}(?:(?<=modules\[["']{name})["']\]|(?<=setattr\({name}),)"""
    by_place = sources.mentioning("modules[__package__]")
    return sources.mentions(module, by_name) or any(
        inner.rpartition(".")[0] == module for inner, _ in by_place
    )


def may_be_shadowed(sources: PythonSources, module: str) -> bool:
    """Whether its package may give its name to another object, as `from .a import a` does."""
    package, _, leaf = module.rpartition(".")
    word, code = re.escape(os.fsencode(leaf)), sources.code(package) if package else b""
    binds = re.compile(rb"(?m)^\s*(?:(?:def|class) +%b\b|%b *(?::.*)?=)|\bas +%b\b" % (3 * (word,)))
    for written, names in _FROM_IMPORT.findall(code):
        origin = sources.absolute_names(written.decode(), package)[0]
        if origin != package and re.search(rb"\b%b\b" % word, names):
            return True
        starred = sources.code(origin) if origin != package and b"*" in names else b""
        if binds.search(starred) and _may_bind(starred, leaf):
            return True
    return bool(binds.search(code))


def is_plainly_bound(text: bytes, word: bytes) -> bool:
    """A quick test: it starts a line or a definition, or it stands in a list of names."""
    at = -1
    while (at := text.find(word, at + 1)) >= 0:
        before, after = text[text.rfind(b"\n", 0, at) + 1 : at], text[at + len(word) :][:1]
        if not (after.isalnum() or after == b"_"):
            if before in (b"", b"def ", b"class ") or before.endswith((b"import ", b"as ")):
                return True
            if after in b",)\r\n" and _IN_A_LIST.fullmatch(before):
                return True
    return False


@lru_cache(64)
def serves_only_listed_names(text: bytes) -> bool:
    """Whether its `__getattr__` answers only for names that stand in the module's own text."""
    found = [each[0] for each in _OWN_GETATTR.finditer(text)]
    body = parsed(dedent(found[0].decode("latin-1")).encode("latin-1")) if len(found) == 1 else []
    if not body or not isinstance(function := body[0], ast.FunctionDef):
        return False

    def is_listed(test: ast.expr) -> bool:
        match test:
            case ast.Compare(ast.Name(), [ast.In()], [ast.Name(id=table)]):
                is_own = re.search(rb"(?m)^ +%b = " % table.encode(), found[0])
                scope = found[0] if is_own else text
                uses = re.findall(rb"(?m)^ *%b\b" % table.encode(), scope)
                written = rb"""(?m)^ *%b = [\[({][\s\w.,:"']*[])}] *$""" % table.encode()
                return len(uses) == 1 and bool(re.search(written, scope))
            case ast.Compare(ast.Name(), [ast.Eq() | ast.In()], [other]):
                return all(
                    isinstance(each, ast.Constant) for each in getattr(other, "elts", [other])
                )
        return False

    def gives_no_other(statements: list[ast.stmt]) -> bool:
        return all(map(is_harmless, statements))

    def is_harmless(statement: ast.stmt) -> bool:
        match statement:
            case ast.If():
                is_guarded = is_listed(statement.test) or gives_no_other(statement.body)
                return is_guarded and gives_no_other(statement.orelse)
            case ast.Try():
                return gives_no_other([*statement.body, *statement.orelse]) and all(
                    gives_no_other(handler.body) for handler in statement.handlers
                )
            case ast.Return(ast.Subscript(ast.Call(ast.Name(id="globals")), ast.Name())):
                return True
        return not any(isinstance(each, ast.Return) for each in ast.walk(statement))

    return gives_no_other(function.body)


def _may_bind(code: bytes, name: str) -> bool:
    names, word = _top_level_names(code), os.fsencode(name)
    is_a_module = re.search(rb"""modules\[["'][\w.]*\b%s["']""" % re.escape(word), code)
    is_served = b"class __getattr__" in code and word in dict(definitions_in(code)).get(
        b"__getattr__", b""
    )
    return names is None or name in names or is_served or bool(is_a_module)


@lru_cache(64)
def _top_level_names(code: bytes) -> frozenset[str] | None:
    """None where this interpreter does not know the syntax."""
    try:
        with warnings.catch_warnings(action="ignore"):
            symbols = symtable.symtable(code.decode(), "", "exec").get_symbols()
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return None
    bound = (s for s in symbols if s.is_assigned() or s.is_imported() or s.is_declared_global())
    return frozenset(each.get_name() for each in bound)


def _may_set_its_own_names(code: bytes, module: str) -> bool:
    """It imports itself, and the object that `setattr` gets shares a line with its name."""
    top, leaf = (re.escape(os.fsencode(module.split(".")[at])) for at in (0, -1))
    if not re.search(rb"import (?:%s|[\w, ]*\b%s)\b" % (top, leaf), code):
        return False
    lines = b" ".join(re.findall(rb"(?m)^.*\b%s\b(?![.(]).*" % leaf, code))
    return not set(re.findall(rb"setattr\(\s*(\w+)", code)).isdisjoint(re.findall(rb"\w+", lines))


@lru_cache(64)
def _makes_names(code: bytes, module: str) -> bool:
    if _MAKES_NAMES.search(code):
        return True
    if _OWN_GETATTR.search(code) and not serves_only_listed_names(code):
        return True
    # To set its own names, a module has to get hold of itself.
    if _TAKES_A_MODULE.search(code) and _OWN_NAME.search(code):
        return True
    if b"sys.modules" in code and re.search(rb"""["']%s["']\]""" % os.fsencode(module), code):
        return True
    if b"setattr(" in code and _may_set_its_own_names(code, module):
        return True
    is_possible = b"locals(" in code or b"vars()" in code
    return is_possible and bool(names_called_at_top(code) & {b"locals", b"vars"})
