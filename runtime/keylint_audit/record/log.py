"""A table of numbers with a fixed number of rows."""

import numpy as np

from keylint_audit.record.prints import Array


class Log:
    """Rows are appended in bulk. The system gives memory only to the rows that are written, which takes it time.

    So a column that has held one number in every row is kept as that number.
    """

    def __init__(self, capacity: int, **columns: type) -> None:
        self.capacity = capacity
        self.size = 0
        self._columns: dict[str, Array] = {name: np.empty(capacity, dtype) for name, dtype in columns.items()}
        self._constants: dict[str, int] = {}

    def __getitem__(self, name: str) -> Array:
        """To read only."""
        column = self._columns[name][: self.size]
        if name in self._constants:
            return np.broadcast_to(column.dtype.type(self._constants[name]), self.size)
        return column

    def has_room(self, rows: int) -> bool:
        return self.size + rows <= self.capacity

    def append(self, rows: int, **values: Array | int) -> None:
        for name, value in values.items():
            if isinstance(value, int) and (not self.size or self._constants.get(name) == value):
                self._constants[name] = value
            else:
                self.write(name, slice(self.size, self.size + rows), value)
        self.size += rows

    def write(self, name: str, rows: Array | slice, value: Array | int) -> None:
        if name in self._constants:
            self._columns[name][: self.size] = self._constants.pop(name)
        self._columns[name][rows] = value

    def keep(self, rows: Array) -> None:
        kept = {name: self[name][rows] for name in self._columns if name not in self._constants}
        self.size = 0
        self.append(len(rows), **kept)
