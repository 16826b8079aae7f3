"""Change an environment through its own installer, and take the change back.

    with exclusive(environment, progress):
        if unfinished(environment):
            undo(environment, progress)
        with Transaction(environment, progress) as transaction:
            transaction.install(wheels=paths)
            if not import_failures(environment, modules, timeout):
                transaction.commit()

An `Environment` remembers its distributions. Make a new one once the lock is held, and after each
`install` or `undo`.
"""

from .imports import (
    Ending,
    ImportFailure,
    code_failure,
    first_import_failure,
    import_failures,
    rare_import_failures,
)
from .locking import exclusive
from .transaction import Transaction
from .undoing import Undone, undo, unfinished

__all__ = [
    "Ending",
    "ImportFailure",
    "Transaction",
    "Undone",
    "code_failure",
    "exclusive",
    "first_import_failure",
    "import_failures",
    "rare_import_failures",
    "undo",
    "unfinished",
]
