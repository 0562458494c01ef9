"""Contract templates and agent playbooks of Dealroom."""

from comity.importers.dealroom.scenario import read_dealroom

__all__ = ["read_dealroom"]
