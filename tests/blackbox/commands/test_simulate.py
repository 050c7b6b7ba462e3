"""The simulator's inputs and outputs."""

import contextlib
import json
import os
import pty
import re
import statistics
import subprocess
from xml.etree import ElementTree

import pytest
from harness import BINARY, ROOT, matchwright
from harness.calls import EAGER, among, from_lines, match_of, members, reaches, refusal, submit, ticket, to_lines
from harness.simulations import FOUR_A_SIDE, LOOK_AHEAD, Run, arrival, crowd, replay, timeline, write_config


def reports(*arguments, **options):
    return json.loads(matchwright("simulate", *arguments, "--json", **options).stdout)


def test_events_give_matches_expiries_and_refusals_on_the_virtual_clock(tmp_path):
    events = [
        arrival(5000, "late", 1),
        arrival(0, "lonely", 1, maxAgeSeconds=30),
        arrival(100, "quitter", 1),
        {"at": 200, "cancel": "quitter"},
        arrival(300, "trio", 1, 2, 3),
        arrival(400, "anna", 1),
        {"at": 6000, "cancel": "anna"},
    ]
    expired, too_large, formed, too_late = replay(tmp_path, {"gatherSeconds": 2}, events)
    assert expired == {"at": 30, "expired": "lonely"}
    assert (too_large["at"], too_large["refused"], "a party of 3" in too_large["reason"]) == (300, "trio", True)
    assert timeline([formed]) == [(5002, ["anna", "late"])]
    assert (too_late["at"], too_late["refused"]) == (6000, "anna")


@pytest.mark.parametrize(
    ("answers", "expected"),
    [
        ([], (5, ["a", "b"])),
        ([(7, "accept", "a"), (8, "accept", "b")], (5, ["a", "b"])),
        ([(1, "decline", "a")], (10, ["b", "c"])),
        ([(12, "decline", "b")], (12, ["a", "c"])),
        ([(60, "decline", "b")], (25, ["a", "c"])),
    ],
    ids=["no answers", "accepts", "a decline before the check", "a decline during it", "a decline after it"],
)
def test_a_match_is_printed_once_its_ready_check_has_passed(tmp_path, answers, expected):
    events = [arrival(0, "a", 1), arrival(5, "b", 1), arrival(10, "c", 1)]
    events += [{"at": at, answer: player} for at, answer, player in answers]
    output = replay(tmp_path, EAGER | {"acceptSeconds": 20}, events)
    assert (timeline(output), len(output)) == ([expected], 1)


def test_a_run_ends_a_day_after_its_last_event(tmp_path):
    events = [arrival(0, id, 1, pool=id, maxAgeSeconds=age) for id, age in [("within", 86_000), ("beyond", 87_000)]]
    assert replay(tmp_path, {}, events) == [{"at": 86_000, "expired": "within"}]
    assert replay(tmp_path, {}, []) == []


CSVS = {
    "plain": "at,player,pool,skill,maps\n0,a,duel,10,dust|nuke\n1,b,duel,10.5,mill\n"
    "2,c,other,10,nuke\n3,d,duel,10.5,nuke\n",
    "from a spreadsheet": "\ufeffArrivals\r\n\r\nAt;Player;Pool;Skill;maps\r\n0;a;duel;10;dust|nuke\r\n"
    '1;b;duel;10,5;mill\r\n2;c;other;10;nuke\r\n3;"d";duel;10,5;nuke\r\n;;;;\r\n',
    "unsorted, with times of day": "player\tat\tskill\tmaps\nd\t00:00:03\t10.5\tnuke\na\t00:00:00\t10\tdust|nuke\n",
}


@pytest.mark.parametrize("text", CSVS.values(), ids=CSVS)
def test_a_csvs_columns_become_times_players_pools_and_attributes(tmp_path, text):
    wishes = [{"attribute": "maps", "shared": True}, {"attribute": "skill", "within": 0.5}]
    config, file = write_config(tmp_path, EAGER | {"requirements": wishes}), tmp_path / "arrivals.csv"
    file.write_bytes(text.encode())
    (line,) = from_lines(matchwright("simulate", file, "--config", config, "--pool", "duel", "--events").stdout)
    assert timeline([line]) == [(3, ["a", "d"])]
    assert (line["match"]["pool"], line["match"]["shared"]) == ("duel", {"maps": ["nuke"]})


