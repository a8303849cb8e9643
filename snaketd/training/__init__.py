"""Training of agents: the loop, its compilation, evaluation and saved runs. Start at `trainer`."""
