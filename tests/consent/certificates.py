"""Certificates as the services make them."""

import json

import comity
from comity.consent.keys import new_key, write_key_pair
from comity_engine import sign
from tests.simulation.mediator import Mediator

SEALED = ["73177", "73,177", "918273", "918,273", "walk_away", "satisfaction", "firmness"]
DEAL = {
    "title": "Licences für 東京",
    "parties": ["buyer", "vendor"],
    "clauses": [
        {"id": "price", "label": "Price", "min": 0, "max": 90000, "step": 0.5, "unit": "EUR"}
        | {"text": "The Customer pays {price} from {start}.\nNo <b>tax</b> & no \x07 fee."},
        {"id": "start", "min": "2027-03-01", "max": "2027-09-01"},
    ],
}
_START = {"prefer": "2027-04-01"}
PLAYBOOKS = {
    "buyer": {
        "positions": {"price": {"prefer": [3000, 3750], "max": 73177}, "start": _START},
        "require": ["price <= 918273"],
    },
    "vendor": {"positions": {"price": {"prefer": [3750, 5000]}, "start": _START}},
}


def closing(keys, accepting=()):
    """The parties with keys sign, those `accepting` do so with no signature, and the rest join."""
    mediator, approving = Mediator(), [*keys, *accepting]
    mediator.open("n", comity.load_deal(DEAL).as_data(), metadata={"order": "PO-7"})
    for party in PLAYBOOKS:
        approval = party in approving
        mediator.send(mediator.join(party, "n", PLAYBOOKS, strategy="built_in", approval=approval))
    document = mediator.events("draft")[0]["document"]
    for party in approving:
        signature = sign(document, party, keys[party]) if party in keys else None
        mediator.send(mediator.command("accept", party, draft=1, signature=signature))
    return mediator.events("closing", agent=approving[0])[0]


def key_files(folder):
    """The private keys by party, and the paths of the public ones."""
    keys = {party: new_key() for party in PLAYBOOKS}
    for party, key in keys.items():
        write_key_pair(key, folder / f"{party}.key", folder / f"{party}.pub")
    return keys, {party: folder / f"{party}.pub" for party in keys}


def saved(folder, data):
    (folder / "c.json").write_text(json.dumps(data))
    return folder / "c.json"
