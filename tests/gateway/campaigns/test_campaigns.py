"""The example's campaign, through real services and a real gateway."""

import asyncio
import csv
import json
from collections import Counter
from datetime import datetime
from decimal import Decimal
from pathlib import Path
from types import SimpleNamespace

import pytest
from aiokafka import TopicPartition
from aiokafka.admin import RecordsToDelete
from click.testing import CliRunner
from openpyxl import load_workbook

import comity
from comity.bus.connection import Bus
from comity.cli.campaign import command
from comity.errors import BadInput, Refused
from comity.files.load import load_deal, load_playbook
from comity.gateway.campaigns import campaign_results
from comity.gateway.campaigns.access import CallerCampaigns
from comity.gateway.campaigns.store import campaign_named
from comity.gateway.core.session import CallerSession
from comity.gateway.core.settings import GatewaySettings
from comity.gateway.core.tokens import Grant
from tests.rig.callers import Caller, fresh, on_bus, path
from tests.rig.outsider import read_values
from tests.rig.processes import wait_until

EXAMPLE = Path(__file__).parents[3] / "examples" / "campaign"
DEAL = load_deal(EXAMPLE / "deal.yaml")
PLAYBOOK = load_playbook(EXAMPLE / "buyer.yaml", DEAL)
OTHER_TERMS = {"payment": 30, "start": "2027-06-01", "delivery": "monthly"}


def selling_from(least):
    return {"positions": OTHER_TERMS | {"price": {"prefer": 54, "min": least}}}


class Campaign:
    """Runs the commands in this process, which spares each the time to start."""

    def __init__(self, served, gateway, folder):
        self.served, self.gateway, self.folder, self.id = served, gateway, folder, fresh("q1")

    def run(self, *arguments):
        connection = [f"--{name}={value}" for name, value in self.served.connection.items()]
        arguments = [*map(str, arguments), *connection]
        return CliRunner().invoke(command, arguments, catch_exceptions=False)

    def opening(self, text, playbook=EXAMPLE / "buyer.yaml"):
        (sheet := self.folder / "sheet.csv").write_text(text)
        own = "--party", "buyer", "--playbook", playbook, "--id", self.id
        return "open", EXAMPLE / "deal.yaml", "--sheet", sheet, *own

    def open(self, text, **files):
        return by_name(self.run(*self.opening(text, **files)).stdout)

    def results(self):
        return by_name(self.run("results", self.id).stdout)

    def caller(self, link):
        return Caller(self.gateway, link.strip().partition("#token=")[2])

    def holder(self, link):
        caller = self.caller(link)
        wait_until(lambda: caller.get("/v1/me").is_success, "the link to be known")
        return caller

    def wait_refused(self, link):
        caller = self.caller(link)
        wait_until(lambda: caller.get("/v1/me").status_code == 401, "the link to be refused")

    def negotiate(self, row, playbook):
        holder = self.holder(row["link"])
        holder.join(row["negotiation"], playbook, strategy="built_in").raise_for_status()
        return holder.result(row["negotiation"])


def by_name(text):
    return {row["name"]: row for row in csv.DictReader(text.splitlines(keepends=True))}


@pytest.fixture
def campaign(served, gateway, tmp_path):
    return Campaign(served, gateway, tmp_path)


def test_the_example_goes_from_its_sheet_to_its_results(campaign):
    acme, bolt, _ = campaign.open((EXAMPLE / "suppliers.csv").read_text()).values()
    terms = campaign.negotiate(acme, selling_from(46))["terms"]
    campaign.negotiate(bolt, selling_from(48))  # within the file's limit, but not its row's

    own = PLAYBOOK.as_data()
    own["positions"]["price"]["max"] = "50"
    playbooks = {"buyer": own, "supplier": selling_from(46)}
    assert comity.negotiate(DEAL.as_data() | {"playbooks": playbooks}).terms == terms
    results = campaign.run("results", campaign.id)
    acme, bolt, cora = by_name(results.stdout).values()
    assert {clause: acme[clause] for clause in terms} == terms
    assert float(acme["satisfaction"]) == comity.satisfaction(DEAL, own, terms)
    assert (acme["status"], acme["notes"]) == ("agreed", "Two late deliveries last year")
    assert (bolt["status"], bolt["reason"], bolt["price"]) == ("no_deal", "limits", "")
    assert (cora["status"], cora["spend"]) == ("open", "61000")
    assert "3 rows: 1 agreed, 1 with no deal (limits: 1), 1 open" in results.stderr
    price = Decimal(terms["price"])
    change = f"price: from 51.20 to {price:.2f} EUR on average ({price / Decimal('51.2') - 1:+.1%})"
    assert change in results.stderr

    campaign.run("results", campaign.id, "--out", out := campaign.folder / "results.xlsx")
    book = load_workbook(out)
    first = dict(zip(*list(book["Results"].values)[:2], strict=True))
    assert (first["price"], first["start"]) == (
        float(price),
        datetime.fromisoformat(terms["start"]),
    )
    assert change in book["Summary"]["A2"].value
    assert out.stat().st_mode & 0o777 == 0o600


