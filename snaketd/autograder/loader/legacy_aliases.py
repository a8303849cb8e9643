"""What numpy and pandas have removed since the courses were written, put back for users' code."""

import sys
from typing import Any

import numpy as np

NUMPY_ALIASES = {
    "int": int,
    "float": float,
    "object": object,
    "float_": np.float64,
    "Inf": np.inf,
    "Infinity": np.inf,
    "infty": np.inf,
    "NINF": -np.inf,
    "NaN": np.nan,
}


def restore(library: str) -> None:
    """Call it once the library has been imported."""
    if library == "numpy":
        vars(np).update(NUMPY_ALIASES | vars(np))
    frame = getattr(sys.modules.get(library), "DataFrame", None) if library == "pandas" else None
    if frame and not hasattr(frame, "append"):
        frame.append = _appended


def _appended(frame: Any, other: Any, ignore_index: bool = False) -> Any:
    pandas = sys.modules["pandas"]
    rows = other if isinstance(other, pandas.DataFrame) else pandas.DataFrame([other])
    if not len(frame):  # or its columns' type would be lost, and zeros would stay integers
        rows = rows.astype({name: kind for name, kind in frame.dtypes.items() if name in rows})
        return rows.reset_index(drop=True) if ignore_index else rows
    return pandas.concat([frame, rows], ignore_index=ignore_index)
