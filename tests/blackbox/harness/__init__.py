"""Drives the built executable from outside, as a studio's own code would."""

from .client import Client, Stream
from .processes import BINARY, ROOT, Redis, Server, free_port, matchwright, wait_until

__all__ = ["BINARY", "ROOT", "Client", "Redis", "Server", "Stream", "free_port", "matchwright", "wait_until"]
