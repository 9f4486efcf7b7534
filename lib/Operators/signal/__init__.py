"""Fourier transforms, windows and filters."""
