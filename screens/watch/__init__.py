"""The Watch screen, which shows agents as they learn."""

from snaketd.screens.watch.watch_screen import WatchScreen

__all__ = ["WatchScreen"]
