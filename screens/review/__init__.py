"""Move-by-move review of a game."""
