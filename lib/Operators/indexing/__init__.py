"""Operators that read or write the elements which indices or masks name."""
