"""Agreements and waits, delivered to the operator's endpoints as Standard Webhooks."""
