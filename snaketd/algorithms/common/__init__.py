"""Building blocks of the algorithms: the agent, exploration, traces, logging and the RNG."""
