"""A flow-insensitive def-use graph of a piece of code, read from its tokens at a fraction of the cost of parsing."""

import re
from collections import defaultdict
from itertools import pairwise
from keyword import kwlist
from typing import TypeAlias

from keylint.semantic.index import index_of
from keylint.syntax import ir
from keylint.syntax.module import WORD, Module

RESULT, CLOSURE = "return", "lambda"
"""Stand for what the code returns or yields, and for any function that it defines. No variable has these names."""
INSTANCE = "__instance__"
"""Stands for a function that makes a value of the type that it is given."""
UNPACKED, RECEIVER = -1, -2

_DECLARED = re.compile(r"[\s*]*(?!(?:try|else)\b)(\w+)\s*(?::([^=]*))?(?:=(.*))?\Z", re.DOTALL)
_TOKEN = re.compile(
    r'(?=[^ "])'  # Most of masked text is blank, and passing over that at once halves the time.
    rf"(?:(?:def|class) +\w+|(?:{'|'.join(kwlist)})\b|\d[\w.]*|\.?[^\W\d]\w*(?:\.\w+)*(?: *\()?"
    r"|[=!<>]=|:=|[])]\(|[][(){},=*;\n])"
)
_KEYWORDS = frozenset({*kwlist, "==", "!=", "<=", ">="})
_INNER = re.compile(r"def +\w+(\(.*?\)[^:()]*):|lambda\b([^:]*)", re.DOTALL)
_ADDING = frozenset({"append", "extend", "insert", "update", "add", "setdefault"})


class Call:
    __slots__ = ("arguments", "callee", "holder", "inputs", "name", "receiver")

    def __init__(self, callee: str, receiver: "list[Source]") -> None:
        self.callee = callee
        """A dotted path. It is "" or starts with its dot where the callee is taken from `receiver`."""
        self.holder, _, self.name = callee.rpartition(".")
        self.receiver = receiver
        self.arguments: list[tuple[str | None, list[Source]]] = [(None, [])]
        """Each with its keyword, which is "*" for one that is unpacked."""
        self.inputs: list[Source] = []

    def given(self, position: int | None, *keywords: str) -> "list[Source]":
        """What the call may give to a parameter."""
        return [
            source
            for index, (keyword, sources) in enumerate(self.arguments)
            if keyword == "*" or (keyword in keywords if keyword else index == position)
            for source in sources
        ]


Source: TypeAlias = str | Call
"""A dotted path that is read, a number, or the result of a call."""


def variable(path: str) -> str:
    """The variable that a path starts from. Each attribute of `self` counts as one."""
    return ".".join(path.split(".", 2)[:2]) if path.startswith("self.") else path.partition(".")[0]


def _as_assignment(code: str) -> str:
    """An annotation is read as an assignment, since it too says what a variable may be."""
    if declared := _DECLARED.match(code):
        name, annotation, default = declared.groups("")
        return f"{name} = {INSTANCE}({'' if 'Callable' in annotation else annotation}), {default}"
    return code


def _begin(last: str, token: str, sources: list[Source]) -> Call:
    """The call that the token opens. It takes the place of a call that it is chained to."""
    callee = token[:-1].strip(")] ")
    is_chained = (token == ")(" or (token[0] == "." and last == ")")) and sources and isinstance(sources[-1], Call)
    call = Call(callee, [sources.pop()] if is_chained else [] if callee[:1].isidentifier() else list(sources))
    sources.append(call)
    return call


class Sketch:
    def __init__(self, module: Module, unit: ir.Unit) -> None:
        self.parameters: dict[str, int] = {}
        """Each one's position among the arguments of a call, or else UNPACKED or RECEIVER."""
        code = self._function(module, unit) if unit.kind == "def" else _as_assignment(module.code(unit))
        self.calls: list[Call] = []
        self.inputs: dict[str, list[Source]] = defaultdict(list)
        """All that the statements which assign to each variable read."""
        self.outputs: dict[Source, list[Source]] = defaultdict(list)
        """The variables and the calls that each source goes into. Every path that is read is here."""
        self.inner_parameters = {word for each in _INNER.findall(code) for word in WORD.findall("".join(each))}
        self._read(_TOKEN.findall(code.replace("\\\n", " ").replace("self(", "self.__call__(") + "\n"))

    def _function(self, module: Module, function: ir.Unit) -> str:
        """Its body, after an assignment to each parameter that has an annotation or a default."""
        index = index_of(module)
        parameters, body = index.signature(function)
        is_method = index.class_at(function.start) is not None and "staticmethod" not in index.decorators(function)
        texts = {name: index.unquoted(each).strip() for name, each in parameters.items()}
        for position, (name, text) in enumerate(texts.items(), -is_method):
            place = UNPACKED if text[0] == "*" else RECEIVER if position < 0 else position
            self.parameters["self" if place == RECEIVER else name] = place
        described = (_as_assignment(text) for name, text in texts.items() if text != name)
        return "\n".join(
            [*described, index.with_self(function, body) if is_method else module.masked[body : function.end]]
        )

    def _read(self, tokens: list[str]) -> None:
        targets: list[Source] = []
        sources: list[Source] = []
        brackets: list[tuple[Call | None, list[Source]]] = []
        call: Call | None = None
        binder = ""
        for last, token in pairwise(["", *tokens]):
            if token[0] in ")]}" and brackets:
                self._close(call)
                call, sources = brackets.pop()
            if token[-1] in "([{":
                brackets.append((call, sources))
                if call := _begin(last, token, sources) if len(token) > 1 else None:
                    sources = call.arguments[0][1]
            elif token == ",":
                if call and not binder:
                    call.arguments.append((None, sources := []))
            elif token in "\n;":
                if not brackets:
                    self._assign(targets, sources)
                    targets, sources, binder = [], [], ""
            elif token == "=" and not brackets:
                targets, sources = targets + sources, []
            elif token in "=*":
                if call and len(sources) == (token == "="):
                    call.arguments[-1] = str(sources.pop()) if sources else "*", sources
            elif token == ":=":
                targets += sources[-1:]
            elif token in _KEYWORDS:
                binder = token if token in ("for", "as") else ""
                targets += [RESULT] if token in ("return", "yield") else []
                sources += [CLOSURE] if token == CLOSURE else []
            elif " " in token:
                targets.append(token.split()[1])
                sources.append(CLOSURE)
            elif token not in ")]}":
                (targets if binder else sources).append(token)
                binder = binder if binder == "for" else ""

    def _close(self, call: Call | None) -> None:
        if call:
            self.calls.append(call)
            call.inputs = [source for _, sources in call.arguments for source in sources]
            for source in call.inputs + call.receiver:
                self.outputs[source].append(call)
            if call.name in _ADDING:
                self._assign([call.holder, *call.receiver], call.inputs)

    def _assign(self, targets: list[Source], sources: list[Source]) -> None:
        names = [variable(target) for target in targets if isinstance(target, str) and target]
        for name in names:
            self.inputs[name] += sources
        for source in sources:
            self.outputs[source] += names
