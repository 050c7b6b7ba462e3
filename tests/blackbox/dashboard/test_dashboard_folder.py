"""Work on the dashboard needs no build: MATCHWRIGHT_DASHBOARD_FOLDER names a folder to serve it from."""

import shutil

import pytest
from harness import ROOT
from harness.web_calls import web
from playwright.sync_api import expect


@pytest.fixture
def folder(tmp_path):
    return shutil.copytree(ROOT / "src/dashboard", tmp_path / "dashboard")


@pytest.fixture
def server(serve, folder):
    return serve(env={"MATCHWRIGHT_DASHBOARD_FOLDER": str(folder)})


def test_an_edit_shows_at_the_next_reload(server, folder, visit):
    board = visit(server).go("new")
    heading = board.page.get_by_role("heading", level=1)
    expect(heading).to_have_text("New pool")
    page = folder / "pages/pool/new-pool.js"
    page.write_text(page.read_text().replace("New pool", "Another pool"))
    board.page.reload()
    expect(heading).to_have_text("Another pool")


def test_a_path_cannot_leave_the_folder(server, folder):
    outside = folder.parent / "outside.js"
    for file in [outside, folder / "lib/inside.js"]:
        file.write_text("// a script")
    assert web(server).fetch("/dashboard/lib/inside.js").text == "// a script"
    for path in ["../outside.js", "lib/../../outside.js", "%2e%2e/outside.js", "..%2foutside.js", outside]:
        assert web(server).fetch(f"/dashboard/{path}").status == 404, path
