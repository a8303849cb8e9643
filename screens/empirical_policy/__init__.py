"""The player's empirical policy, computed from all saved games on a world."""
