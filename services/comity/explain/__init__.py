"""Putting a negotiation into words."""
