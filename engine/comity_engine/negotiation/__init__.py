"""The state machine: the commands that it takes, its phases, and how it ends."""
