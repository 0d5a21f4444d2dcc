"""The Faust app, and the Kafka side of the transport."""
