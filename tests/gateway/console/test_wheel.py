import subprocess
from pathlib import Path
from zipfile import ZipFile

ROOT = Path(__file__).parents[3]


def test_the_wheel_holds_the_pages_the_assets_and_the_examples_themselves(tmp_path):
    subprocess.run(["uv", "build", "--quiet", "--out-dir", tmp_path], cwd=ROOT, check=True)
    [built] = tmp_path.glob("*.whl")
    console = ROOT / "services/comity/gateway/console"
    files = [*console.glob("templates/*"), *console.glob("assets/*"), *console.glob("examples/*")]

    with ZipFile(built) as wheel:
        for file in files:
            assert wheel.read(file.relative_to(ROOT / "services").as_posix()) == file.read_bytes()
        packed = wheel.read("comity/gateway/console/examples/consortium.yaml")
    assert packed == (ROOT / "examples/consortium.yaml").read_bytes()
