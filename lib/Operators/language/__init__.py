"""Python's numbers, strings and containers, where they are not the compiler's own."""
