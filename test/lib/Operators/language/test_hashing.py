from expressions import check_expressions


def test_hashes_are_those_of_libtorch():
    expressions = ["hash(s)", "hash(i)", "hash(x)", "hash(i > 0)", "hash((s, i, x, None))"]
    calls = [
        ("", 0, -0.0),
        ("é", -1, 1.5),
        ("12345678", 2**62, -1e300),
        ("a longer text, too", 3, 0.1),
    ]
    check_expressions("s: str, i: int, x: float", expressions, calls)
