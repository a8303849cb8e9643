"""Tests of the source tree's layout."""

import tomllib

from tests.helpers import ROOT

SOURCE_PATHS = [path for top in ("snaketd", "screens") for path in (ROOT / top).rglob("*.py")]


def test_every_package_is_installed():
    pyproject = tomllib.loads((ROOT / "pyproject.toml").read_text())
    directories = {".".join(path.parent.relative_to(ROOT).parts) for path in SOURCE_PATHS}
    expected = {name if name.startswith("snaketd") else f"snaketd.{name}" for name in directories}
    assert set(pyproject["tool"]["setuptools"]["packages"]) == expected | {"snaketd.assets"}
