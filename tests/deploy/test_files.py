"""No container runs here. These tests keep deploy/ and the docs in step with the program."""

import re
import shlex
from importlib import import_module
from pathlib import Path

import click
import pytest
import yaml
from pydantic_settings import BaseSettings

import comity
from comity.cli.main import main
from comity.gateway.core.settings import GatewaySettings
from comity.local.broker.jars import KAFKA_VERSION
from comity.processor.metrics import Metrics
from comity.processor.settings import ServiceSettings

ROOT = Path(__file__).parents[2]
DEPLOY = ROOT / "deploy"
COMPOSE = yaml.safe_load((DEPLOY / "compose.yaml").read_text())["services"]
OURS = {name: service for name, service in COMPOSE.items() if "build" in service}
KUSTOMIZATION = yaml.safe_load((DEPLOY / "kubernetes/kustomization.yaml").read_text())
MANIFESTS = [
    manifest
    for name in KUSTOMIZATION["resources"]
    for manifest in yaml.safe_load_all((DEPLOY / "kubernetes" / name).read_text())
]
DEPLOYMENTS = {m["metadata"]["name"]: m["spec"] for m in MANIFESTS if m["kind"] == "Deployment"}
PAGES = [ROOT / f"docs/{name}.md" for name in ("security", "operations", "deploying", "settings")]


def variables_in(text):
    return set(re.findall(r"COMITY_[A-Z_]*[A-Z]\b", text))


def known_variables():
    package = Path(comity.__file__).parent
    modules = [
        import_module(".".join(path.relative_to(package.parent).with_suffix("").parts))
        for path in package.rglob("*settings.py")
    ]
    return {
        f"{each.model_config['env_prefix']}{name}".upper()
        for module in modules
        for each in vars(module).values()
        if isinstance(each, type) and issubclass(each, BaseSettings)
        for name in each.model_fields
    }


def parse(arguments):
    """Raises unless the command exists and takes these options."""
    command = main.get_command(click.Context(main), arguments[0])
    assert command, f"there is no `comity {arguments[0]}`"
    command.make_context(arguments[0], list(arguments[1:]))


def test_the_settings_page_has_a_row_for_every_variable_and_no_other():
    rows = re.findall(r"^\| `(COMITY_\w+)`", (ROOT / "docs/settings.md").read_text(), re.MULTILINE)

    assert sorted(rows) == sorted(known_variables())


def test_the_deployment_files_and_their_docs_name_only_settings_that_exist():
    for path in [*PAGES, *DEPLOY.rglob("*.yaml")]:
        assert variables_in(path.read_text()) <= known_variables(), path


def test_the_commands_in_the_docs_exist():
    text = "".join(page.read_text() for page in PAGES).replace("\\\n", "")
    scripts = "".join(re.findall(r"```sh\n(.*?)```", text, re.DOTALL))
    commands = re.findall(r"^comity ([^|>\n]+)", scripts, re.MULTILINE)

    assert commands
    for command in commands:
        parse(shlex.split(command, comments=True))


def test_the_runbook_and_the_alerts_speak_of_the_metrics_that_exist():
    families = Metrics("coordinator").registry.collect()
    exported = {family.name for family in families if family.name.startswith("comity_")}

    def named(path):
        names = re.findall(r"\bcomity_[a-z_]+", path.read_text())
        return {re.sub("_(total|bucket|sum|count)$", "", name) for name in names}

    assert named(ROOT / "docs/operations.md") == exported
    assert named(DEPLOY / "alerts.yaml") <= exported | {"comity_webhook_deliveries"}


@pytest.mark.parametrize("name", OURS)
def test_a_compose_service_runs_a_command_that_exists_on_files_that_it_is_given(name):
    command, volumes = OURS[name]["command"], OURS[name].get("volumes", [])
    mounted = {inside: DEPLOY / outside for outside, inside, *_ in (v.split(":") for v in volumes)}

    parse(command)

    assert all(mounted[word].is_file() for word in command if word.startswith("/"))


