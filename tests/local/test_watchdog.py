import subprocess
import sys

from tests.rig.processes import wait_until

OWNER = """
import subprocess, sys, time
from comity.local.watchdog import watched_group

with watched_group(sys.argv[1]) as group:
    subprocess.Popen(["sleep", "300"], process_group=group)
    print("started", flush=True)
    time.sleep(300)
"""


def test_kill_9_ends_the_children_and_deletes_the_temporary_folder(tmp_path):
    (folder := tmp_path / "records").mkdir()
    (folder / "playbook").write_text("sealed")

    with subprocess.Popen([sys.executable, "-c", OWNER, folder], stdout=subprocess.PIPE) as owner:
        assert owner.stdout.readline() == b"started\n"
        owner.kill()
        owner.communicate(timeout=60)  # the child holds the pipe for as long as it lives

    wait_until(lambda: not folder.exists(), "the folder to go")
