"""Hyperparameters: their declarations, parsers, schedules and defaults."""
