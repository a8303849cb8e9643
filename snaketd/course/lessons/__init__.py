"""Lessons: their file format, validation, sessions and saved progress."""
