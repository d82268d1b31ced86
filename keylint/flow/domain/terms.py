"""Give equal terms one identity, and hand out the bits of taints."""

from collections.abc import Hashable

from keylint.flow.domain.values import Constant, External, Value, new_identity
from keylint.knowledge.lookup import canonical, library_entry

PROCESS_BIT = 1
"""The taint of whatever differs between the processes of one job."""

GRADIENT_BIT = 2
"""The taint of whatever comes of a gradient, as trained parameters do."""
LOCAL_BIT = 4
"""The value comes of one process's own devices, so a sharding that has it spans no other process."""


class Terms:
    def __init__(self) -> None:
        self.values: dict[Hashable, Value] = {}
        """Values that must be one object each time that they are asked for, so that evidence about them adds up."""
        self._identities: dict[Hashable, int] = {}
        self._bit = LOCAL_BIT

    def identity(self, *description: Hashable) -> int:
        identity = self._identities.get(description)
        if identity is None:
            identity = self._identities[description] = new_identity()
        return identity

    def was_made(self, *description: Hashable) -> bool:
        return description in self._identities

    def new_bit(self) -> int:
        self._bit <<= 1
        return self._bit

    def constant(self, value: object, name: str = "") -> Value:
        key = (type(value), value, name)
        constant = self.values.get(key)
        if constant is None:
            constant = self.values[key] = Constant(self.identity("constant", value), value, name)
        return constant

    def external(self, name: str) -> Value:
        value = self.values.get(name)
        if value is None:
            usual = canonical(name)
            value = self.values[name] = External(self.identity("external", usual), usual, library_entry(usual))
        return value
