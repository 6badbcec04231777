"""Memories on disk: a folder with one SQLite file for each map."""
