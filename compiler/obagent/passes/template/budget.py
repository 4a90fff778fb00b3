"""Bounds the work and the output of a policy's templates."""

from typing import Any

MAX_TEXT = 4_000_000  # Characters in one template, its output, or any value on the way.
MAX_NUMBER = 10**18
MAX_STEPS = 300_000  # For a whole policy, which gains STEPS_EACH with every template.
STEPS_EACH = 1_000


class OverBudget(Exception):
    pass


def allow(characters: int) -> None:
    if characters > MAX_TEXT:
        raise OverBudget(f"makes more than {MAX_TEXT:,} characters")


class Budget:
    def __init__(self) -> None:
        self.steps_left = MAX_STEPS
        self.written = 0

    def start_template(self) -> None:
        self.steps_left += STEPS_EACH
        self.written = 0

    def spend(self, steps: int) -> None:
        self.steps_left -= steps
        if self.steps_left < 0:
            raise OverBudget("does too much work")

    def write(self, text: str) -> str:
        self.spend(1)
        self.written += len(text)
        allow(self.written)
        return text

    def walk(self, value: Any) -> None:
        """Pay for visiting all of a value, which may hold one list many times over."""
        self.spend(1 + (len(value) // 200 if isinstance(value, str) else 0))
        if isinstance(value, list | dict):
            for item in value.values() if isinstance(value, dict) else value:
                self.walk(item)
