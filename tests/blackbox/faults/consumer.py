"""A consumer to be killed: it prints the matches that it is given, and holds them for an hour."""

import json
import sys

from harness import Client

if __name__ == "__main__":
    stream = Client(sys.argv[1]).stream("StreamMatches", {"ackSeconds": 3600, "maxInFlight": 20})
    for match in iter(stream.next, None):
        print(json.dumps(match), flush=True)