def test_a_links_holder_sees_nothing_private_and_no_other_row(campaign):
    headings = "name,price.max,price.now,buyer.price.max,buyer.walk_away,hidden_heading"
    rows = campaign.open(f"{headings}\nacme,58.13,51.73,49.37,11.29,secret-note\nrival-co,,,,,\n")
    holder, id = campaign.holder(rows["acme"]["link"]), rows["acme"]["negotiation"]

    def everything():
        urls = "/v1/me", "/v1/negotiations", path(id), f"/console/negotiation?id={id}"
        return "".join(holder.get(url).raise_for_status().text for url in urls)

    seen = rows["acme"]["link"] + everything()
    assert campaign.negotiate(rows["acme"], selling_from(44))["status"] == "agreed"
    seen += everything() + json.dumps([holder.all_events(id), holder.read(id, "/certificate")])
    assert "58.13" in seen
    private = "51.73", "49.37", "11.29", "secret-note", "hidden_heading", "rival-co"
    assert [each for each in private if each in seen] == []
    other = rows["rival-co"]["negotiation"]
    assert holder.get(path(other)).status_code in (403, 404)
    assert holder.join(other, selling_from(44)).status_code in (403, 404)


def test_text_stays_text_in_the_results(campaign):
    name = "=cmd|' /c calc'!A1"
    [row] = campaign.open(f'name,notes,more\n{name},"a;@SUM(1)\x1b[2J",<r><b/></r>\n').values()
    assert row["name"] == f"'{name}"
    holder = campaign.holder(row["link"])
    holder.post(path(row["negotiation"], "/decline"), json={"reason": "=1+1"}).raise_for_status()
    holder.result(row["negotiation"])
    [row] = campaign.results().values()
    assert (row["decline_reason"], row["notes"]) == ("'=1+1", "a;'@SUM(1)\ufffd[2J")
    campaign.run("results", campaign.id, "--out", out := campaign.folder / "results.xlsx")
    cells = [cell for cell in load_workbook(out)["Results"][2] if cell.value]
    assert {name, "=1+1", "<r><b/></r>"} <= {cell.value.strip() for cell in cells}
    assert {cell.data_type for cell in cells} == {"s"}


def test_a_run_after_a_kill_opens_nothing_twice_and_prints_the_same_links(campaign, served):
    names = [f"s{number}" for number in range(400)]
    opening = campaign.opening("\n".join(["name", *names]))
    first = served.start("campaign", *opening, public_url="https://deals.example")
    wait_until(lambda: first.output.count("\n") > 1, "the first links")
    first.kill()
    before, again = by_name(first.output), by_name(campaign.run(*opening).stdout)

    assert list(again) == names
    assert all(row["link"][-71:] == again[name]["link"][-71:] for name, row in before.items())
    receipts = read_values(served.kafka, served.topic("receipts"))
    new = Counter(each["negotiation"] for each in receipts if each["state"] == "new")
    assert [new[row["negotiation"]] for row in again.values()] == [1] * len(names)
    campaign.holder(again[names[-1]]["link"]).read(again[names[-1]]["negotiation"])