def test_compose_publishes_on_loopback_only_and_runs_the_kafka_that_is_tested():
    ports = [port for service in COMPOSE.values() for port in service.get("ports", [])]

    assert {port.split(":")[0] for port in ports} == {"127.0.0.1"}
    assert COMPOSE["kafka"]["image"] == f"apache/kafka:{KAFKA_VERSION}"


def test_the_image_copies_only_what_the_build_context_holds_and_does_not_run_as_root():
    lines = [line.split() for line in (DEPLOY / "Dockerfile").read_text().splitlines() if line]
    copied = {
        source
        for instruction, *words in lines
        if instruction == "COPY" and not words[0].startswith("--from")
        for source in words[:-1]
    }
    context = re.findall(r"^!(.+)", (ROOT / ".dockerignore").read_text(), re.MULTILINE)

    assert copied == set(context)
    assert all((ROOT / source).exists() for source in copied)
    assert [words for instruction, *words in lines if instruction == "USER"] == [["10001:10001"]]


@pytest.mark.parametrize("name", ["comity-coordinator", "comity-resolver"])
def test_a_pod_is_probed_where_its_service_listens_and_has_a_disruption_budget(name, monkeypatch):
    for literal in KUSTOMIZATION["configMapGenerator"][0]["literals"]:
        monkeypatch.setenv(*literal.split("=", 1))
    settings = ServiceSettings.given()
    [container] = DEPLOYMENTS[name]["template"]["spec"]["containers"]
    ports = {port["name"]: port["containerPort"] for port in container["ports"]}
    probes = [container[f"{kind}Probe"]["httpGet"] for kind in ("startup", "liveness", "readiness")]
    budgets = [m["spec"]["selector"] for m in MANIFESTS if m["kind"] == "PodDisruptionBudget"]

    parse(container["args"])

    assert [probe["path"] for probe in probes] == ["/healthz", "/healthz", "/readyz"]
    assert {ports[probe["port"]] for probe in probes} == {settings.metrics_port}
    assert settings.metrics_host == "0.0.0.0"
    assert DEPLOYMENTS[name]["selector"] in budgets


def test_the_gateways_pod_is_probed_and_served_where_it_listens(monkeypatch):
    pod = DEPLOYMENTS["comity-gateway"]["template"]
    [container], [service] = (
        pod["spec"]["containers"],
        [m for m in MANIFESTS if m["kind"] == "Service"],
    )
    for variable in container["env"]:
        monkeypatch.setenv(variable["name"], variable.get("value", ""))
    settings, [port] = GatewaySettings.given(), container["ports"]
    probes = [container[f"{kind}Probe"]["httpGet"] for kind in ("startup", "liveness", "readiness")]

    parse(container["args"])

    assert (settings.gateway_host, settings.gateway_port) == ("0.0.0.0", port["containerPort"])
    assert {probe["port"] for probe in probes} == {port["name"]}
    assert [each["targetPort"] for each in service["spec"]["ports"]] == [port["name"]]
    assert service["spec"]["selector"] == pod["metadata"]["labels"]


def test_the_gateways_alone_are_scraped_with_a_token_and_an_alert_tells_if_that_fails():
    jobs = yaml.safe_load((DEPLOY / "prometheus.yaml").read_text())["scrape_configs"]
    [job] = [each for each in jobs if "authorization" in each]
    [selector] = job["kubernetes_sd_configs"][0]["selectors"]
    labels = DEPLOYMENTS["comity-gateway"]["template"]["metadata"]["labels"]

    assert dict(pair.split("=") for pair in selector["label"].split(",")) == labels
    assert f'up{{job="{job["job_name"]}"}}' in (DEPLOY / "alerts.yaml").read_text()


@pytest.mark.parametrize("name", ["comity-coordinator", "comity-resolver"])
def test_a_services_pod_is_scraped_on_its_metrics_port(name):
    pod = DEPLOYMENTS[name]["template"]
    [container] = pod["spec"]["containers"]
    ports = {port["name"]: str(port["containerPort"]) for port in container["ports"]}

    assert pod["metadata"]["annotations"] == {
        "prometheus.io/scrape": "true",
        "prometheus.io/port": ports["metrics"],
    }
