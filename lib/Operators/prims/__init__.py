"""The `prims::` operators, in which the decompositions of an exported program may end."""
