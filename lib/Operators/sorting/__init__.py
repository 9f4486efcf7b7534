"""Sorting, selecting and searching."""
