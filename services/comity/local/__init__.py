"""comity on one machine, for trying and testing: a broker, all services, a whole scenario."""
