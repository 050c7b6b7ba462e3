"""Joins a project's rules.py to the bindings that componentize-py generates. It finds these classes by name."""

import functools
import importlib
import json
import os
import traceback
from collections.abc import Callable
from typing import ParamSpec, TypeVar

from componentize_py_types import Err
from matchwright_rules import Candidate, Contender, Level, Rules, Ticket, host, set_round
from wit_world import exports
from wit_world.imports import host as server
from wit_world.imports import types as wit

from . import convert

P = ParamSpec("P")
T = TypeVar("T")

HOOKS = {
    "allows": wit.Hooks.REQUIREMENTS,
    "select": wit.Hooks.SELECTION,
    "teams": wit.Hooks.TEAMS,
    "nudge": wit.Hooks.NUDGE,
    "size": wit.Hooks.SIZING,
}


def find_rules() -> tuple[type[Rules], wit.Hooks]:
    """The project's class and its hooks. This runs during the build, so a mistake stops that."""
    found = {
        value
        for value in vars(importlib.import_module("rules")).values()
        if isinstance(value, type)
        if issubclass(value, Rules)
    }
    found -= {Rules, *(base for kind in found for base in kind.__mro__[1:])}
    if len(found) != 1:
        raise TypeError(f"rules.py must have one subclass of Rules, and has {len(found)}")
    kind, hooks = found.pop(), wit.Hooks(0)
    for name, flag in HOOKS.items():
        if getattr(kind, name) is not getattr(Rules, name):
            hooks |= flag
    if not hooks:
        raise TypeError(f"{kind.__name__} must override one of: {', '.join(HOOKS)}")
    return kind, hooks


Project, project_hooks = find_rules()
rules = Rules()
loaded: dict[int, Ticket] = {}


def write_line(level: Level, text: str) -> None:
    server.log(server.Level[level.upper()], str(text))


def describe(error: BaseException) -> str:
    """The error, and the innermost place outside the SDK that it passed through."""
    frames = [(frame.f_code, line) for frame, line in traceback.walk_tb(error.__traceback__)]
    places = [
        f" ({os.path.basename(code.co_filename)}:{line}, in {code.co_name})"
        for code, line in frames
        if "/matchwright_" not in code.co_filename
    ]
    return f"{type(error).__name__}: {error}{places[-1] if places else ''}"


def reporting(hook: Callable[P, T]) -> Callable[P, T]:
    """Gives the pool's status an exception's message, which the runtime's own report would bury."""

    @functools.wraps(hook)
    def call(*arguments: P.args, **named: P.kwargs) -> T:
        try:
            return hook(*arguments, **named)
        except BaseException as error:
            write_line("error", describe(error))
            os.abort()

    return call


class Lifecycle(exports.Lifecycle):
    def start(self, pool: wit.Pool, params: str) -> wit.Options:
        global rules
        # Not before now: the server's log does not exist during the build.
        host.write_line = write_line
        try:
            rules = Project()
            rules.start(convert.pool(pool), json.loads(params))
            recheck = None if rules.recheck_seconds is None else float(rules.recheck_seconds)
        except Exception as error:
            raise Err(str(error) if isinstance(error, ValueError) else describe(error)) from None
        return wit.Options(project_hooks, bool(rules.replaces_requirements), recheck)

    def load(self, tickets: list[wit.Ticket]) -> None:
        for ticket in tickets:
            loaded[ticket.handle] = convert.ticket(ticket)

    def forget(self, tickets: list[int]) -> None:
        for handle in tickets:
            loaded.pop(handle, None)


class Requirements(exports.Requirements):
    @reporting
    def allowed(self, context: wit.Context, ticket: int, candidates: list[int]) -> list[int]:
        set_round(context.now_seconds, context.seed)
        allows, own = rules.allows, loaded[ticket]
        return [other for other in candidates if allows(own, loaded[other])]


class Selection(exports.Selection):
    @reporting
    def select(
        self, context: wit.Context, anchor: int, candidates: list[wit.Candidate], seats: wit.Seats
    ) -> list[int] | None:
        set_round(context.now_seconds, context.seed)
        rated = [Candidate(loaded[one.ticket], one.rating) for one in candidates]
        picked = rules.select(loaded[anchor], rated, convert.seats(seats))
        return None if picked is None else [convert.handle(ticket) for ticket in picked]


class Teams(exports.Teams):
    @reporting
    def split(self, context: wit.Context, tickets: list[int], proposed: wit.Lineup) -> wit.Lineup | None:
        set_round(context.now_seconds, context.seed)
        lineup = rules.teams([loaded[handle] for handle in tickets], convert.lineup(proposed, loaded))
        return None if lineup is None else convert.lineup_to_host(lineup)


class Nudge(exports.Nudge):
    @reporting
    def effective_skills(self, context: wit.Context, window: list[wit.Contender]) -> list[float]:
        set_round(context.now_seconds, context.seed)
        contenders = [Contender(loaded[one.ticket], one.skill, one.skips, one.wait_seconds) for one in window]
        return [float(skill) for skill in rules.nudge(contenders)]


class Sizing(exports.Sizing):
    @reporting
    def size(self, context: wit.Context, queue: wit.Queue) -> wit.Seats:
        set_round(context.now_seconds, context.seed)
        fewest, most = rules.size(convert.queue(queue))
        return wit.Seats(convert.whole(fewest), convert.whole(most))
