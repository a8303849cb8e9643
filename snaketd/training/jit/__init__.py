"""Compilation of the training loop and an update rule to machine code. Start at `loader`."""
