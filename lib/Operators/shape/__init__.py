"""Views, and operators that move elements by their position."""