def test_a_csvs_player_may_come_again_but_not_while_waiting():
    text = "at,player\n0,a\n10,a\n20,b\n30,a\n40,b\n"
    output = from_lines(matchwright("simulate", "-", "--events", input=text).stdout)
    assert output[0]["refused"] == "a#2"
    assert timeline(output) == [(20, ["a", "b"]), (40, ["a#3", "b#2"])]


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        ("time,skill\n0,1\n", r"line 1: .*column at"),
        ("at,skill\n0,1\n1,high\n", r"line 3: .*skill: "),
        ("at,skill\n0,1\n-1,1\n", r"line 3: .*at: "),
        ("at,skill\n1700000000000,1\n", r"line 2: .*at: "),
        ("at,skill\n0,1,500\n", r"line 2: .*stray"),
        ("at,skill,skill\n0,1,2\n", r"line 1: .*twice"),
        ('{"at": 0, "cancel": "a"}\n{"cancel": "a"}\n', r"line 2: .*at: "),
        ('{"at": 0}\n', r"line 1: .*submit"),
        ('{"at": 0, "sumbit": {}}\n', r"line 1: .*sumbit"),
    ],
)
def test_a_bad_file_is_refused_with_its_line(text, reason):
    error = matchwright("simulate", "-", input=text, status=1).stderr
    assert re.search(reason, error), error


@pytest.mark.parametrize(
    ("flags", "reason"),
    [
        (["--rate=-1"], "--rate"),
        (["--rate", "NaN"], "--rate"),
        (["--strict-share", 2], "from 0 to 1"),
        (["--skill-deviation=-1"], "deviation"),
        (["--config", ROOT / "config.json", "--pool", "sqad"], "squad"),
    ],
)
def test_a_population_that_cannot_work_is_refused(flags, reason):
    assert reason in matchwright("simulate", *flags, status=1).stderr


def test_a_made_up_population_follows_its_seed_rate_and_shares(tmp_path):
    flags = ["--config", write_config(tmp_path, FOUR_A_SIDE | EAGER), "--tickets", 4000, "--rate", 2]
    first, again, other = (matchwright("simulate", *flags, "--seed", seed, "--events").stdout for seed in [7, 7, 8])
    assert first == again != other
    assert from_lines(first)[-1]["at"] == pytest.approx(4000 / 2, rel=0.05)

    (report,) = reports(*flags, "--skill-mean", 1500, "--skill-deviation", 300)
    # The standard deviation of eight normal draws averages 0.903 of their population's.
    assert report["all"]["meanSkillSpread"] == pytest.approx(0.903 * 300, rel=0.05)
    assert reports(*flags, "--strict-share", 0.25)[0]["strict"]["tickets"] == pytest.approx(1000, rel=0.1)
    assert reports(*flags, "--party-share", 0.5)[0]["matches"] == pytest.approx(4000 * (0.5 + 0.5 * 3) / 8, rel=0.05)


def test_the_report_agrees_with_the_events_as_json_and_as_a_table(tmp_path):
    events, settings = crowd(4000, seed=8), LOOK_AHEAD | {"lookAheadWaitSeconds": 1e6, "maxAgeSeconds": 150}
    run = Run(events, replay(tmp_path, settings, events))
    arguments = ["-", "--config", tmp_path / "config.json"]
    (report,) = reports(*arguments, input=to_lines(events))

    expired = {line["expired"] for line in run.output if "expired" in line}
    assert expired
    by_skill = sorted(run.skill, key=run.skill.get)
    groups = [by_skill, *(by_skill[start : start + 800] for start in range(0, 4000, 800))]
    for figures, ids in zip([report["all"], *report["bands"]], groups, strict=True):
        waits = [run.wait[id] for id in ids if id in run.wait]
        counts = [figures[name] for name in ["tickets", "matched", "expired"]]
        assert counts == [len(ids), len(waits), len(expired.intersection(ids))]
        cuts = statistics.quantiles(waits, n=100, method="inclusive")
        for share in [50, 90, 99]:
            assert figures[f"p{share}WaitSeconds"] == pytest.approx(cuts[share - 1], rel=0.03)
    overall = report["all"]
    assert (overall["meanSkillSpread"], overall["meanTeamGap"]) == pytest.approx((run.spread(), run.team_gap()))
    assert report["matches"] == len(run.matches)

    table = matchwright("simulate", *arguments, input=to_lines(events)).stdout.splitlines()
    (row,) = [line.split() for line in table if line.startswith("all ")]
    assert {"4000", f"{run.spread():.2f}", f"{run.team_gap():.2f}", f"{overall['p90WaitSeconds']:.1f}"} <= set(row)
    assert sum(line.startswith("skill ") for line in table) == 5


def test_the_reports_skips_are_those_of_the_events(tmp_path):
    events = crowd(803, seed=9)
    run = Run(events, replay(tmp_path, LOOK_AHEAD | {"lookAheadWaitSeconds": 1e6}, events))
    (report,) = reports("-", "--config", tmp_path / "config.json", input=to_lines(events))
    assert (report["all"]["mostSkips"], report["all"]["stillWaiting"]) == (run.most_skips(), 3)


