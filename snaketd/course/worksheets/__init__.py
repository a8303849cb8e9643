"""Worksheets: a different pen-and-paper problem for each student, with an answer key."""
