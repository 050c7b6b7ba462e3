"""What the tests of the manual and of the command line share: the list of commands, and a shell that has them."""

import functools
import os
import re

from harness import BINARY, matchwright


@functools.cache
def help_of(command):
    return matchwright(*command.split(), "--help").stdout


def commands(parent=""):
    """Every command that `--help` leads to, such as "ticket" and "ticket submit"."""
    listing = re.search(r"^Commands:\n(.*?)\n\n", help_of(parent), re.MULTILINE | re.DOTALL)
    for name in re.findall(r"^  (\S+)", listing[1] if listing else "", re.MULTILINE):
        if name != "help":
            yield (command := f"{parent} {name}".strip())
            yield from commands(command)


def flags_of(command):
    return set(re.findall(r"^ +(?:-\w, )?(--[\w-]+)", help_of(command), re.MULTILINE)) - {"--help"}


def shell_environment(folder, server=""):
    """Puts the executable on the path. With no server, a command that called one would have nowhere to go."""
    (folder / "matchwright").symlink_to(BINARY)
    return os.environ | {"PATH": f"{folder}{os.pathsep}{os.environ['PATH']}", "MATCHWRIGHT_SERVER": server}
