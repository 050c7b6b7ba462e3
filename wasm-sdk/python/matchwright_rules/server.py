"""What a hook can ask of the server. Outside a module there is none, and these do nothing."""

from .host import seed
from .matches import MatchDetails


def give_reason(reason: str) -> None:
    """Says why the hook in progress refuses. `ticket explain` shows it."""
    current.give_reason(reason)


def has_more_candidates() -> bool:
    """In `select`: whether declining would bring a longer list of candidates."""
    return current.has_more_candidates()


def match_details() -> MatchDetails:
    """In `teams`: the match's region, shared values and seed."""
    return current.match_details()


def count(name: str, amount: float = 1) -> None:
    """Adds to a counter in the server's /metrics."""
    current.count(name, amount)


def observe(name: str, value: float) -> None:
    """Adds a value to a histogram in the server's /metrics."""
    current.observe(name, value)


class Server:
    """Stands in for the server. A unit test may set `current` to a subclass of its own."""

    def give_reason(self, reason: str) -> None:
        pass

    def has_more_candidates(self) -> bool:
        return False

    def match_details(self) -> MatchDetails:
        return MatchDetails(seed=seed())

    def count(self, name: str, amount: float) -> None:
        pass

    def observe(self, name: str, value: float) -> None:
        pass


# Inside a module, the glue puts the real one here.
current = Server()
