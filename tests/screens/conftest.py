"""Fixtures for the screen tests."""

import pytest

from tests.screens.svg_snapshots import SvgSnapshotExtension


@pytest.fixture(autouse=True)
def returning_user(request, monkeypatch):
    """Suppress the Watch screen's introduction, unless the test uses `first_time_user`."""
    if "first_time_user" not in request.fixturenames:
        monkeypatch.setattr(
            "snaketd.screens.watch.introduction.record_first_visit", lambda _: False
        )


@pytest.fixture
def first_time_user():
    """Disable `returning_user`, so that the new data directory counts as a first visit."""


@pytest.fixture
def assert_screenshot(snapshot):
    """Return a function that compares the screen with a stored SVG snapshot.

    View a changed snapshot before accepting it.
    """

    def assert_matches_snapshot(driver, name):
        assert driver.screenshot == snapshot(name=name, extension_class=SvgSnapshotExtension)

    return assert_matches_snapshot
