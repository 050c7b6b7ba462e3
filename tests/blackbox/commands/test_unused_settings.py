"""A setting or hook that does nothing is named as unused. One that could never do anything is refused."""

import json

import pytest
from games.cases import RULES
from harness import matchwright, wait_until
from harness.calls import Code, refusal
from harness.rules_guests import get_pool, push

NUDGE = RULES / "steep-nudge.wasm"
IN_ORDER = {"strategy": "queueOrder"}
IDLE_WINDOW = IN_ORDER | {"lookAheadWindow": 3}
WINDOW_NOTICE = "lookAheadWindow is unused, as only lookAhead reads it, and the pool's strategy is queueOrder"
HOOK_NOTICE = "the nudge hook is unused, as only lookAhead calls it, and the pool's strategy is queueOrder"
WITHOUT_EFFECT = {
    "requirements[0]": {"requirements": [{"attribute": "$playerId", "oneOf": ["anna"]}]},
    "relax[0]": {"maxLatencyMs": 50, "relax": [{"afterSeconds": 10}]},
    "relax[0].afterSeconds": {
        "maxAgeSeconds": 30,
        "maxLatencyMs": 50,
        "relax": [{"afterSeconds": 30, "maxLatencyMs": 90}],
    },
    "reserveAfterSeconds": {"maxAgeSeconds": 30, "reserveAfterSeconds": 40},
}


def check(folder, settings, *flags, **options):
    (folder / "config.json").write_text(json.dumps({"pools": {"duel": settings}}))
    return matchwright("config", "check", folder / "config.json", *flags, **options)


def command(node, *arguments):
    return matchwright(*arguments, "--server", node.address)


def await_unused(node, expected):
    wait_until(lambda: get_pool(node, "duel").get("unused", []) == expected, f"the status to name {expected}")


@pytest.mark.parametrize(
    ("settings", "unused"),
    [
        (IDLE_WINDOW, [WINDOW_NOTICE]),
        (IN_ORDER | {"rules": str(NUDGE)}, [HOOK_NOTICE]),
        ({"teamFormation": "snake"}, ["teamFormation is unused, as the pool has no teams"]),
        ({"lookAheadWindow": 3}, []),
        ({"rules": str(NUDGE)}, []),
    ],
    ids=["a setting", "a hook", "no teams", "a setting implies lookAhead", "a hook implies lookAhead"],
)
def test_config_check_and_the_pool_s_status_name_what_is_unused(serve, tmp_path, settings, unused):
    notices = [f'in the pool "duel", {sentence}' for sentence in unused]
    assert check(tmp_path, settings).stderr.splitlines() == [f"notice: {notice}" for notice in notices]
    assert json.loads(check(tmp_path, settings, "--json").stdout)["notices"] == notices
    await_unused(serve({"pools": {"duel": settings}}), unused)


def test_pool_put_and_pool_list_name_an_unused_setting_until_it_is_used(deploy):
    node = deploy()
    assert f"notice: {WINDOW_NOTICE}" in command(node, "pool", "put", "duel", json.dumps(IDLE_WINDOW)).stderr
    await_unused(node, [WINDOW_NOTICE])
    assert f"warning: in duel, {WINDOW_NOTICE}" in command(node, "pool", "list").stderr

    assert "unused" not in node.call("PutPool", {"name": "duel", "settings": {"lookAheadWindow": 3}})
    await_unused(node, [])
    assert "unused" not in command(node, "pool", "list").stderr


def test_a_push_names_an_unused_hook_and_the_status_keeps_it(deploy):
    node = deploy({"pools": {"duel": IN_ORDER}})
    assert push(node, "duel", NUDGE, dryRun=True)["unused"] == [HOOK_NOTICE]
    assert "unused" not in get_pool(node, "duel")
    assert f"notice: {HOOK_NOTICE}" in command(node, "rules", "push", NUDGE, "--pool", "duel").stdout
    await_unused(node, [HOOK_NOTICE])

    node.call("PutPool", {"name": "duel", "settings": {"strategy": "lookAhead"}})
    await_unused(node, [])
    assert "unused" not in push(node, "duel", NUDGE, dryRun=True)


def test_a_setting_that_can_have_no_effect_is_refused(serve, tmp_path):
    node = serve()
    for field, settings in WITHOUT_EFFECT.items():
        assert field in check(tmp_path, settings, status=1).stderr
        for call in ["PutPool", "TryPool"]:
            code, said = refusal(node, call, {"name": "duel", "settings": settings})
            assert (code, f"settings.{field}" in said) == (Code.INVALID_ARGUMENT, True), said
