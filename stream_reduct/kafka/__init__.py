"""Kafka clients for everything but the Faust consumer."""
