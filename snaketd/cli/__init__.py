"""The command line: argument parsing, output formatting, and the commands."""
