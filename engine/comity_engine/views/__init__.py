"""What is worked out from a negotiation for its readers."""
