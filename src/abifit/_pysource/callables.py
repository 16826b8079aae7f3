"""What a definition says about calls of it: what runs, and with which parameters."""

from __future__ import annotations

import ast
import re
from functools import lru_cache
from types import SimpleNamespace
from typing import Any

from .expressions import NONE, called_name
from .simulation_state import Frame, Function, State

_KEEP_THE_FUNCTION = ("cache", "lru_cache")
Definition = ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef


def callable_of(node: Definition, frame: Frame) -> Function | SimpleNamespace | None:
    """None where a decorator decides what a call does. A class may only group static methods."""
    if isinstance(node, ast.AsyncFunctionDef):
        return None
    if any(called_name(each) not in _KEEP_THE_FUNCTION for each in node.decorator_list):
        return None
    is_nested = frame.module_state is not None
    if isinstance(node, ast.FunctionDef):
        return Function(node, frame.module, is_nested=is_nested)
    methods = [each for each in node.body if isinstance(each, ast.FunctionDef)]
    if start := next((method for method in methods if method.name == "__init__"), None):
        return Function(start, frame.module, True, is_nested)
    static = {
        method.name: Function(method, frame.module, is_nested=is_nested, class_name=node.name)
        for method in methods
        if list(map(called_name, method.decorator_list)) == ["staticmethod"]
    }
    return SimpleNamespace(**static) if static else None


def parameters(declared: ast.arguments, values: list[Any], named: State) -> State:
    positional = [*declared.posonlyargs, *declared.args]
    every = (*positional, *declared.kwonlyargs, declared.vararg, declared.kwarg)
    found: State = {each.arg: None for each in every if each}
    if "" in named:
        return found
    defaults = [
        *zip(reversed(positional), reversed(declared.defaults), strict=False),
        *zip(declared.kwonlyargs, declared.kw_defaults, strict=True),
    ]
    for parameter, default in defaults:
        if isinstance(default, ast.Constant):
            found[parameter.arg] = NONE if default.value is None else default.value
    found.update(zip((each.arg for each in positional), values, strict=False))
    if declared.vararg:
        found[declared.vararg.arg] = tuple(values[len(positional) :])
    return found | {name: value for name, value in named.items() if name in found}


def holds_word(function: ast.AST, word: str) -> bool:
    return word in _words_in(function)


@lru_cache(1024)
def _words_in(function: ast.AST) -> frozenset[str]:
    fields = (value for node in ast.walk(function) for _, value in ast.iter_fields(node))
    return frozenset(re.findall(r"\w+", " ".join(each for each in fields if isinstance(each, str))))


@lru_cache(1024)
def is_generator(node: ast.AST) -> bool:
    return any(isinstance(inner, ast.Yield | ast.YieldFrom) for inner in ast.walk(node))
