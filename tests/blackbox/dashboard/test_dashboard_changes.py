"""What the dashboard puts in force is what the operator typed and tried."""

import re

from harness import ROOT, wait_until
from harness.dashboard_browser import PHONE
from harness.rules_guests import AT_ONCE, edition, faulty, get_pool, guest, pairing_by, push, rules_status, submit
from playwright.sync_api import expect

SETTINGS, PARAMETERS, TO_BASELINE = "Settings as JSON", "Parameters as JSON", "Roll back to the baseline"
CLAN = 103582791429521409
NEVER = {"gatherSeconds": 3600}
CROSSPLAY = ROOT / "examples/rules/crossplay.wasm"


def dry_run(board):
    board.button("Dry run").click()
    expect(board.outcome).to_contain_text("passed its dry run")


def figures(card, title):
    """The two columns of a row in a comparison."""
    return card.get_by_role("row", name=title).locator("td:not(:last-child)")


def test_a_deploy_is_refused_if_the_module_has_changed_since_its_dry_run(serve, visit):
    server = serve({"pools": {"duel": pairing_by("rank")}})
    board = visit(server, failures="400").go("pool", name="duel", tab="rules")
    expect(board.field(PARAMETERS)).to_have_value('"rank"')
    board.field(PARAMETERS).fill('"level"')
    dry_run(board)
    unchanged = get_pool(server, "duel")
    board.page.route("**/GetPool", lambda route: route.fulfill(json=unchanged))
    other = push(server, "duel", edition(1))["version"]
    board.button("Deploy").click()
    expect(board.outcome.locator(".bad, .good")).to_have_class("notice bad")
    assert rules_status(server, "duel")["version"] == other

    board.page.unroute("**/GetPool")
    expect(board.card("Deploy a version")).to_contain_text("have changed since the dry run")
    expect(board.button("Deploy")).to_be_disabled()
    expect(board.card("Dry run")).to_be_hidden()
    dry_run(board)
    board.button("Deploy").click()
    expect(board.outcome).to_contain_text("is deployed")
    assert rules_status(server, "duel")["history"][0]["params"] == "level"


def test_pushed_rules_can_be_rolled_back_to_the_baseline_and_those_of_the_config_cannot(serve, visit):
    server = serve({"pools": {"duel": AT_ONCE, "ranked": pairing_by("rank")}})
    version, _ = (push(server, pool, guest("pairing"), params="level")["version"] for pool in ("duel", "ranked"))
    board = visit(server).go("pool", name="duel", tab="rules")
    board.button(TO_BASELINE).click()
    board.confirm("Roll back")
    expect(board.card("In force")).to_contain_text("No module overrides")
    expect(board.button(f"Roll back to {version}")).to_be_visible()
    expect(board.button(TO_BASELINE)).to_be_hidden()
    expect(board.outcome).to_have_text("Rolled back to the baseline.")
    expect(board.outcome).to_be_focused()
    assert get_pool(server, "duel")["settings"] == AT_ONCE

    expect(board.go("pool", name="ranked", tab="rules").card("History")).to_contain_text("in force")
    expect(board.button(TO_BASELINE)).to_be_hidden()


def test_the_editors_show_a_whole_number_in_its_digits_and_round_none(serve, visit):
    server = serve({"pools": {"duel": faulty({"clan": CLAN - 1, "note": f'"{CLAN}'})}})
    board = visit(server, failures="400").go("pool", name="duel", tab="rules")
    expect(board.field(PARAMETERS)).to_have_value(re.compile(rf'(?=.*"clan": {CLAN - 1}\b)(?=.*"{CLAN}")', re.S))
    expect(board.card("History")).to_contain_text(f'"clan":{CLAN - 1}')
    board.button("Dry run").click()
    expect(board.outcome).to_contain_text(f"Version {rules_status(server, 'duel')['version']} passed")
    board.field(PARAMETERS).fill(f'{{"clan": {CLAN}}}')
    board.button("Dry run").click()
    expect(board.outcome).to_contain_text("params.clan")

    board.link("Settings").click()
    board.button("JSON").click()
    board.field(SETTINGS).fill(f'{{"requirements": [{{"attribute": "clan", "noneOf": [{CLAN}]}}]}}')
    board.button("Save").click()
    expect(board.outcome).to_contain_text("settings.requirements[0].noneOf[0]")


def test_overrides_and_unused_settings_are_shown_in_a_dry_run_and_on_the_pools_page(serve, visit):
    server = serve({"pools": {"duel": {"strategy": "queueOrder"}}})
    board = visit(server).go("pool", name="duel", tab="rules")
    board.field("Module").set_input_files(ROOT / "examples/rules/steep-nudge.wasm")
    with board.page.expect_response("**/PutRules") as answer:
        dry_run(board)
    unused = [f"unused: {sentence}" for sentence in answer.value.json()["unused"]]
    expect(board.card("Dry run").locator(".notice")).to_have_text(unused)

    board.button("Deploy").click()
    expect(board.page.get_by_text("This pool overrides config.json in rules.")).to_be_visible()
    board.link("Queue").click()
    notices = board.page.locator(".notice:visible")
    expect(notices).to_have_text([*unused, "This pool overrides config.json in rules."])
    server.call("DeletePool", {"name": "duel"})
    expect(notices).to_have_count(0)


