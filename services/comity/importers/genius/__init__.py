"""Scenarios of Genius, the platform of the Automated Negotiating Agents Competition."""

from comity.importers.genius.scenario import read_genius

__all__ = ["read_genius"]
