"""What a gateway knows and what its callers can do, with no web framework in sight."""