def test_the_rules_page_says_why_a_pool_holds(serve, redis, visit):
    director = serve({"redis": redis.url, "mode": "director", "pools": {"duel": faulty({})}})
    serve({"redis": redis.url, "mode": "matchmaker", "rulesLimits": {"memoryMib": 1}})
    submit(director, "duel", [{}, {}])
    board = visit(director).go("pool", name="duel", tab="rules")
    expect(board.card("In force").locator(".notice", has_text="Matching is on hold")).to_contain_text("memory")


def test_a_module_is_tried_deployed_and_rolled_back_and_no_notice_outlives_its_version(serve, visit):
    server = serve({"pools": {"duel": NEVER | {"rules": str(CROSSPLAY)}}})
    first = rules_status(server, "duel")["version"]
    submit(server, "duel", [{"id": id, "attributes": {"clan": place % 2}} for place, id in enumerate("abcd")])
    board = visit(server).go("pool", name="duel", tab="rules")
    board.field("Module").set_input_files(guest("pairing"))
    board.field(PARAMETERS).fill('"clan"')
    expect(board.button("Deploy")).to_be_disabled()
    dry_run(board)
    expect(board.card("New version").get_by_role("list")).to_have_text(["ac", "bd"])
    expect(board.card("Version in force").get_by_role("list")).to_have_text(["ab", "cd"])
    expect(board.card("Dry run")).to_contain_text("A replay of 4 recent tickets")
    assert rules_status(server, "duel")["version"] == first

    board.button("Deploy").click()
    expect(board.outcome).to_contain_text("is deployed")
    expect(board.button("Deploy")).to_be_focused()
    second = rules_status(server, "duel")["history"][0]
    assert (second["params"], second["label"]) == ("clan", "pairing.wasm")
    expect(board.card("In force")).to_contain_text(f"pairing.wasm{second['version']}")

    board.button(f"Roll back to {first}").click()
    board.confirm("Roll back")
    expect(board.outcome).to_have_text([f"Rolled back to version {first} (crossplay.wasm)."])
    assert rules_status(server, "duel")["version"] == first
    server.call("RollBackRules", {"pool": "duel", "version": second["version"]})
    expect(board.outcome).to_have_count(0)


def test_what_is_typed_and_chosen_outlives_other_pages_and_cleared_parameters_mean_none(serve, visit):
    server = serve({"pools": {"duel": pairing_by("rank")}})
    board = visit(server).go("pool", name="duel", tab="rules")
    expect(board.field(PARAMETERS)).to_have_value('"rank"')
    board.field("Module").set_input_files(CROSSPLAY)
    expect(board.card("Deploy a version")).to_contain_text("These parameters are those of the version in force")
    board.field("Label").fill("summer")
    board.field(PARAMETERS).fill('{"half": ')
    board.link("Nodes").click()
    expect(board.field(PARAMETERS)).to_have_count(0)
    board.page.go_back()
    expect(board.field(PARAMETERS)).to_have_value('{"half": ')
    expect(board.field("Module")).to_have_value(re.compile("crossplay.wasm"))

    board.field(PARAMETERS).fill("")
    dry_run(board)
    board.button("Deploy").click()
    expect(board.outcome).to_contain_text("(summer) is deployed")
    deployed = rules_status(server, "duel")["history"][0]
    assert (deployed.get("params"), deployed["label"]) == (None, "summer")
    expect(board.field(PARAMETERS)).to_have_value("")

    server.call("DeletePool", {"name": "duel"})
    expect(board.outcome).to_have_count(0)
    expect(board.field(PARAMETERS)).to_have_value('"rank"')


def test_a_shadow_version_is_compared_then_discarded_or_promoted(serve, visit):
    server = serve({"pools": {"duel": pairing_by("rank")}})
    live = rules_status(server, "duel")["version"]
    board = visit(server, failures="400", viewport=PHONE).go("pool", name="duel", tab="rules")
    expect(board.field(PARAMETERS)).to_have_value('"rank"')
    board.field(PARAMETERS).fill('"level"')
    dry_run(board)
    board.button("Deploy as shadow").click()
    expect(board.outcome).to_contain_text("is the shadow version")
    assert rules_status(server, "duel")["version"] == live

    shadow = board.card("Shadow version")
    # The comparison begins a moment after the push, and takes only the arrivals from then on.
    pushed = rules_status(server, "duel")["shadow"]["createTime"]
    wait_until(lambda: server.call("CompareRules", {"name": "duel"})["startTime"] != pushed, "the comparison to begin")
    submit(server, "duel", [{"attributes": {"rank": rank, "level": 7}} for rank in range(4)])
    expect(figures(shadow, "Matched tickets")).to_have_text(["0", "4"])
    assert board.overflow() == 0

    board.button("Discard").click()
    board.confirm("Discard")
    expect(board.outcome).to_have_text(["The shadow version is discarded."])
    expect(shadow).to_be_hidden()
    assert "shadow" not in rules_status(server, "duel")

    push(server, "duel", params="clan", shadow=True)
    expect(board.outcome).to_have_count(0)
    board.button("Promote").click()
    other = push(server, "duel", params="guild", shadow=True)["version"]
    board.confirm("Promote")
    expect(board.outcome).to_contain_text("and not the expected")
    assert rules_status(server, "duel")["version"] == live

    board.button("Promote").click()
    board.confirm("Promote")
    expect(board.outcome).to_contain_text("is promoted")
    expect(board.outcome).to_be_focused()
    assert rules_status(server, "duel")["version"] == other
