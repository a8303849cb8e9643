"""What a user's file gets for imports that draw, that show progress, or that are not there."""

import builtins
import importlib.util
import re
import sys
import types
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from snaketd.autograder.loader.legacy_aliases import restore

# Nobody would see what these show, and some take a second to import or wait for a window.
SHOWING = frozenset(
    ("matplotlib", "mpl_toolkits", "pylab", "seaborn", "plotly", "IPython", "ipywidgets", "imageio")
)
# Of what could not be imported, these make no difference to a table.
DRAWING = re.compile("plot|visuali[sz]", re.IGNORECASE)
DEVICES = ("device", "cuda", "backends", "manual_seed")
REAL_IMPORT = builtins.__import__


class Inert:
    """Takes any call or attribute, and does nothing."""

    __all__ = ()

    def __call__(self, *arguments: Any, **keywords: Any) -> Any:
        return self

    def __getattr__(self, name: str) -> Any:
        if name.startswith("__"):
            raise AttributeError(name)
        return self

    def __iter__(self) -> Iterator[Any]:
        return iter((self, self))  # figure, axes = plt.subplots()

    def __exit__(self, *_: object) -> None:
        return None

    __getitem__ = __setitem__ = __enter__ = __iadd__ = __call__


class SilentBar(Inert):
    """tqdm's bar, which still yields what it was given."""

    def __init__(self, iterable: Iterable[Any] = (), *_: Any, **__: Any) -> None:
        self.iterable = iterable

    def __iter__(self) -> Iterator[Any]:
        return iter(self.iterable)

    @staticmethod
    def write(*_: Any, **__: Any) -> None:
        return None


class Absent:
    """Something that could not be imported. That is an error only once it is used."""

    def __init__(self, reason: str) -> None:
        self._reason = reason

    def __getattr__(self, name: str) -> Any:
        if name.startswith("__"):
            raise AttributeError(name)
        return Inert() if name in DEVICES else self

    def __call__(self, *_: Any, **__: Any) -> Any:
        raise ImportError(self._reason)

    def __mro_entries__(self, _: object) -> tuple[type, ...]:
        return ()  # a course's base class is mostly a list of methods to write

    __getitem__ = __iter__ = __call__


def stand_in(name: str, reason: str) -> Inert | Absent:
    """For an import that failed."""
    return Inert() if DRAWING.search(name) else Absent(reason)


def _module(name: str, **contents: Any) -> Any:
    module = types.ModuleType(name)
    vars(module).update(contents)
    return module


def _progress_bars() -> Any:
    def trange(*limits: int, **_: Any) -> SilentBar:
        return SilentBar(range(*limits))

    module = _module("tqdm", tqdm=SilentBar, tqdm_notebook=SilentBar, trange=trange)
    module.auto = module.notebook = module.autonotebook = module
    return module


def _is_there(name: str) -> bool:
    return (
        sys.modules[name] is not None
        if name in sys.modules
        else bool(importlib.util.find_spec(name))
    )


def lenient_import(
    name: str, globals: Any = None, locals: Any = None, fromlist: Any = (), level: int = 0
) -> Any:
    """`__import__` for a user's file. Old gym is Gymnasium, if only that is installed."""
    top = name.partition(".")[0] if level == 0 else ""
    if top in SHOWING:
        return Inert()
    if top == "tqdm":
        return _progress_bars()
    if top == "gym" and not _is_there("gym") and _is_there("gymnasium"):
        name = "gymnasium" + name.removeprefix("gym")
    module = REAL_IMPORT(name, globals, locals, fromlist, level)
    restore(top)
    return module


def import_beside(folder: Path) -> Any:
    """An `__import__` that is lenient with the files in `folder`, and as usual with libraries."""

    def importing(name: str, globals: Any = None, *rest: Any, **keywords: Any) -> Any:
        module = (globals or {}).get("__name__") or ""
        top = str(folder / module.partition(".")[0])
        own = str((globals or {}).get("__file__")).startswith((top + ".py", top + "/"))
        return (lenient_import if own else REAL_IMPORT)(name, globals, *rest, **keywords)

    return importing


def users_builtins() -> dict[str, Any]:
    jupyter = {"get_ipython": Inert(), "display": Inert()}
    return {**vars(builtins), **jupyter, "__import__": lenient_import}
