"""Regression tests: reading cases, playing them to a bot, and judging the calls that it makes."""
