"""A pool follows its module's file: good ones apply at once, and bad ones leave the last good version running."""

import itertools
import json
import os
import random
import re
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from harness import matchwright, wait_until
from harness.rules_guests import (
    AT_ONCE,
    await_error,
    await_matches,
    check_pairs_by,
    edition,
    edition_name,
    faulty,
    guest,
    last_error,
    pairing_by,
    push,
    rules_status,
    submit,
    submit_pair,
)

FOLLOWS_FILE = AT_ONCE | {"rules": "rules.wasm"}
WORDS = "these are the guest's last words"


def overwrite(path, module):
    path.write_bytes(module)


def rename(path, module):
    path.with_suffix(".new").write_bytes(module)
    path.with_suffix(".new").replace(path)


def swap_symlink(path, module):
    """As Kubernetes updates a volume: the file is a link through `..data`, which is turned to a new folder."""
    folder = path.with_name(f"..{len(os.listdir(path.parent))}")
    folder.mkdir()
    (folder / path.name).write_bytes(module)
    path.with_name("..next").symlink_to(folder.name)
    path.with_name("..next").replace(path.with_name("..data"))
    if not path.is_symlink():
        path.symlink_to(f"..data/{path.name}")


class Load:
    """Submits pairs without pause. Each edition of the rules groups the tickets in its own way."""

    def __init__(self, server, editions):
        self.server, self.editions, self.tickets, self.stop = server, editions, {}, threading.Event()

    def run(self):
        chance = random.Random(2)
        while not self.stop.wait(0.02):
            batch = [{edition_name(number): chance.randrange(3) for number in self.editions} for _ in range(10)]
            self.tickets |= zip(submit(self.server, "duel", [{"attributes": one} for one in batch]), batch, strict=True)


