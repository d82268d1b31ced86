"""Write down the questions that a check asked, and find out after an edit whether they still get the same answers.

This is early cut-off, as in a build system: a changed file costs a result only if the check would see a difference.
"""

import base64
import hashlib
import json
import weakref
import zlib
from collections import defaultdict
from typing import Any

from keylint.knowledge.custom import CustomFunctions
from keylint.source.records import QUESTIONS, Asked, Record
from keylint.syntax import ir
from keylint.syntax.module import Module
from keylint.syntax.project import Project
from keylint.syntax.stack import on_large_stack

_UNITS = "units"
"""Stands beside the questions, for the text of those units of a module that were read."""


class Answers:
    """In writing, a module is its path and a unit its address, so rows may move."""

    def __init__(self, project: Project, custom: CustomFunctions) -> None:
        self._project, self._custom = project, custom

    def written(self, record: Record, consulted: frozenset[str]) -> tuple[set[str], str]:
        """The paths that the check rests on whole, and its other dependencies as text. Raises LookupError."""
        records = record.reached(through_answers=False)
        whole = set[str]().union(*(each.paths for each in records))
        # A weak dictionary is a memo, and does not say what its results rest on.
        whole |= {path for path in consulted if weakref.getweakrefcount(self._project.modules.get(path))}
        if weakref.getweakrefcount(self._project):
            raise LookupError("the project is the key of a memo")
        read: dict[str, set[str]] = defaultdict(set)
        for path, start, end in (stretch for each in records for stretch in each.stretches if stretch[0] not in whole):
            read[path].update(self._module(path).addresses.within(start, end))
        questions: list[Any] = [[_UNITS, path, sorted(addresses), {}] for path, addresses in read.items()]
        answers = [self._ask(*each) for each in questions]
        for asked, answer in {asked: answer for each in records for asked, answer in each.answers.items()}.items():
            if getattr(asked[1], "path", None) not in whole:
                questions.append(self._question(asked))
                answers.append(self._plain(answer, self._home(asked)))
        return whole, base64.b64encode(zlib.compress(json.dumps([_digest(answers), questions]).encode(), 1)).decode()

    def still_hold(self, written: str) -> bool:
        digest, questions = json.loads(zlib.decompress(base64.b64decode(written)))
        try:
            return bool(digest == _digest(on_large_stack(lambda: [self._ask(*each) for each in questions])))
        except Exception:  # Mostly a module or unit that is gone. The check that follows reports any real fault.
            return False

    def _question(self, asked: Asked) -> list[Any]:
        name, subject, arguments, keywords = asked
        path = getattr(subject, "path", "")
        if subject is not self._subject(name, path):
            raise LookupError("another text of a file was asked about")
        return [name, path, self._plain(arguments, self._home(asked)), dict(keywords)]

    def _ask(self, name: str, path: str, arguments: Any, keywords: dict[str, Any]) -> Any:
        home = self._module(path) if path else None
        if home and name == _UNITS:
            return home.addresses.digest(arguments)
        given = []
        for each in arguments:
            given.append(self._rebuilt(each, home))
            home = given[-1] if isinstance(given[-1], Module) else home
        subject = self._subject(name, path)
        return self._plain(QUESTIONS[name](subject, *given, **keywords), home)

    def _subject(self, name: str, path: str) -> object:
        from keylint.semantic.index import index_of
        from keylint.semantic.summaries import summaries_of

        if path:
            return self._module(path) if name.startswith("Module.") else index_of(self._module(path))
        return self._project if name.startswith("Project.") else summaries_of(self._project, self._custom)

    def _home(self, asked: Asked) -> Module | None:
        """The module in which the units and nodes of a question and its answer lie."""
        path = getattr(asked[1], "path", "")
        return self._module(path) if path else next((each for each in asked[2] if isinstance(each, Module)), None)

    def _module(self, path: str) -> Module:
        if module := self._project.module_in(path):
            return module
        raise LookupError(path)

    def _plain(self, value: Any, home: Module | None) -> Any:
        if value is None or isinstance(value, str | int):
            return value
        if isinstance(value, Module) and value is self._project.modules.get(value.path):
            return {"module": value.path}
        if isinstance(value, ir.Unit | ir.Node) and home:
            return {"piece": home.addresses.of(value)}
        if isinstance(value, list | tuple | dict):
            return [self._plain(each, home) for each in (value.items() if isinstance(value, dict) else value)]
        if isinstance(value, frozenset | set):
            return {"set": sorted(value)}
        raise LookupError(f"{type(value)} cannot be written down")

    def _rebuilt(self, value: Any, home: Module | None) -> Any:
        match value:
            case {"module": path}:
                return self._module(path)
            case {"piece": address} if home:
                return home.addresses.piece(*address)
            case {"set": items}:
                return frozenset(items)
        return tuple(self._rebuilt(each, home) for each in value) if isinstance(value, list) else value


def _digest(answers: list[Any]) -> str:
    return hashlib.sha256(json.dumps(answers).encode()).hexdigest()[:32]
