"""The training session that the Watch screen displays.

The session outlives the Watch screen, so that it can be resumed or used as a duel opponent. Other
screens find it in `BaseApp.session`, which is None until Watch has been opened.
"""

from snaketd.screens.session.watch_session import WatchSession

__all__ = ["WatchSession"]
