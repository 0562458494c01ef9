import os
import subprocess
import sys
from pathlib import Path

import pytest

from tests.rig.callers import Caller

CHECKS = "not_a_server_error,status_code_conformance,content_type_conformance"

# Most generated ids would name nothing, and get no further than a 404.
CONFIG = """
[dictionaries.ids]
values = ["{running}", "{closed}"]

[parameters]
"path.id" = {{ dictionary = "ids", probability = 0.7 }}
"""


@pytest.mark.parametrize("who", ["operator", "vendor"])
def test_schemathesis_finds_no_server_error_and_no_undocumented_response(who, table, tmp_path):
    running, closed = table.joined(strategy="manual"), table.joined()
    table.buyer.result(closed)
    (tmp_path / "schemathesis.toml").write_text(CONFIG.format(running=running, closed=closed))
    command = [
        *(Path(sys.executable).with_name("schemathesis"), "run"),
        f"{table.gateway.url}/openapi.json",
        *("--header", f"Authorization: Bearer {getattr(table, who).token}"),
        *("--checks", f"{CHECKS},response_schema_conformance"),
        *("--exclude-path-regex", "/events$"),  # they never end; test_reading.py has their faults
        *("--phases", os.environ.get("COMITY_TEST_FUZZ_PHASES", "fuzzing"), "--seed", "1"),
        *("--max-examples", os.environ.get("COMITY_TEST_FUZZ_EXAMPLES", "20")),
        *("--suppress-health-check", "all"),
    ]

    result = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)

    assert result.returncode == 0, result.stdout + result.stderr
    assert "Tested: 9" in result.stdout
    assert table.gateway.events("request failed") == []


def test_every_operation_needs_a_token_and_every_reference_resolves(gateway):
    response = Caller(gateway).get("/openapi.json")
    document = response.json()

    for operations in document["paths"].values():
        assert all(each["security"] == [{"HTTPBearer": []}] for each in operations.values())
    named = {part.partition('"')[0] for part in response.text.split("#/components/schemas/")[1:]}
    assert named <= set(document["components"]["schemas"])
    assert "HTTPValidationError" not in named
