"""Which comments silence KEY101 at the place marked `HERE`."""

from pathlib import Path

import pytest

from keylint.source.file import source_from_text


def silenced(text):
    return source_from_text(text, Path("a.py")).silences("KEY101", text.index("HERE"))


@pytest.mark.parametrize(
    "text",
    [
        "HERE  # noqa",
        "HERE  #NOQA:KEY101\n",
        "HERE  # noqa: E501, KEY101 because the noise is shared",
        "HERE  # noqa: E501 KEY1",
        "HERE  # type: ignore  # noqa: KEY101",
        "f(HERE, '#')  # noqa",
        "HERE + \\\n  1  # noqa",
        "f(HERE, '''\n''')  # noqa",
        "HERE  # noqa: free text",
        "f(\n  HERE,\n)  # noqa: KEY101",
        "HERE + f(\n  1\n) + g(\n  2\n)  # noqa: KEY101",
        "# flake8: noqa\nHERE",
        "# flake8: noqa: KEY101\nHERE",
        "# keylint: noqa\nHERE",
        "HERE\n  # keylint: noqa: KEY102, KEY101",
    ],
)
def test_silenced(text):
    assert silenced(text)


@pytest.mark.parametrize(
    "text",
    [
        "HERE  # noqa: KEY102",
        "HERE  # noqa: E501 but not KEY101",
        "HERE  #noqa: free text",
        "HERE  # noqanswer",
        "f(HERE, '# noqa')",
        "f(HERE, 'it\\'s # noqa')",
        "f(HERE,\n  1)  # noqa",
        "f(\n  HERE,\n)  # noqa",
        "[\n  HERE,\n  f(\n    1\n  ),  # noqa: KEY101\n]",
        "f(HERE)\ng(\n)  # noqa: KEY101",
        "# flake8: noqa: E501\nHERE",
        "# noqa\nHERE",
        "'''\n# keylint: noqa\n'''\nHERE",
        "x = 1  # keylint: noqa\nHERE",
        "# keylint: noqa: KEY102\nHERE",
    ],
)
def test_not_silenced(text):
    assert not silenced(text)