@pytest.mark.parametrize("swap", [overwrite, rename, swap_symlink])
@pytest.mark.alone
def test_a_module_swapped_under_load_applies_within_a_second_and_loses_no_ticket(deploy, tmp_path, swap):
    path, editions = tmp_path / "rules.wasm", range(4)
    swap(path, edition(0))
    server = deploy({"pools": {"duel": FOLLOWS_FILE}}, folder=tmp_path)
    stream = server.stream("StreamMatches", {"pools": ["duel"], "ackSeconds": 600, "maxInFlight": 100_000})
    load, probes, delays = Load(server, editions), [], []
    versions = [rules_status(server, "duel")["version"]]

    with ThreadPoolExecutor() as threads:
        running = threads.submit(load.run)
        try:
            for number in editions[1:]:
                module, probe = edition(number), submit_pair(server, "duel", edition_name(number))
                swap(path, module[: len(module) // 2])
                await_error(server, "duel", "only partly written")
                witness = submit_pair(server, "duel", edition_name(number - 1))
                assert await_matches(server, witness)[0]["rulesVersion"] == versions[-1]

                swap(path, module)
                swapped = time.monotonic()
                versions.append(await_matches(server, probe)[0]["rulesVersion"])
                delays.append(time.monotonic() - swapped)
                probes += probe + witness
                wait_until(lambda: not last_error(server, "duel"), "the cause to go")
                count = len(load.tickets)
                wait_until(lambda count=count: len(load.tickets) >= count + 50, "more load")
        finally:
            load.stop.set()
        running.result()

    def left_over():
        # Of each of the last edition's three groups, one ticket at most finds no partner.
        waiting = server.call("ListTickets", {"pool": "duel"}).get("tickets", [])
        groups = [load.tickets[ticket["id"]][edition_name(editions[-1])] for ticket in waiting]
        return len(set(groups)) == len(groups) and ([ticket["id"] for ticket in waiting],)

    (waiting,) = wait_until(left_over, "the pool to drain")
    matches = [stream.next() for _ in range((len(load.tickets) + len(probes) - len(waiting)) // 2)]
    assert sorted(waiting + [id for match in matches for id in match["ticketIds"]]) == sorted([*load.tickets, *probes])
    loaded = [match for match in matches if match["ticketIds"][0] in load.tickets]
    for match in loaded:
        attribute = edition_name(versions.index(match["rulesVersion"]))
        assert len({load.tickets[id][attribute] for id in match["ticketIds"]}) == 1
    assert {match["rulesVersion"] for match in loaded} >= set(versions[1:])
    assert len(set(versions)) == len(editions)
    assert max(delays) < 1


def other_wit_version():
    return edition(0).replace(b"@1.0.0", b"@9.0.0")


def foreign_import():
    return guest("faulty").read_bytes().replace(b"wasi_snapshot_preview1", b"some_javascript_bridge")


def past_the_size_limit():
    return edition(0) + bytes(64 << 20)


BAD_FILES = {
    "another WIT version": (other_wit_version, ["version 9.0.0", "this server has 1.0.0"]),
    "a foreign import": (foreign_import, ["some_javascript_bridge", "wasm32-unknown-unknown"]),
    "text": (lambda: b"fn allows() -> bool { true }", ["not WebAssembly"]),
    "native code": (lambda: b"\x7fELF" + bytes(100), ["not WebAssembly"]),
    "nothing": (lambda: b"", ["empty"]),
    "a module with no exports": (lambda: b"\0asm\1\0\0\0", ["does not export", "rules new"]),
    "a component with no exports": (lambda: b"\0asm\x0d\0\1\0", ["does not export", "rules new"]),
    "a broken component": (lambda: b"\0asm\x0d\0\1\0" + b"\xff" * 100, ["not valid WebAssembly"]),
    "too much": (past_the_size_limit, [str(64 << 20)]),
    "a deleted file": (None, ["cannot be read"]),
}


@pytest.mark.parametrize("name", BAD_FILES)
def test_a_bad_file_leaves_the_last_good_version_running_and_says_why(serve, tmp_path, name):
    (make, cause), path = BAD_FILES[name], tmp_path / "rules.wasm"
    path.write_bytes(edition(1))
    server = serve({"pools": {"duel": FOLLOWS_FILE, "healthy": pairing_by("rank")}}, folder=tmp_path)
    good, waiting = check_pairs_by(server, "duel", edition_name(1)), submit_pair(server, "duel", edition_name(2))

    rename(path, make()) if make else path.unlink()
    await_error(server, "duel", "rules.wasm", *cause)
    assert cause[0] in server.log()
    assert check_pairs_by(server, "duel", edition_name(1)) == good == rules_status(server, "duel")["version"]
    check_pairs_by(server, "healthy", "rank")

    rename(path, edition(2))
    await_matches(server, waiting)
    wait_until(lambda: not last_error(server, "duel"), "the cause to go")


AT_START = {"at": "start", "words": WORDS}
BAD_STARTS = {
    "loop": (AT_START | {"fault": "loop"}, ["failed to start", "time limit", WORDS]),
    "sleep": (AT_START | {"fault": "sleep"}, ["failed to start", "tried to sleep", WORDS]),
    "memory hog": (AT_START | {"fault": "memoryHog"}, ["failed to start", "memory limit", WORDS]),
    "recursion": (AT_START | {"fault": "recursion"}, ["failed to start", "overflowed its stack", WORDS]),
    "trap": (AT_START | {"fault": "trap"}, ["failed to start", "trapped", WORDS]),
    "exit": (AT_START | {"fault": "exit"}, ["failed to start", "exited with code 1", WORDS]),
    "negative recheck": ({"recheckSeconds": -1}, ["recheckSeconds"]),
    "refused params": ({"refuse": "the map list is empty"}, ["refused its rulesParams: the map list is empty"]),
}


@pytest.mark.parametrize("name", BAD_STARTS)
@pytest.mark.alone
def test_a_module_that_does_not_start_leaves_the_last_good_version_running(serve, name):
    params, cause = BAD_STARTS[name]
    pools = {"duel": pairing_by("rank"), "healthy": pairing_by("rank")}
    server = serve({"pools": pools})
    good, waiting = check_pairs_by(server, "duel", "rank"), submit_pair(server, "duel", "level")

    server.write_config({"pools": pools | {"duel": faulty(params)}})
    check_pairs_by(server, "healthy", "rank")
    await_error(server, "duel", *cause)
    check_pairs_by(server, "healthy", "rank")
    assert check_pairs_by(server, "duel", "rank") == good

    server.write_config({"pools": pools | {"duel": pairing_by("level")}})
    await_matches(server, waiting)


@pytest.mark.alone
def test_a_module_that_loops_at_start_does_not_hold_up_the_swap_of_another_pool(serve, tmp_path):
    (tmp_path / "rules.wasm").write_bytes(edition(1))
    pools = {"bad": pairing_by("rank"), "duel": FOLLOWS_FILE}
    server = serve({"pools": pools}, folder=tmp_path)
    server.write_config({"pools": pools | {"bad": faulty(AT_START | {"fault": "loop"})}})
    await_error(server, "bad", "time limit")

    probe = submit_pair(server, "duel", edition_name(2))
    rename(tmp_path / "rules.wasm", edition(2))
    swapped = time.monotonic()
    await_matches(server, probe)
    assert time.monotonic() - swapped < 1


def test_a_server_with_no_good_version_to_fall_back_on_does_not_start(tmp_path):
    pools = {"duel": faulty({"refuse": "the map list is empty"})}
    (tmp_path / "config.json").write_text(json.dumps({"listenEndpoint": "127.0.0.1:0", "pools": pools}))
    done = matchwright("serve", "--config", tmp_path / "config.json", status=1)
    assert "duel" in done.stderr
    assert "the map list is empty" in done.stderr


def test_a_server_whose_file_went_bad_restarts_on_the_last_good_version(serve, tmp_path):
    (tmp_path / "rules.wasm").write_bytes(edition(1))
    server = serve({"dataDir": "data", "pools": {"duel": FOLLOWS_FILE}}, folder=tmp_path)
    good = check_pairs_by(server, "duel", edition_name(1))
    server.kill()
    (tmp_path / "rules.wasm").unlink()
    server.start()
    await_error(server, "duel", "cannot be read")
    assert check_pairs_by(server, "duel", edition_name(1)) == good


def test_a_pool_whose_rules_are_taken_out_of_the_config_goes_back_to_the_baseline(serve):
    server = serve({"pools": {"duel": pairing_by("rank")}})
    ids = submit(server, "duel", [{}, {}])
    server.write_config({"pools": {"duel": AT_ONCE}})
    assert "rulesVersion" not in await_matches(server, ids)[0]


def footprint(server):
    """Each instance and each compiled module has mappings of its own, so their count shows a leak that pages hide."""
    process = Path(f"/proc/{server.process.pid}")
    return {
        "resident KiB": int(re.search(r"RssAnon:\s*(\d+)", (process / "status").read_text())[1]),
        "mappings": len((process / "maps").read_text().splitlines()),
        "files": len(os.listdir(process / "fd")),
    }


def test_a_thousand_reloads_do_not_grow_memory(serve):
    server = serve({"retainSeconds": 1, "pools": {"duel": pairing_by("rank")}})
    numbers = itertools.count()

    def reload(times):
        for number in itertools.islice(numbers, times):
            # Each reload is a new version, which must make a match. Every fifth is a new module too.
            version = push(server, "duel", edition(number // 5), params=f"rank-{number}")["version"]
            # Each push replays the earlier pairs, which this requirement keeps from trying each other.
            own_pair = {"requirements": [{"attribute": "pair", "within": 0}]}
            pair = [{"attributes": {f"rank-{number}": 1, "pair": number}} | own_pair] * 2
            [match] = await_matches(server, submit(server, "duel", pair))
            assert match["rulesVersion"] == version
            server.call("AckMatches", {"matches": [{"id": match["id"], "assignment": "game"}]})
        return footprint(server)

    before, after = reload(100), reload(1_000)
    slack = {"resident KiB": 16 << 10, "mappings": 100, "files": 10}
    assert all(after[name] <= before[name] + slack[name] for name in slack), (before, after)


@pytest.mark.parametrize("content", [None, b"not a module"])
def test_a_pool_whose_rules_have_never_loaded_holds_its_tickets_until_they_do(deploy, content):
    server = deploy({"pools": {"duel": AT_ONCE, "other": AT_ONCE}})
    if content:
        (server.folder / "rules.wasm").write_bytes(content)
    config = json.loads(server.config_path.read_text())
    server.write_config(config | {"pools": {"duel": FOLLOWS_FILE, "new": FOLLOWS_FILE, "other": AT_ONCE}})
    wait_until(lambda: len(server.call("ListPools")["pools"]) == 3, "the reload")
    held = []
    for pool in ["duel", "new"]:
        await_error(server, pool, "rules.wasm")
        held += submit(server, pool, [{"attributes": {edition_name(1): group}} for group in [1, 2, 1, 2]])
    await_matches(server, submit(server, "other", [{}, {}]))
    wait_until(lambda: "never loaded" in server.call("ExplainTicket", {"id": held[0]})["summary"], "the reason")
    rename(server.folder / "rules.wasm", edition(1))
    for first in [0, 1, 4, 5]:
        await_matches(server, [held[first], held[first + 2]])
