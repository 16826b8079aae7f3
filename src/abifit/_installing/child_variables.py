"""The environment variables of a Python that really imports the user's packages."""

from __future__ import annotations

import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

_bytecode_folder: ContextVar[str | None] = ContextVar("bytecode_folder", default=None)


@contextmanager
def sharing_bytecode(python: tuple[int, int] | None) -> Iterator[None]:
    """Inside, each source is compiled once. uv installs no bytecode, and none is written there."""
    with tempfile.TemporaryDirectory(prefix="abifit-", ignore_cleanup_errors=True) as folder:
        # An older Python knows no other place than beside the source.
        token = _bytecode_folder.set(folder if python and python >= (3, 8) else None)
        try:
            yield
        finally:
            _bytecode_folder.reset(token)


def child_variables() -> dict[str, str]:
    variables = dict(os.environ, PYTHONIOENCODING="utf-8")
    variables |= {"PYTHONDONTWRITEBYTECODE": "1", "PYTHONFAULTHANDLER": "1"}
    if folder := _bytecode_folder.get():
        variables |= {"PYTHONDONTWRITEBYTECODE": "", "PYTHONPYCACHEPREFIX": folder}
    if given := variables.get("PYTHONPATH"):
        variables["PYTHONPATH"] = os.pathsep.join(map(os.path.abspath, given.split(os.pathsep)))
    return variables
