"""Data that ships with snaketd: worlds, figure presets, help text and the stylesheet."""
