"""The entry point of `python -m snaketd`."""

from snaketd.cli.main import run

run()
