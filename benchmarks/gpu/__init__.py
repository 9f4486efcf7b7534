"""Checks and times compiled models on a GPU machine that has no Quench."""
