"""Helpers for playing races. The routes are for the world grid:small:42."""

from snaketd.games.race import Race

UP, RIGHT, DOWN, LEFT = range(4)
PRIZE_ROUTE = [LEFT, DOWN]
GOAL_ROUTE = [LEFT, UP, LEFT, LEFT, DOWN, DOWN]


def play_race(config, *routes):
    """Play a whole race and return it.

    Episode i presses the keys in `routes[i]`, if given, and then continues at random until it ends.
    """
    race = Race(config)
    for episode in range(config.episode_count):
        if episode:
            race.start_next_episode()
        for key in routes[episode] if episode < len(routes) else ():
            race.press_key(key)
        race.give_up()
    return race
