"""A real load failed in `abifit check --verify` or `abifit fix`, which report this themselves."""

from ..._results.codes import Code
from ..ranks import Rank
from ..rule import Page, Rule

PAGE = Page(
    happens="`abifit check --verify` or `abifit fix` loaded a file or ran code. It raised an error,"
    " crashed or hung, and showed no other cause.",
    why="Loading runs a file's start-up code. Reading the file cannot tell what that code does.",
    confirm="The finding quotes the error. `python -X faulthandler` shows where a crash is.",
    fix="Act on the quoted error, or have `abifit fix --run CODE` try other releases. If it comes"
    " from the loader, abifit was wrong: please report it with the output of `abifit check -v`.",
    limits="Each file is loaded only with its own package and those that it builds on. Programs"
    " are never run.",
)

RULE = Rule(
    Code.LOAD_FAILED,
    "A real load or import failed, though abifit expected it to work",
    PAGE,
    rank=Rank.NO_LOADER_FAULT,
)
