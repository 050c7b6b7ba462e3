"""`compiled/` holds machine code, so an entry is checked before it runs. The folder's size has a bound."""

import os
import random
import time

import pytest
from harness import wait_until
from harness.calls import EAGER, match_of, members, submit, ticket
from harness.data_folder import flipped, lines_with, stop
from harness.rules_guests import await_running, last_error, push
from harness.store_support import RULES

MIB, DAY = 1 << 20, 86_400
MOST_BYTES = 512 * MIB
RULED = {"dataDir": "data", "defaultPool": EAGER | {"rules": str(RULES / "crossplay.wasm")}}
# What the log says of a damaged entry.
WARNING = ("damaged", "compiled")


def files(node):
    return {path for path in (node.folder / "data/compiled").rglob("*") if path.is_file()}


def largest(paths):
    return max(paths, key=lambda path: path.stat().st_size)


def check_rules(node, tag):
    """The module keeps the first two apart, who would otherwise match."""
    platforms = {f"{tag}-a": f"{tag}-pc", f"{tag}-b": f"{tag}-xbox", f"{tag}-c": f"{tag}-pc"}
    submit(node, *(ticket(id, attributes={"platform": own, "crossplay": "off"}) for id, own in platforms.items()))
    assert members(match_of(node, f"{tag}-a")) == [f"{tag}-a", f"{tag}-c"]
    assert last_error(node, "default") == ""


def check_mended(node, entry, damaged, tag):
    stop(node)
    entry.write_bytes(damaged)
    node.log_path.write_text("")
    check_rules(node.start(), tag)
    assert len(lines_with(node, *WARNING)) == 1, node.log()
    assert entry.read_bytes() != damaged


def test_a_module_has_one_file_whatever_its_pools_and_a_restart_uses_it(serve):
    node = serve(RULED)
    await_running(node, "other", push(node, "other", RULES / "crossplay.wasm", params={"season": 2})["version"])
    stop(node)
    (entry,) = files(node)
    inode = entry.stat().st_ino
    check_rules(node.start(), "again")
    assert files(node) == {entry} and entry.stat().st_ino == inode
    assert not lines_with(node, *WARNING)


def test_an_entry_with_a_flipped_bit_is_logged_and_compiled_again(serve):
    node, chance = serve(RULED), random.Random(3)
    entry = largest(files(node))
    sound = entry.read_bytes()
    for offset in (chance.randrange(len(sound)), 0, len(sound) - 1):
        check_mended(node, entry, flipped(sound, offset, chance.randrange(8)), f"at{offset}")


def test_an_entry_that_is_cut_short_is_logged_and_compiled_again(serve):
    node = serve(RULED)
    entry = largest(files(node))
    for length in (entry.stat().st_size // 2, 0):
        check_mended(node, entry, entry.read_bytes()[:length], f"to{length}")


def test_another_module_s_entry_is_logged_and_compiled_again(serve):
    node = serve(RULED)
    own = files(node)
    push(node, "other", RULES / "steep-nudge.wasm")
    check_mended(node, largest(own), largest(files(node) - own).read_bytes(), "swapped")


def test_past_the_bound_the_entries_that_were_used_longest_ago_are_removed(serve):
    node = serve(RULED)
    used = largest(files(node))
    stop(node)
    os.utime(used, (time.time() - 100 * DAY,) * 2)
    node.start()

    # From the newest to the oldest. They have holes, and so take no room.
    stand_ins = [used.with_stem(f"{age:064x}") for age in range(1, 8)]
    for age, path in enumerate(stand_ins, 1):
        path.touch()
        os.truncate(path, 100 * MIB)
        os.utime(path, (time.time() - age * DAY,) * 2)
    push(node, "other", RULES / "steep-nudge.wasm")
    wait_until(lambda: not stand_ins[5].exists() and not stand_ins[6].exists(), "the oldest entries to be removed")
    assert {used, *stand_ins[:5]} < files(node)
    assert sum(path.stat().st_size for path in files(node)) <= MOST_BYTES


@pytest.mark.parametrize("obstacle", ["a file", "a dangling link"])
def test_rules_run_even_if_the_folder_cannot_be_made(serve, tmp_path, obstacle):
    (tmp_path / "data").mkdir()
    if obstacle == "a file":
        (tmp_path / "data/compiled").touch()
    else:
        (tmp_path / "data/compiled").symlink_to(tmp_path / "nowhere")
    check_rules(serve(RULED, folder=tmp_path), "uncached")
