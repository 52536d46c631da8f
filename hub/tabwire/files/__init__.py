"""Readers for the files that people upload. All are plain functions that take time: run them as a job of jobs.py.

A file that cannot be read raises Invalid or TooLarge. Whatever a reader leaves out or assumes is in its `notes`.
"""
