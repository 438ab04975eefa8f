"""MQTT: how jobs and ratings come in, and results and verdicts go out."""
