"""Kafka as comity uses it: settings, topics, records, sending and reading."""
