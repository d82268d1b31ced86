"""Rules for keylint's own source that no single version of Python can enforce by running it."""

import ast
import re

# Python 3.11 before 3.11.5 matches these wrongly, and Debian 12 has 3.11.2.
POSSESSIVE = re.compile(r"(?<!\\)[])][*+?]\+|\\[a-zA-Z][*+?]\+|\(\?>")


def test_no_regular_expression_is_possessive_or_atomic(checkout):
    paths = [path for folder in ("keylint", "rules", "runtime") for path in (checkout / folder).rglob("*.py")]
    texts = {path: text for path in paths if "import re\n" in (text := path.read_text("utf-8"))}
    assert texts
    assert not [
        f"{path}:{node.lineno}"
        for path, text in texts.items()
        for node in ast.walk(ast.parse(text))
        if isinstance(node, ast.Constant) and isinstance(node.value, str) and POSSESSIVE.search(node.value)
    ]
