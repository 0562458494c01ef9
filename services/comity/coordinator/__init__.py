"""The coordinator: it opens negotiations, runs their rounds, and hands them to the resolver."""
