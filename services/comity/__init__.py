"""An event-driven negotiation engine on Apache Kafka."""
