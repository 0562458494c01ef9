"""The Agent2Agent protocol, with one task for each seat."""
