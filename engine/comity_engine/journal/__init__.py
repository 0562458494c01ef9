"""The record of a negotiation: how an entry is written, read and checked."""
