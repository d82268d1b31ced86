"""A table of numbers with a fixed number of rows."""

import numpy as np

from keylint_audit.record.prints import Array


class Log:
    """Rows are appended in bulk. The system gives memory only to the rows that are written."""

    def __init__(self, capacity: int, **columns: type) -> None:
        self.capacity = capacity
        self.size = 0
        self._columns: dict[str, Array] = {name: np.empty(capacity, dtype) for name, dtype in columns.items()}

    def __getitem__(self, name: str) -> Array:
        return self._columns[name][: self.size]

    def has_room(self, rows: int) -> bool:
        return self.size + rows <= self.capacity

    def append(self, rows: int, **values: Array | int) -> None:
        for name, value in values.items():
            self._columns[name][self.size : self.size + rows] = value
        self.size += rows

    def keep(self, rows: Array | slice) -> None:
        kept = {name: self[name][rows] for name in self._columns}
        self.size = 0
        self.append(len(next(iter(kept.values()))), **kept)
