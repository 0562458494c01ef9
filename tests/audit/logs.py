"""Small logs to test with, and ways to forge them."""

import io
import json

from msgspec.json import encode

import comity
from comity.audit.api import replay
from comity.embedded import play
from comity_contracts.events import Agreement
from comity_engine.journal.writing import entry_hash

SCENARIO = {
    "title": "Boat hire",
    "parties": ["crew", "yard"],
    "clauses": [
        {"id": "fee", "min": 200, "max": 400, "step": 5, "unit": "EUR a day"},
        {
            "id": "damage",
            "options": [
                {"id": "crew-pays", "bias": {"crew": -0.4, "yard": 0.4}},
                {"id": "shared"},
                {"id": "yard-pays", "bias": {"crew": 0.4, "yard": -0.4}},
            ],
        },
        {"id": "port", "ordered": False, "options": ["Brest", "Cork", "Vigo"]},
    ],
    "playbooks": {
        "crew": {
            "positions": {
                "fee": {"prefer": 220, "max": 360, "firmness": 4, "priority": 3},
                "damage": {"prefer": "yard-pays", "firmness": 4},
                "port": "Cork",
            }
        },
        "yard": {
            "positions": {
                "fee": {"prefer": 380, "min": 240},
                "damage": {"prefer": "crew-pays", "firmness": 2, "priority": 2},
                "port": {"scores": {"Brest": 100, "Cork": 30, "Vigo": 60}},
            }
        },
    },
}


def generous(query):
    return {ask.clause: ask.suggested for ask in query.asks}


def journal(id="hire-1", strategies=None, *, salt="salt", **changes):
    return list(play(comity.load(SCENARIO | changes), strategies, id).journal(salt))


def replayed(lines, **options):
    return replay(io.BytesIO(b"\n".join(lines)), **options)


def saved(path, lines):
    path.write_bytes(b"".join(line + b"\n" for line in lines))
    return str(path)


def edited(lines, index, edit):
    entry = json.loads(lines[index])
    edit(entry)
    lines = list(lines)
    lines[index] = encode(entry)
    return lines


def rechained(lines):
    """With every number and hash worked out anew, as a careful forger would leave them."""
    forged = []
    for number, line in enumerate(lines):
        previous = entry_hash(forged[-1]) if forged else None
        forged.append(encode(json.loads(line) | {"number": number, "previous": previous}))
    return forged


def published(lines, **changes):
    """The line that `comity watch --json` prints for a journal."""
    last = json.loads(lines[-1])
    stamp = {"opening": "o", "agents": {}, "at": last["at"], "journal_hash": entry_hash(lines[-1])}
    return Agreement(**last["decision"]["outcome"] | stamp | changes).model_dump_json().encode()


def agreements(*lines):
    return io.BytesIO(b"\n".join(lines))