def test_a_sheet_may_grow_and_move_but_an_open_rows_limits_stand(campaign):
    first = campaign.open("name,buyer.price.max,notes\nacme,50,old\nbolt,51,\ncora,,\n")
    again = campaign.open("notes,name,buyer.price.max\n,dune,\n,BOLT,51.0\nnew,acme,50\n")
    assert [again["acme"], again["bolt"]] == [first["acme"], first["bolt"]]

    with pytest.raises(BadInput, match=r"row 3, column B: buyer\.price\.max: has changed"):
        campaign.open("name,buyer.price.max\nelm,\nacme,45\n")
    other = campaign.folder / "other.yaml"
    other.write_text((EXAMPLE / "buyer.yaml").read_text().replace("max: 52", "max: 49"))
    with pytest.raises(Refused, match="another party or playbook"):
        campaign.open("name\nelm\n", playbook=other)
    with pytest.raises(BadInput, match="row 3"):
        campaign.open("name,price.max\nelm,\nfir,lots\n")
    with pytest.raises(BadInput, match="which is who invites"):
        campaign.open("name\nelm\nBuyer\n")
    results = campaign.results()
    assert (list(results), results["acme"]["notes"]) == (["acme", "bolt", "cora", "dune"], "new")


def test_a_revoked_link_stays_so_until_it_is_issued_again(campaign, table):
    old = campaign.open("name\nacme\n")["acme"]
    campaign.holder(old["link"])
    campaign.run("link", campaign.id, "acme", "--revoke")
    campaign.wait_refused(old["link"])
    assert campaign.open("name\nacme\n")["acme"]["link"] == ""

    new = campaign.run("link", campaign.id, "ACME").stdout.strip()
    campaign.holder(new).read(old["negotiation"])
    assert campaign.open("name\nacme\n")["acme"]["link"] == new != old["link"]
    assert campaign.caller(old["link"]).get("/v1/me").status_code == 401

    links = path(old["negotiation"], "/links")
    table.operator.post(links, json={"guest": "guest:acme"}).raise_for_status()
    campaign.wait_refused(new)
    assert campaign.open("name\nacme\n")["acme"]["link"] == ""


def test_a_campaign_whose_rows_are_erased_gives_no_partial_results(campaign, served):
    async def erase_first_row(bus):
        stored = await campaign_named(bus, campaign.id)
        partition = TopicPartition(bus.topics.campaigns, stored.rows_partition)
        async with bus.admin() as admin:
            await admin.delete_records({partition: RecordsToDelete(stored.rows_offset + 1)})

    campaign.open("name\nacme\nbolt\n")
    on_bus(served, erase_first_row)
    with pytest.raises(Refused, match="are erased"):
        campaign.results()


def test_results_catch_up_on_what_changed(campaign, served):
    rows = campaign.open("name,price.now\nacme,50\nbolt,50\n")
    with asyncio.Runner() as loop:
        results = loop.run(campaign_results(Bus(GatewaySettings(**served.connection)), campaign.id))
        assert list(loop.run(results.catch_up())) == []
        campaign.negotiate(rows["bolt"], selling_from(44))
        assert [row[0] for row in loop.run(results.catch_up())] == ["bolt"]
        campaign.open("name,price.now\nbolt,30\ncora,\n")
        assert [row[0] for row in loop.run(results.catch_up())] == ["bolt", "cora"]
    [price] = results.summary.changes
    assert (results.summary.statuses, price.total_now) == ({"open": 2, "agreed": 1}, 30)
    assert (price.lower, price.higher) == (0, 1)


async def test_a_campaign_belongs_to_its_opener_and_the_operator(served):
    id, settings = fresh("q1"), GatewaySettings(**served.connection)
    async with comity.Client(**served.connection) as client:
        gateway = SimpleNamespace(settings=settings, bus=Bus(settings), opener=client, replica=None)

        def campaigns_of(agent, opener=True, **fields):
            session = CallerSession(gateway, Grant("digest", agent, opener, 0, **fields))
            return CallerCampaigns(gateway, session)

        owner, rival = campaigns_of("owner"), campaigns_of("rival")
        sheet = await owner.check(b"name\nacme\n", "sheet.csv", DEAL, "buyer", PLAYBOOK)
        [row] = [row async for row in owner.open(id, sheet, inviter="A bank")]
        assert (await campaigns_of(None).find(id)).inviter == "owner"
        assert [each async for each in await owner.links(id)] == [row]
        assert await owner.link(id, "acme") == row.link

        link = campaigns_of("guest:acme", False, negotiation=row.negotiation)
        for other in rival, link, campaigns_of("owner", False):
            assert await other.list() == []
            for attempt in other.results(id), other.links(id), other.reissue_link(id, "acme"):
                with pytest.raises(Refused, match="no campaign"):
                    await attempt
        with pytest.raises(Refused, match="by somebody else"):
            await anext(rival.open(id, sheet))
        with pytest.raises(Refused, match="may not open"):
            link.open(id, sheet)
