"""The models that are timed."""
