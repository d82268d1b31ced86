"""Read the tab-separated tables beside this file."""

import csv
from pathlib import Path

FOLDER = Path(__file__).parent


def read_table(name):
    with (FOLDER / name).open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file, dialect="excel-tab", quoting=csv.QUOTE_NONE))
