"""Generate small programs that handle keys, mostly with care and now and then without.

The generator only guesses which keys are fresh, to keep faults rare. Whether a program has one is found by running it.
"""

import random
import re
from dataclasses import dataclass, field

SPELLINGS = {
    "import jax": "jax.random.",
    "import jax.random as jr": "jr.",
    "from jax import random": "random.",
    "from jax.random import fold_in, normal, split, uniform": "",
    "from jax.random import fold_in as _fold_in, normal as _normal, split as _split, uniform as _uniform": "_",
}


def render(template, header="import jax", stem="key"):
    """Spell `@split` as `header` requires and `$3` as `key3`. The header is always the whole first line."""
    return f"{header}\n" + re.sub(r"\$(?=\d)", stem, template).replace("@", SPELLINGS[header])


def generate(seed, writer=None):
    """A template of `callee($0, a, b)`, which returns a number and a key, and `program($0, a, b, steps)`."""
    dice, writer = random.Random(seed), writer or Writer
    callee = writer(dice, is_callee=True).function("callee($0, a, b)", dice.randint(1, 2))
    program = writer(dice, is_callee=False).function("program($0, a, b, steps)", dice.randint(3, 7))
    return "\n".join(["", *callee, "", "", *program, ""])


@dataclass
class Scope:
    """Expressions that give a key at this point, and those among them that nothing has used yet."""

    keys: list[str] = field(default_factory=lambda: ["$0"])
    fresh: list[str] = field(default_factory=lambda: ["$0"])

    def copy(self):
        return Scope(list(self.keys), list(self.fresh))

    def bind(self, *keys):
        self.keys += [key for key in keys if key not in self.keys]
        self.fresh += [key for key in keys if key not in self.fresh]


def indented(lines):
    return [f"    {line}" for line in lines]


