"""Mandates: what may be joined in an owner's name, and how often."""
