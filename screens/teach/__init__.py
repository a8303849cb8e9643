"""Learning from demonstration: agents that train on the player's moves."""
