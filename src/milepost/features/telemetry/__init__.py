"""Sends each stretch of a run to an OpenTelemetry collector."""
