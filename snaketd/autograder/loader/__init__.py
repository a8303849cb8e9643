"""Execution of a user's file or notebook for its definitions, without its training run."""
