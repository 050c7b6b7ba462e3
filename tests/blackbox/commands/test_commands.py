"""The commands `match`, `demo`, `ticket`, `pool` and `config`."""

import json
import random
import re
import subprocess

import pytest
from harness import BINARY, ROOT, matchwright
from harness.calls import EAGER, IDLE, acknowledge, from_lines, match_of, members, submit, ticket, to_lines, tried

CROSSPLAY = ROOT / "examples/rules/crossplay.wasm"
CLOSE = {"affinities": [{"attribute": "skill", "margin": 500}]}


def match(tickets, *flags, **options):
    return matchwright("match", "-", *flags, input=to_lines(tickets), **options)


def groups(done):
    return [members(one) for one in from_lines(done.stdout)]


def on(node, *words, **options):
    return matchwright(*words, "--server", node.address, **options)


def test_match_prints_a_match_a_line_and_its_timing(tmp_path):
    file = tmp_path / "tickets.jsonl"
    file.write_text(to_lines(ticket(str(skill), skill=skill, **CLOSE) for skill in [1000, 1400, 1010, 1390, 7]))
    done = matchwright("match", file, "--timing")
    assert groups(done) == [["1000", "1010"], ["1390", "1400"]]
    assert json.loads(done.stderr.splitlines()[-1])["matchSeconds"] > 0
    assert groups(matchwright("match", file, "--match-size", 4)) == [["1000", "1010", "1390", "1400"]]
    assert match([]).stdout == ""


def test_match_takes_a_strategy():
    tickets = [ticket(str(skill), skill=skill) for skill in [40, 10, 11]]
    assert groups(match(tickets, "--strategy", "queueOrder")) == [["10", "40"]]
    assert groups(match(tickets, "--strategy", "lookAhead")) == [["10", "11"]]


@pytest.mark.parametrize(
    "flags", [["--rules", CROSSPLAY], ["--config", ROOT / "config.json", "--pool", "duel"]], ids=["flag", "config"]
)
def test_match_applies_a_module(flags):
    people = {"a": ("pc", "off"), "b": ("xbox", "on"), "c": ("pc", "on")}
    tickets = [{"id": id, "attributes": {"platform": on, "crossplay": mix}} for id, (on, mix) in people.items()]
    (formed,) = from_lines(match(tickets, *flags).stdout)
    assert (members(formed), bool(formed["rulesVersion"])) == (["a", "c"], True)


def test_match_gives_the_same_matches_on_any_number_of_threads():
    dice = random.Random(4)
    wishes = CLOSE | {"requirements": [{"attribute": "skill", "within": 30}]}
    tickets = [ticket(f"t{n}", skill=round(dice.gauss(1500, 300)), **wishes) for n in range(5000)]
    one, several = (groups(match(tickets, "--match-size", 4, "--threads", threads)) for threads in [1, 4])
    assert one == several
    assert len(one) > 1000


@pytest.mark.parametrize(
    ("text", "flags", "reason"),
    [
        ('{"id": "a"}\n{"id": "b", "priority": "NaN"}', [], r"line 2: .*priority: "),
        ('{"id": "a"}\n\n{"id": "a"}', [], r"line 3: .*earlier ticket"),
        ('{"id": "a"}\n{"id": ', [], r"line 2: "),
        ('{"atributes": {}}', [], r"atributes.*attributes"),
        ('{"requirements": [{"any": [{"key": -1}]}]}', ["--crymatch"], r"requirements\[0\]\.any\[0\]\.key: "),
        ("{}", ["--match-size", 1], r"at least 2"),
        ("{}", ["--strategy", "best"], r"queueOrder"),
        ("{}", ["--rules", ROOT / "config.json"], r"config\.json"),
        ("{}", ["--config", ROOT / "config.json", "--pool", "dual"], r"dual.*duel"),
    ],
)
def test_match_refuses_bad_input_and_says_where(text, flags, reason):
    done = matchwright("match", "-", *flags, input=text, status=1)
    assert re.search(reason, done.stderr), done.stderr
    assert done.stdout == ""


