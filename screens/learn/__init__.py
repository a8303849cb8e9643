"""The course's screens: the lesson list and the lesson player."""
