"""What is decided. Pure and exact: no I/O, clock, randomness or floats."""
