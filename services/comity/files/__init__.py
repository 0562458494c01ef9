"""Reading deals, playbooks and scenarios from files and mappings."""
