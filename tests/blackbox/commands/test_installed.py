"""The executable alone, in an empty folder. scripts/check-package runs this on the one built from the crate."""

import json
import os
import re
import shutil
import subprocess
import urllib.request
from pathlib import Path

import pytest
from harness import BINARY, ROOT

SDK = ROOT / "wasm-sdk"
DASHBOARD = ROOT / "src/dashboard"
LEFT_BY_TOOLS = {".mypy_cache", ".ruff_cache", "__pycache__", "node_modules", "target"}


class Installation:
    """A copy of the executable, for a user with an empty home folder and no tools."""

    def __init__(self, executable, folder):
        self.executable, self.folder = executable, folder / "work"
        self.folder.mkdir()
        self.options = {"cwd": self.folder, "env": {"HOME": str(folder), "PATH": str(executable.parent)}, "text": True}

    def run(self, *words):
        done = subprocess.run([self.executable, *words], capture_output=True, timeout=120, **self.options)
        assert done.returncode == 0, done.stderr
        return done.stdout

    def start(self, stack, *words):
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        process = stack.enter_context(subprocess.Popen([self.executable, *words], **pipes, **self.options))
        stack.callback(process.kill)
        return process

    def serve(self, stack):
        """Serves on the defaults. Only if another program has the default port is there a config, for a free one."""
        process = self.start(stack, "serve")
        if announcement := process.stdout.readline():
            assert announcement == "listening on 127.0.0.1:5000\n"
        else:
            assert re.search(r"127\.0\.0\.1:5000.*in use", said := process.stderr.read()), said
            (self.folder / "config.json").write_text('{"listenEndpoint": "127.0.0.1:0"}')
            process = self.start(stack, "serve")
            announcement = process.stdout.readline()
        return process, announcement.split()[-1]


@pytest.fixture(scope="module")
def executable(tmp_path_factory):
    return Path(shutil.copy(BINARY, tmp_path_factory.mktemp("bin") / "matchwright"))


@pytest.fixture
def installed(executable, tmp_path):
    return Installation(executable, tmp_path)


def files_under(folder):
    """The contents of a folder's files by their paths from it, less those that tools leave behind."""
    paths = {path.relative_to(folder) for path in folder.rglob("*") if path.is_file()}
    return {str(path): (folder / path).read_bytes() for path in paths if LEFT_BY_TOOLS.isdisjoint(path.parts)}


def fetch(address, path):
    direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    with direct.open(f"http://{address}{path}", timeout=30) as response:
        return response.read()


def test_only_one_package_has_an_executable_so_that_cargo_install_git_need_not_choose():
    listed = subprocess.run(["git", "ls-files", "*Cargo.toml"], cwd=ROOT, capture_output=True, text=True, check=True)

    def has_executable(manifest):
        found = [(manifest.parent / path).exists() for path in ("src/main.rs", "src/bin")]
        return any(found) or "[[bin]]" in manifest.read_text()

    assert [name for name in listed.stdout.split() if has_executable(ROOT / name)] == ["Cargo.toml"]


def test_demo_makes_matches_and_swaps_a_module_in(installed):
    output = installed.run("demo", "--seconds", "3")
    assert "Swapped crossplay.wasm" in output
    assert re.search(r"^[1-9]\d* matches were made", output, re.MULTILINE), output
    assert list(installed.folder.iterdir()) == []


def test_serve_needs_no_config_to_match_and_to_remember(installed, stack):
    process, address = installed.serve(stack)
    installed.run("ticket", "submit", '[{"id": "anna"}, {"id": "ben"}]', "--server", address)
    formed = installed.run("pool", "matches", "--count", "1", "--assign", "game-1", "--server", address)
    assert formed == "default anna, ben\n"
    process.terminate()
    assert process.wait(timeout=30) == 0

    _, address = installed.serve(stack)
    assert (
        json.loads(installed.run("ticket", "get", "anna", "--json", "--server", address))["match"]["assignment"]
        == "game-1"
    )
    assert set(os.listdir(installed.folder)) - {"config.json"} == {"data"}


def test_the_dashboard_comes_whole_from_the_executable(installed, stack):
    _, address = installed.serve(stack)
    files = {
        name: content for name, content in files_under(DASHBOARD).items() if re.search(r"\.(html|css|js|svg)$", name)
    }
    assert fetch(address, "/") == files["index.html"]
    assert [name for name, content in files.items() if fetch(address, f"/dashboard/{name}") != content] == []


@pytest.mark.parametrize("language", ["rust", "c", "javascript", "python"])
def test_a_new_project_has_its_template_and_every_file_of_its_sdk(installed, language):
    wanted = {"cases.json": (SDK / "templates/cases.json").read_bytes()}
    for part in ["wit", language]:
        wanted |= {f"sdk/{part}/{name}": content for name, content in files_under(SDK / part).items()}
    # The template has its own manifest for the Rust SDK, which is in no workspace there.
    for name, content in files_under(SDK / "templates" / language).items():
        wanted[name.removesuffix(".in").replace("gitignore", ".gitignore")] = content

    installed.run("rules", "new", "--lang", language, "mine")
    made = files_under(installed.folder / "mine")
    assert sorted(made) == sorted(wanted)
    assert [name for name in wanted if made[name] != wanted[name]] == []
