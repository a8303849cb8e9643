"""Duels, in which the player and an agent play a world with the same random seed."""
