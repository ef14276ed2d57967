"""A REST prediction service: `nearfit serve`, or `create_app()` inside your own server."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from nearfit.app import create_app
    from nearfit.settings import Settings

__all__ = ["Settings", "create_app"]

_HOMES = {"Settings": "nearfit.settings", "create_app": "nearfit.app"}


def __getattr__(name: str) -> object:
    """Imported on first use: `nearfit --help` and a cluster's workers need no web server."""
    if name not in _HOMES:
        raise AttributeError(f"module 'nearfit' has no attribute {name!r}")
    return getattr(import_module(_HOMES[name]), name)
