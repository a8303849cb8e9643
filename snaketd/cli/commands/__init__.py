"""The commands. Each module has a `run_command`, and is imported only when it is run."""
