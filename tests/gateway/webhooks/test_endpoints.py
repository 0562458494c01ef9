import pytest

from comity.errors import BadInput
from comity.gateway.webhooks.endpoints import load_endpoints
from tests.rig.receivers import endpoints_file, new_secret

SECRET, URL = new_secret(), "https://erp.example/hooks"


def refusal(path):
    with pytest.raises(BadInput) as error:
        load_endpoints(path)
    return str(error.value).replace(f"{path.parent}/", "")


def test_a_secret_comes_from_the_file_a_variable_or_a_file_beside_it(tmp_path, monkeypatch):
    monkeypatch.setenv("ERP_SECRET", SECRET)
    (tmp_path / "erp.secret").write_text(f"\ufeff{SECRET}\r\n")
    path = endpoints_file(
        tmp_path,
        a={"url": URL, "secret": SECRET},
        b={"url": URL, "secret_env": "ERP_SECRET"},
        c={"url": URL, "secret_file": "erp.secret"},
    )

    a, b, c = load_endpoints(path)

    assert a.keys == b.keys == c.keys
    assert [len(key) for key in a.keys] == [32]
    assert SECRET not in repr(a)
    assert URL not in repr(a)


def test_faults_past_the_most_that_are_listed_still_have_their_lines(tmp_path):
    path = endpoints_file(tmp_path, **{f"e{n}": {"url": "ftp://x"} for n in range(150)})

    *faults, last = refusal(path).splitlines()

    assert all(fault.startswith(f"{path.name}:") for fault in faults)
    assert last == "checking stopped after 200 problems"


def test_every_endpoints_faults_are_shown_with_their_lines_and_without_values(tmp_path):
    path = tmp_path / "webhooks.yaml"
    path.write_text(
        f"""endpoints:
  erp:
    url: http://user:hunter2@erp.example/hooks
    secret: whsec_hunter2
  crm:
    url: {URL}
    secret_evn: hunter2
    timeout: hunter2
  Audit Log:
    url: {URL}
    secret_env: hunter2
"""
    )

    text = refusal(path)

    assert [line.split(": ")[:2] for line in text.splitlines()] == [
        ["webhooks.yaml:3", "endpoints.erp.url"],
        ["webhooks.yaml:4", "endpoints.erp.secret"],
        ["webhooks.yaml:7", "endpoints.crm.secret_evn"],
        ["webhooks.yaml:8", "endpoints.crm.timeout"],
        ["webhooks.yaml:9", "endpoints.Audit Log"],
        ["webhooks.yaml:11", "endpoints.Audit Log.secret_env"],
    ]
    assert "the nearest is 'secret_env'" in text
    assert "hunter2" not in text


@pytest.mark.parametrize(
    "text",
    [
        "",
        "endpoints:\n  - url: https://hunter2.example",
        "endpoints:\n  erp: https://hunter2.example",
        "endpoints:\n  erp:\n    secret: 'hunter2\n    url: x",
        "endpoints:\n  erp:\n    secret: hunter2\n    secret: hunter2",
        f"endpoints:\n  erp:\n    url: {URL}\n    secret_file: hunter2",
        f"endpoints:\n  erp:\n    url: {URL}",
        f"endpoints:\n  erp:\n    url: https://erp.example:hunter2/\n    secret: {SECRET}",
        f"endpoints:\n  erp:\n    url: ftp://hunter2.example\n    secret: {SECRET}",
    ],
)
def test_a_faulty_file_is_refused_by_name_and_quotes_no_secret(tmp_path, text):
    (path := tmp_path / "webhooks.yaml").write_text(text)

    assert refusal(path).startswith("webhooks.yaml")
    assert "hunter2" not in refusal(path)


@pytest.mark.parametrize("host", ["localhost", "127.0.0.1:9000", "[::1]"])
def test_plain_http_may_go_to_loopback(tmp_path, host):
    assert load_endpoints(endpoints_file(tmp_path, a={"url": f"http://{host}", "secret": SECRET}))


@pytest.mark.parametrize("host", ["erp.example", "localhost.example", "localhost@erp.example"])
def test_plain_http_goes_elsewhere_only_if_the_endpoint_says_so(tmp_path, host):
    endpoint = {"url": f"http://{host}/", "secret": SECRET}

    assert "allow_http" in refusal(endpoints_file(tmp_path, a=endpoint))
    assert load_endpoints(endpoints_file(tmp_path, a=endpoint | {"allow_http": True}))
