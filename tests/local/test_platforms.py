"""What a fresh machine needs, and what runs without POSIX."""

import re
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest
from packaging.specifiers import SpecifierSet

ROOT = Path(__file__).parents[2]
PLATFORMS = "manylinux.*x86_64", "macosx.*(arm64|universal2)"

# The libraries are loaded first, as they tell platforms apart by other means.
WITHOUT_POSIX = """
import asyncio, multiprocessing, os, shutil, signal, socket, subprocess, sys, tempfile
import click, pydantic, uvicorn
for name in "fcntl grp pwd resource termios".split():
    sys.modules[name] = None
for name in "fchmod fchown fork getuid killpg mkfifo setsid sched_getaffinity O_NOFOLLOW".split():
    vars(os).pop(name, None)
for name in "SIGALRM SIGHUP SIGKILL SIGPIPE SIGUSR1 alarm setitimer".split():
    delattr(signal, name)

import comity.gateway.console.standalone
from comity.cli.main import main

for line in sys.argv[1:]:
    try:
        main(line.split("|"))
    except SystemExit as exit:
        assert not exit.code, line
"""


def installed_by_uv_run():
    packages = tomllib.loads((ROOT / "uv.lock").read_text())["package"]
    [own] = [each for each in packages if each["name"] == "comity"]
    needs, found = [*own["dependencies"], *own["dev-dependencies"]["dev"]], {}
    for need in needs:
        if "== 'win32'" in need.get("marker", ""):
            continue
        for each in (each for each in packages if each["name"] == need["name"]):
            key = each["name"], each["version"], str(need.get("extra"))
            if need.get("version", each["version"]) == each["version"] and key not in found:
                found[key] = each
                needs += each.get("dependencies", [])
                for extra in need.get("extra", []):
                    needs += each.get("optional-dependencies", {}).get(extra, [])
    return found.values()


@pytest.mark.parametrize("platform", PLATFORMS)
def test_every_dependency_has_a_wheel_for_the_newest_python_that_uv_may_choose(platform):
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    newest = max(n for n in range(30) if f"3.{n}" in SpecifierSet(project["requires-python"]))
    fits = re.compile(rf"-none-any|(-cp3{newest}|-abi3|-none)-{platform}")

    wheels = {}
    for each in installed_by_uv_run():
        wheels.setdefault(each["name"], []).extend(w["url"] for w in each.get("wheels", []))

    del wheels["comity"]  # the tests depend on its extras
    assert {"aiokafka", "mcp"} <= wheels.keys()
    assert [name for name, urls in wheels.items() if not any(map(fits.search, urls))] == []


def test_the_commands_that_need_no_broker_make_no_call_that_windows_lacks(tmp_path):
    scenario = ROOT / "examples/saas-renewal.yaml"
    commands = [
        "--help",
        "init",
        f"check|{scenario}",
        f"run|{scenario}|--log|log.jsonl|--report|report.html|--contract|contract.docx",
        "keygen|buyer",
        "replay|log.jsonl",
        "topics|--acls",
    ]

    done = subprocess.run(
        [sys.executable, "-c", WITHOUT_POSIX, *commands],
        cwd=tmp_path,
        capture_output=True,
        text=True,
    )

    assert done.returncode == 0, done.stderr
    assert (tmp_path / "report.html").stat().st_size
