"""Checks a certificate with the npm packages `jose` and `canonicalize`, and none of our code."""

import os
import shutil
import subprocess
from pathlib import Path

import pytest
from filelock import FileLock

FOLDER = Path(__file__).parents[2] / ".ci" / "jose"
SCRIPT = FOLDER / "verify.mjs"
_NOT_VERIFIED = 4


def verified_by_jose(certificate_path, keys):
    """`keys` has the path of a public key for each party that must have signed."""
    install_packages(FOLDER)
    named = [f"{party}={path}" for party, path in keys.items()]
    done = subprocess.run(
        ["node", SCRIPT, certificate_path, *named], capture_output=True, text=True, timeout=120
    )
    assert done.returncode in (0, _NOT_VERIFIED), done.stderr  # a crash is no verdict
    return done.returncode == 0


def install_packages(folder):
    """Those of the folder's lock file, on first use."""
    if not shutil.which("npm"):
        give_up = pytest.fail if os.environ.get("CI") else pytest.skip
        give_up("Install Node.js and npm (apt-get install nodejs npm)")
    with FileLock(folder / "install.lock"):
        if not (folder / "node_modules" / ".package-lock.json").exists():
            subprocess.run(["npm", "ci", "--ignore-scripts", "--no-audit"], cwd=folder, check=True)
