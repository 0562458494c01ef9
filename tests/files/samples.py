"""A small scenario as text, to be spoiled in one way or another."""

import pytest

import comity

SCENARIO = """\
parties: [buyer, vendor]
clauses:
  - id: price
    min: 80
    max: 120
    step: 0.5
  - id: law
    options:
      - {id: Zürich, bias: {buyer: 0.3}}
      - Spain
playbooks:
  buyer:
    positions:
      price: {prefer: 84.5, firmness: 4}
      law: Zürich
  vendor:
    positions:
      price: {prefer: 116, min: 90}
      law: Spain
"""


def changed(*replacements, text=SCENARIO):
    for old, new in zip(replacements[::2], replacements[1::2], strict=True):
        assert old in text
        text = text.replace(old, new)
    return text


def saved(folder, content, name="s.yaml"):
    path = folder / name
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return path


def errors(source, load=comity.load):
    """The lines of the refusal, with the file's folder left out."""
    with pytest.raises(comity.BadInput) as refusal:
        load(source)
    folder = f"{source.parent}/" if hasattr(source, "parent") else "\0"
    return str(refusal.value).replace(folder, "").splitlines()
