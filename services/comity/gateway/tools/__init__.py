"""What a model or a remote agent can do in a seat. MCP and A2A both serve these tools."""
