"""Write down the questions that a check asked, and find out after an edit whether they still get the same answers.

This is early cut-off, as in a build system: a changed file costs a result only if the check would see a difference.
"""

import base64
import hashlib
import json
import zlib
from collections import defaultdict
from collections.abc import Iterator
from functools import cached_property
from typing import Any

from keylint.knowledge.custom import CustomFunctions
from keylint.run.store import Basis
from keylint.semantic.index import index_of
from keylint.source.records import QUESTIONS, Record
from keylint.source.workspace import Stamp, Workspace
from keylint.syntax import ir
from keylint.syntax.module import Module
from keylint.syntax.project import Project
from keylint.syntax.stack import on_large_stack

_SEARCH = Project.importers.__qualname__
_UNITS = "units"
"""Stands beside the questions, for the text of those units of a module that were read."""


class Answers:
    """For one result. In writing, a module is its path and a unit its address, so rows may move."""

    def __init__(self, project: Project, custom: CustomFunctions) -> None:
        self._project, self._custom = project, custom
        self._modules: dict[str, Module] = {}

    def basis(self, record: Record) -> Basis:
        consulted, stamps = record.closure(), self._project.workspace.stamps
        records = record.reached(through_answers=False)
        whole = set[str]().union(*(each.paths for each in records))
        try:
            asked = list(self._asked(records, whole))
        except LookupError:
            return Basis(stamps(consulted))
        # Any edit at all has the searches made again, which need not drag the other questions along.
        searches = [each for each in asked if each[0][0] == _SEARCH]
        others = [each for each in asked if each[0][0] != _SEARCH]
        with Workspace.recording(near := Record()):
            for path in self._modules if searches else ():
                self._project.module_in(path)
        groups = [(near.closure(), others), (consulted, searches)] if searches else [(consulted, others)]
        return Basis(stamps(whole), [(stamps(paths - whole), _packed(group)) for paths, group in groups if group])

    def ask_again(self, packed: str) -> list[Stamp] | None:
        """What the answers rest on now, or None if one of them has changed."""
        digest, questions = json.loads(zlib.decompress(base64.b64decode(packed)))
        try:
            with Workspace.recording(record := Record(is_answering=True)):
                answers = on_large_stack(lambda: [self._ask(*each) for each in questions])
        except Exception:  # Mostly a module or unit that is gone. The check that follows reports any real fault.
            return None
        return self._project.workspace.stamps(record.closure()) if digest == _digest(answers) else None

    def _asked(self, records: set[Record], whole: set[str]) -> Iterator[tuple[list[Any], Any]]:
        """Each question with its answer, as JSON. Raises LookupError."""
        read: dict[str, set[str]] = defaultdict(set)
        for path, start, end in (stretch for each in records for stretch in each.stretches if stretch[0] not in whole):
            read[path].update(self._module(path).addresses.within(start, end))
        for path, addresses in read.items():
            yield [_UNITS, path, list(addresses), {}], self._module(path).addresses.digest(addresses)
        answers = {asked: answer for each in records for asked, answer in each.answers.items()}
        for (name, subject, arguments, keywords), answer in answers.items():
            if (path := getattr(subject, "path", "")) not in whole:
                if subject is not self._subject(name, path):
                    raise LookupError("another text of a file was asked about")
                home = self._module(path or arguments[0].path)
                yield [name, path, self._plain(arguments, home), dict(keywords)], self._plain(answer, home)

    def _ask(self, name: str, path: str, arguments: Any, keywords: dict[str, Any]) -> Any:
        home = self._module(path or arguments[0]["module"])
        if name == _UNITS:
            return home.addresses.digest(arguments)
        subject = self._subject(name, path)
        answer = QUESTIONS[name](subject, *self._rebuilt(arguments, home), **keywords)
        return self._plain(answer, home)

    def _subject(self, name: str, path: str) -> object:
        if path:
            return self._module(path) if name.startswith("Module.") else index_of(self._module(path))
        return self._project if name.startswith("Project.") else self._summaries

    @cached_property
    def _summaries(self) -> object:
        from keylint.semantic.summaries import summaries_of

        return summaries_of(self._project, self._custom)

    def _module(self, path: str) -> Module:
        if path not in self._modules:
            module = self._project.module_in(path)
            # A notebook is checked without its broken cells, and would be asked about again with them.
            if not module or module.source.text != self._project.workspace.source(path).text:
                raise LookupError(path)
            self._modules[path] = module
        return self._modules[path]

    def _plain(self, value: Any, home: Module) -> Any:
        if value is None or isinstance(value, str | int):
            return value
        if isinstance(value, Module) and value is self._project.modules.get(value.path):
            return {"module": value.path}
        if isinstance(value, ir.Unit | ir.Node):
            return {"piece": home.addresses.of(value)}
        if isinstance(value, list | tuple | dict):
            return [self._plain(each, home) for each in (value.items() if isinstance(value, dict) else value)]
        if isinstance(value, frozenset | set):
            return {"set": sorted(value)}
        raise LookupError(f"{type(value)} cannot be written down")

    def _rebuilt(self, value: Any, home: Module) -> Any:
        match value:
            case {"module": path}:
                return self._module(path)
            case {"piece": address}:
                return home.addresses.piece(*address)
            case {"set": items}:
                return frozenset(items)
        return tuple(self._rebuilt(each, home) for each in value) if isinstance(value, list) else value


def _packed(asked: list[tuple[list[Any], Any]]) -> str:
    questions, answers = zip(*asked, strict=True)
    return base64.b64encode(zlib.compress(json.dumps([_digest(answers), questions]).encode(), 1)).decode()


def _digest(answers: object) -> str:
    return hashlib.sha256(json.dumps(answers).encode()).hexdigest()[:32]
