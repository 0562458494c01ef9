"""The gateway: negotiations for those who do not speak Kafka."""