class Writer:
    """Writes one function. Each kind of statement is a method that returns its lines."""

    carelessness = 0.04
    least_data = 0

    def __init__(self, dice, is_callee):
        self.dice = dice
        self.is_callee = is_callee
        self.may_loop = not is_callee
        self.variables = 0

    def function(self, signature, length):
        scope = Scope()
        body = ["total = 0.0", *self.block(scope, length, 0)]
        # Keys that are derived and never used could not collide.
        for _ in range(len(scope.fresh) - self.is_callee):
            body += self.draw(scope)
        return [f"def {signature}:", *indented([*body, self.leave(scope)])]

    def block(self, scope, length, depth):
        lines = []
        for _ in range(length):
            # Spending the last fresh key would force every longer program into reuse.
            if len(scope.fresh) < 2:
                lines += self.advance(scope)
            kinds = [self.split, self.split_to_array, self.fold, self.alias, *[self.draw] * 3]
            if len(scope.fresh) > 2:
                kinds += [self.swap, self.pack_tuple, self.pack_dict] * 2
            if not self.is_callee:
                kinds.append(self.call)
            if depth < 2:
                kinds += [lambda scope: self.branch(scope, depth + 1)] * 2
            if self.may_loop:
                kinds.append(lambda scope: self.loop(scope, depth + 1))
            lines += self.dice.choice(kinds)(scope)
        return lines

    def variable(self):
        self.variables += 1
        return f"${self.variables}"

    def take(self, scope, oldest=False):
        """A key to use up. The oldest fresh one is kept for `advance`, so that it outlives branches."""
        if not scope.fresh or self.dice.random() < self.carelessness:
            key = self.dice.choice(scope.keys)
        else:
            key = scope.fresh[0] if oldest or len(scope.fresh) == 1 else self.dice.choice(scope.fresh[1:])
        if key in scope.fresh:
            scope.fresh.remove(key)
        return key

    def successor(self, key):
        """The name that takes over from `key`: its own, unless it is an element of a container."""
        return self.variable() if "[" in key else key

    def leave(self, scope):
        return f"return total, {self.take(scope)}" if self.is_callee else "return total"

    def draw(self, scope):
        return [f"total += @{self.dice.choice(['normal', 'uniform'])}({self.take(scope)})"]

    def advance(self, scope):
        key = self.take(scope, oldest=True)
        successor, subkey = self.successor(key), self.variable()
        scope.fresh.insert(0, successor)
        scope.bind(successor, subkey)
        return [f"{successor}, {subkey} = @split({key})"]

    def split(self, scope):
        key, subkeys = self.take(scope), [self.variable() for _ in range(self.dice.randint(2, 3))]
        scope.bind(*subkeys)
        return [f"{', '.join(subkeys)} = @split({key}, {len(subkeys)})"]

    def split_to_array(self, scope):
        key, array, count = self.take(scope), self.variable(), self.dice.randint(2, 3)
        scope.bind(*(f"{array}[{index}]" for index in range(count)))
        return [f"{array} = @split({key}, {count})"]

    def fold(self, scope):
        # Folding does not use a key up, so any key will do. Small data can land on a subkey.
        key, child = self.dice.choice(scope.keys), self.variable()
        scope.bind(child)
        return [f"{child} = @fold_in({key}, {self.least_data + self.dice.randint(0, 2)})"]

    def alias(self, scope):
        key, alias = self.take(scope), self.variable()
        scope.bind(alias)
        return [f"{alias} = {key}"]

    def swap(self, scope):
        first, second = self.take(scope), self.take(scope)
        targets = self.successor(second), self.successor(first)
        scope.bind(*targets)
        return [f"{', '.join(targets)} = {first}, {second}"]

    def pack_tuple(self, scope):
        first, second, pair = self.take(scope), self.take(scope), self.variable()
        scope.bind(f"{pair}[0]", f"{pair}[1]")
        return [f"{pair} = ({first}, {second})"]

    def pack_dict(self, scope):
        first, second, table = self.take(scope), self.take(scope), self.variable()
        scope.bind(f'{table}["x"]', f'{table}["y"]')
        return [f'{table} = {{"x": {first}, "y": {second}}}']

    def call(self, scope):
        key = self.take(scope)
        successor = self.successor(key)
        scope.bind(successor)
        flags = ", ".join(self.dice.choices(["a", "b", "True", "False"], k=2))
        return [f"part, {successor} = callee({key}, {flags})", "total += part"]

    def branch(self, scope, depth):
        flag = self.dice.choice("ab")
        shape = self.dice.choice(["if", "else", "if not", "return"])
        arms = [scope.copy(), scope.copy()]
        lines = [f"if {flag}:", *indented(self.arm(arms[0], depth))]
        if shape == "return":
            return [*lines, *indented([self.leave(arms[0])])]
        if shape != "if":
            lines += ["else:" if shape == "else" else f"if not {flag}:", *indented(self.arm(arms[1], depth))]
        scope.fresh = [key for key in scope.fresh if all(key in arm.fresh for arm in arms)]
        return lines

    def arm(self, scope, depth):
        """A block that ends in a draw, and so gives its path something to collide with."""
        lines = self.block(scope, self.dice.randint(0, 2), depth)
        if len(scope.fresh) < 2:
            lines += self.advance(scope)
        return lines + self.draw(scope)

    def loop(self, scope, depth):
        self.may_loop = False
        key, subkey = self.take(scope), self.variable()
        before = []
        if "[" in key:
            element, key = key, self.variable()
            before = [f"{key} = {element}"]
        body = Scope([*scope.keys, subkey], [subkey])
        counter = f"i + {self.least_data}" if self.least_data else "i"
        opening = self.dice.choice([f"{subkey} = @fold_in({key}, {counter})", f"{key}, {subkey} = @split({key})"])
        scope.bind(key)
        return [*before, "for i in range(steps):", *indented([opening, *self.arm(body, depth)])]


class HarmlessWriter(Writer):
    """Much of its reuse repeats no numbers: some samplers split their key, and some values are dropped."""

    carelessness = 0.08
    least_data = 10  # A smaller fold could land on a subkey that a sampler makes, which breaks no rule.

    def draw(self, scope):
        samplers = ["normal({})", "uniform({})", "randint({}, (), 0, 9)", "permutation({}, 1)[0]"]
        call = "@" + self.dice.choice(samplers).format(self.take(scope))
        return [f"unused = {call}" if self.dice.random() < 0.3 else f"total += {call}"]
