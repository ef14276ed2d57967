"""scipy's parts, imported on first use: together they would take a third of the start."""

import threading
from functools import cache
from importlib import import_module
from typing import Any

# They import each other, and two threads that did so at once could see one half made.
_importing = threading.Lock()


@cache
def scipy(part: str) -> Any:
    with _importing:
        return import_module(f"scipy.{part}")
