"""The Model Context Protocol: seats on a gateway, and scenarios on one machine."""
