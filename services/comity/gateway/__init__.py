"""The HTTP gateway. A request goes through `guard`, `routes` and `desk`; `replica` reads Kafka."""
