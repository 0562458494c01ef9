"""The HTTP API. A request goes through `guard`, `access` and `routes` to the caller's session."""
