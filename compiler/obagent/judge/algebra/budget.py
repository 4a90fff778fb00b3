"""How long a comparison may take."""

MAX_STEPS = 1_000_000


class Undecided(Exception):
    """The patterns are too intricate to compare within the budget."""


class Budget:
    def __init__(self) -> None:
        self.left = MAX_STEPS

    def spend(self, steps: int) -> None:
        self.left -= steps
        if self.left < 0:
            raise Undecided(f"comparing these patterns takes more than {MAX_STEPS:,} steps")
