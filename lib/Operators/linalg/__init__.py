"""Matmuls, factorisations and solvers."""
