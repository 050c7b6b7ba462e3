"""What the server offers to rules: the time, a seed and a log."""

import sys
from collections.abc import Callable
from typing import Literal

Level = Literal["debug", "info", "warn", "error"]

_round = (0.0, 0)


def now_seconds() -> float:
    """The time of the current round: Unix time, or a simulation's virtual clock."""
    return _round[0]


def seed() -> int:
    """A number that is the same for the same pool and time, for random choices that can be replayed."""
    return _round[1]


def set_round(now_seconds: float, seed: int = 0) -> None:
    """Sets what `now_seconds` and `seed` return. The server does so before each hook, and a unit test may."""
    global _round
    _round = (now_seconds, seed)


def log(level: Level, text: str) -> None:
    """Writes to the server's log and the pool's status, at a limited rate. Outside a module, to standard error."""
    write_line(level, text)


def _print_line(level: Level, text: str) -> None:
    print(f"{level}: {text}", file=sys.stderr)


# Inside a module, the glue puts the server's log here.
write_line: Callable[[Level, str], None] = _print_line
