"""Small Dealroom files, written for these tests."""

import json


def studio():
    """A template with each spelling of text and bias."""
    return {
        "contractType": "STUDIO",
        "displayName": {"en": "Studio hire", "es": "Alquiler de estudio"},
        "clauses": [
            {
                "id": "cleaning",
                "order": 2,
                "title": "Cleaning",
                "isRequired": False,
                "options": [
                    {"id": "cleaning-owner", "code": "owner", "order": 1, "biasPartyB": 0.4},
                    {"id": "cleaning-shared", "code": "shared", "order": 2},
                ],
            },
            {
                "id": "deposit",
                "order": 1,
                "title": {"en": "Deposit", "es": "Fianza"},
                "options": [
                    {
                        "id": "deposit-two",
                        "code": "two",
                        "order": 10,
                        "bias": {"partyA": 0.5, "partyB": -0.5},
                        "jurisdictionConfig": {"SPAIN": {"available": False}, "WALES": {}},
                    },
                    {
                        "id": "deposit-none",
                        "code": "no",
                        "order": 1,
                        "label": {"en": "None", "es": "Ninguna"},
                        "legalText": {"en": "No deposit.\n\nNone at all.", "es": "Sin depósito."},
                        "biasPartyA": -0.3,
                        "biasPartyB": 0.3,
                    },
                    {"id": "deposit-one", "code": "1.10", "order": 2},
                ],
            },
            {"id": "keys", "order": 3, "options": [{"id": "keys-desk", "code": "desk"}]},
        ],
    }


def entry(clause, option, **fields):
    return {"clauseId": clause, "preferredOptionId": option, **fields}


def write(path, data):
    path.write_text(json.dumps(data, indent=1))
    return path
