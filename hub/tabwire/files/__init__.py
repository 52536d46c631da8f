"""Parsers for uploaded files. They are slow, blocking functions: run them in a worker process (see jobs.py).

A file that cannot be read raises Invalid or TooLarge. Whatever a parser skips or assumes is listed in its `notes`.
"""
