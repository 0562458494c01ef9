"""Logs: writing them, verifying them, and deciding them again under other settings."""
