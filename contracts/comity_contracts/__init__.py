"""What is said: deals, playbooks, commands, events and journal entries."""
