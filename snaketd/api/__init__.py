"""The functions that `snaketd` exports, and the request builders that the commands call."""