def test_demo_shows_matches_and_a_rule_taking_effect_and_leaves_no_files(tmp_path):
    output = matchwright("demo", cwd=tmp_path).stdout
    shown = re.findall(r"^(duel|squad) +game-\d+", output, re.MULTILINE)
    assert set(shown) == {"duel", "squad"}
    assert f"{len(shown)} matches were made" in output
    _, after_the_swap = output.split("Swapped crossplay.wasm")
    duels = [line for line in after_the_swap.splitlines() if line.startswith("duel")]
    assert duels
    # A match that was made just before the swap can be shown just after it.
    assert [line for line in duels[len(duels) // 2 :] if "*" in line and "pc" in line and "xbox" in line] == []
    assert list(tmp_path.iterdir()) == []


def test_ticket_submits_reads_updates_lists_and_cancels(serve):
    node = serve({"defaultPool": IDLE})
    dialogue = [
        (["submit", '{"id": "anna"}', "--pool", "duel"], "anna waiting in duel\n"),
        (["submit", '{"id": "ben", "pool": "duel"}'], "ben waiting in duel\n"),
        (["update", '{"id": "anna", "priority": 3}'], "anna waiting in duel\n"),
        (["get", "ben"], "ben waiting in duel, at place 2\n"),
        (["list", "--player", "anna"], "anna waiting in duel, at place 1\n"),
        (["cancel", "anna"], "anna cancelled\n"),
        (["list", "--pool", "duel"], "ben waiting in duel, at place 1\n"),
    ]
    assert [(words, on(node, "ticket", *words).stdout) for words, _ in dialogue] == dialogue
    status = json.loads(on(node, "ticket", "get", "anna", "--json").stdout)
    assert (status["state"], status["ticket"]["priority"]) == ("TICKET_STATE_CANCELLED", 3)
    assert 'there is no ticket "nobody"' in on(node, "ticket", "get", "nobody", status=1).stderr


def test_ticket_submits_a_file_past_its_bad_tickets_and_lists_every_page(serve):
    node = serve({"defaultPool": {"gatherSeconds": 3600}})
    good = [ticket(f"t{number}") for number in range(1200)]
    done = on(node, "ticket", "submit", "-", input=to_lines([*good[:2], {"maxAgeSeconds": -1}, *good[2:]]), status=1)
    assert "ticket 3: maxAgeSeconds: " in done.stderr
    assert "1 of 1201 tickets were refused" in done.stderr
    assert [
        one["ticket"] for one in from_lines(on(node, "ticket", "list", "--pool", "default", "--json").stdout)
    ] == good


def test_a_watching_ticket_command_ends_with_the_assignment_that_a_pool_command_gave(serve, stack):
    node = serve({"defaultPool": EAGER})
    command = [BINARY, "ticket", "submit", '{"id": "anna"}', "--watch", "--server", node.address]
    watcher = stack.enter_context(subprocess.Popen(command, stdout=subprocess.PIPE, text=True))
    stack.callback(watcher.kill)
    assert watcher.stdout.readline().startswith("anna waiting")
    submit(node, "ben")

    assert on(node, "pool", "matches", "--assign", "host:7", "--count", 1).stdout == "default anna, ben\n"
    assert watcher.wait(timeout=30) == 0
    assert re.fullmatch(r'anna assigned in \S+ with ben: "host:7"', watcher.stdout.read().splitlines()[-1])


def test_matches_that_the_pool_command_only_shows_still_reach_an_allocator(serve):
    node = serve({"defaultPool": EAGER})
    submit(node, "anna", "ben")
    shown = json.loads(on(node, "pool", "matches", "default", "--count", 1, "--json").stdout)
    assert node.stream("StreamMatches").next() == tried(shown, 2) == match_of(node, "anna")
    assert "error" not in acknowledge(node, shown)


def test_pool_puts_gets_lists_and_deletes(serve):
    node = serve({"pools": {"duel": {}}})
    settings = {"teams": [{"count": 2, "size": 4}]}
    on(node, "pool", "put", "squad", json.dumps(settings))
    assert json.loads(on(node, "pool", "get", "squad").stdout)["settings"] == settings
    rows = [line.split()[:2] for line in on(node, "pool", "list").stdout.splitlines()[1:]]
    assert rows == [["duel", "file"], ["squad", "admin"]]
    assert "settings.matchSize: " in on(node, "pool", "put", "squad", '{"matchSize": 1}', status=1).stderr

    on(node, "pool", "delete", "squad")
    assert [pool["name"] for pool in from_lines(on(node, "pool", "list", "--json").stdout)] == ["duel"]
    assert [one["mode"] for one in json.loads(on(node, "pool", "stats").stdout)["nodes"]] == ["standalone"]


def test_a_command_says_when_the_server_has_gone(serve):
    node = serve()
    node.kill()
    assert f"cannot reach a server at http://{node.address}" in on(node, "pool", "list", status=1).stderr


def test_a_players_control_characters_do_not_reach_the_terminal(serve):
    node = serve()
    submit(node, "\x1b[2Jan\nna")
    output = on(node, "ticket", "list", "--pool", "default").stdout
    assert ("\x1b" in output, output.count("\n")) == (False, 1)


def test_the_shipped_config_is_valid_from_any_folder(tmp_path):
    assert "is valid" in matchwright("config", "check", ROOT / "config.json", cwd=tmp_path).stdout


def test_a_config_may_have_comments_trailing_commas_and_keys_in_any_case(tmp_path):
    file = tmp_path / "config.json"
    file.write_text('\ufeff{\n// Three a match.\n"Default_Pool": {"MATCHSIZE": 3,},\n}')
    assert groups(match(map(ticket, "abcd"), "--config", file)) == [["a", "b", "c"]]
