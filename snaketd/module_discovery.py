"""Module discovery, so that self-registering modules need no central list."""

import pkgutil
from functools import cache
from importlib import import_module


@cache
def import_submodules(package: str) -> None:
    """Import every module directly inside `package`."""
    for module in pkgutil.iter_modules(import_module(package).__path__):
        import_module(f"{package}.{module.name}")
