"""Deals and playbooks as the rules read them: ids as indexes, and values as points."""
