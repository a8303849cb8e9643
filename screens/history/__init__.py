"""The list of saved games and races."""
