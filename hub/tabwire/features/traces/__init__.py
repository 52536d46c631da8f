"""OpenTelemetry traces of turns, in the GenAI conventions."""
