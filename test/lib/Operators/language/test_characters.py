from expressions import check_expressions, check_folded

CLASSES = "digit decimal numeric alpha alnum space printable identifier lower upper title".split()
CASES = ["lower", "upper", "swapcase", "capitalize", "title"]


def test_classes_and_cases():
    expressions = [f"s.is{name}()" for name in CLASSES] + [f"s.{name}()" for name in CASES]
    texts = ["", "12", "a1", "1a", "a_b", "Ab Cd", "aB c'd", "AB 1", " \t\r", "École", "É"]
    texts += [chr(code) for code in range(128)]
    check_expressions("s: str", [*expressions, "ord(s)"], zip(texts))


def test_codes():
    codes = [65, -1, 0, 200, 321, 0x10FFFE, 0x10FFFF]
    check_expressions("i: int", ["ord(chr(i))"], zip(codes))


def test_constants_fold():
    check_folded(["'ReLU'.lower()", "'12'.isdigit()", "chr(ord('a') + 1)"])