def test_two_configs_or_modules_are_compared_on_the_same_arrivals(tmp_path):
    plain, ahead = write_config(tmp_path, FOUR_A_SIDE, "plain.json"), write_config(tmp_path, LOOK_AHEAD, "ahead.json")
    steep = ROOT / "examples/rules/steep-nudge.wasm"

    def run(*flags):
        return reports("--tickets", 1000, "--config", *flags)

    alone = run(plain) + run(ahead) + run(ahead, "--rules", steep)
    assert run(plain, "--against", ahead) == alone[:2]
    assert run(ahead, "--against-rules", steep) == alone[1:]
    spreads = [report["all"]["meanSkillSpread"] for report in alone]
    assert spreads[1] < spreads[2] < spreads[0]


def test_the_html_report_is_one_file_with_a_line_for_each_run_in_each_plot(tmp_path):
    configs = write_config(tmp_path, FOUR_A_SIDE, "<plain>.json"), write_config(tmp_path, LOOK_AHEAD, "ahead.json")
    page = tmp_path / "report.html"
    runs = reports("--tickets", 1000, "--config", configs[0], "--against", configs[1], "--html", page)
    html = page.read_text()

    assert all(f">{run['all']['meanSkillSpread']:.2f}<" in html for run in runs)
    assert "&lt;plain&gt;.json" in html
    assert not re.search(r"<script|<link|src=|NaN", html)
    points, *plots = [ElementTree.fromstring(svg) for svg in re.findall(r"<svg.*?</svg>", html, re.DOTALL)]
    # The first is of wait against closeness, in which a run is one point.
    assert len({point.get("fill") for point in points.findall(".//{*}circle")}) == 2
    assert len(plots) >= 4
    for plot in plots:
        curves = [line for line in plot.findall(".//{*}polyline") if len(line.get("points").split()) > 10]
        assert len({curve.get("stroke") for curve in curves}) == 2


@pytest.mark.parametrize("text", ["", "at\n0\n", "at\n0\n0\n"], ids=["no ticket", "no match", "one match"])
def test_a_run_with_next_to_nothing_still_gets_a_report(tmp_path, text):
    done = matchwright("simulate", "-", "--html", tmp_path / "report.html", input=text)
    assert f"{text.count('0') // 2} match" in done.stdout
    assert "NaN" not in done.stdout + (tmp_path / "report.html").read_text()


def test_a_day_of_100_000_arrivals_runs_to_its_end_and_shows_progress_on_a_terminal(tmp_path):
    flags = ["--config", write_config(tmp_path, LOOK_AHEAD), "--tickets", "100000", "--rate", str(100_000 / 86_400)]
    screen, terminal = pty.openpty()
    options = {"stdout": subprocess.PIPE, "stderr": terminal, "env": os.environ | {"TERM": "xterm"}}
    with subprocess.Popen([BINARY, "simulate", *flags, "--json"], **options) as process, open(screen, "rb", 0) as shown:
        os.close(terminal)
        drawn = b""
        # Linux reports the end of a terminal's output as an error.
        with contextlib.suppress(OSError):
            while chunk := shown.read(4096):
                drawn += chunk
        (report,) = json.load(process.stdout)
    assert report["all"]["matched"] == 100_000
    assert re.search(rb"\d+/100000 events", drawn)


def test_arrivals_that_a_server_recorded_replay_to_the_same_matches(deploy):
    node = deploy({"defaultPool": EAGER | {"strictMatchmakingMaxDisparity": 3}, "recordArrivals": "arrivals.jsonl"})
    submit(node, among("red", "quitter"), among("blue", "mover"), ticket("star", "ranked", 30))
    node.call("CancelTicket", {"id": "quitter"})
    node.call("SetPreference", {"playerId": "star", "strict": True})
    refusal(node, "SubmitTicket", ticket("bad", priority="NaN"))
    submit(node, among("red", "anna"), among("red", "anna"), ticket("novice", "ranked", 10))
    node.call("UpdateTicket", among("red", "mover"))
    served = [match_of(node, "anna")]
    (nameless,) = submit(node, ticket("", "ranked", 12))
    served.append(match_of(node, nameless["id"]))
    node.stop()

    done = matchwright("simulate", node.folder / "arrivals.jsonl", "--config", node.config_path, "--events")
    assert [members(line["match"]) for line in from_lines(done.stdout)] == [members(match) for match in served]


def test_recorded_ready_checks_pass_under_a_config_that_matches_later(serve, tmp_path):
    checked = EAGER | {"acceptSeconds": 30}
    node = serve({"defaultPool": checked, "recordArrivals": "arrivals.jsonl"})
    for pair in ["ab", "cd", "ef"]:
        submit(node, *pair)
        match = reaches(node, pair[0], "PROPOSED")["match"]
        for player in pair:
            node.call("RespondToMatch", {"matchId": match["id"], "playerId": player, "accept": True})
    node.stop()

    recorded, later = node.folder / "arrivals.jsonl", write_config(tmp_path, checked | {"gatherSeconds": 20})
    assert sum("accept" in event for event in from_lines(recorded.read_text())) == 6
    runs = reports(recorded, "--config", node.config_path, "--against", later)
    assert [(run["matches"], run["refused"]) for run in runs] == [(3, 0), (3, 0)]
