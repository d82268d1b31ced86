"""Record what a piece of work depends on, so that its result can be kept for as long as that is unchanged.

Every way to get at a file adds to the record of the work under way. By default the work rests on the whole file. A
reader that needs less says so: it reads one stretch of text, or it is a `question` and only its answer counts.
"""

from collections.abc import Callable, Hashable, Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass, field
from functools import wraps
from typing import Any, TypeVar, cast

T = TypeVar("T")
Method = TypeVar("Method", bound=Callable[..., Any])
Asked = tuple[str, Any, tuple[Any, ...], tuple[tuple[str, Any], ...]]
"""A question's name, the object that was asked, and its positional and keyword arguments."""

QUESTIONS: dict[str, Callable[..., Any]] = {}
_under_way: list["Record"] = []


@dataclass(eq=False, slots=True)
class Record:
    """`paths` were read whole or looked for, and one that ends in a separator is a folder that was listed."""

    paths: set[str] = field(default_factory=set)
    stretches: set[tuple[str, int, int]] = field(default_factory=set)
    answers: dict[Asked, Any] = field(default_factory=dict)
    parts: set["Record"] = field(default_factory=set)
    """The records of other work whose results it used."""
    answering: "Record | None" = None
    """What it took to work out the answers."""
    is_answering: bool = False
    """It keeps only paths, as does any record of work that has memos of its own."""

    def reached(self, *, through_answers: bool) -> set["Record"]:
        reached, pending = {self}, [self]
        while pending:
            record = pending.pop()
            new = record.parts - reached
            if through_answers and record.answering and record.answering not in reached:
                new.add(record.answering)
            reached |= new
            pending += new
        return reached

    def closure(self) -> frozenset[str]:
        """Every path at which a change could matter."""
        return frozenset().union(*(record.paths for record in self.reached(through_answers=True)))


def rest_on_path(path: str) -> None:
    if _under_way:
        _under_way[-1].paths.add(path)


def rest_on_stretch(path: str, start: int, end: int) -> None:
    if not _under_way or _under_way[-1].is_answering:
        rest_on_path(path)
    else:
        _under_way[-1].stretches.add((path, start, end))


def question(method: Method) -> Method:
    """Callers rest on the method's answer, and not on what it read. It may keep memos of its own.

    It is about one module, which is its subject or its first argument, and reaches others through the project.
    Arguments and answers are modules, units of that module, plain values, and collections of those. A node is asked
    about again as a bare stretch of text, so that nothing is parsed.
    """
    name = method.__qualname__
    QUESTIONS[name] = method

    @wraps(method)
    def ask(subject: Any, *arguments: Any, **keywords: Any) -> Any:
        if not _under_way or (outer := _under_way[-1]).is_answering:
            return method(subject, *arguments, **keywords)
        _under_way.append(_answering(outer))
        try:
            answer = method(subject, *arguments, **keywords)
        finally:
            _under_way.pop()
        outer.answers[name, subject, arguments, tuple(keywords.items())] = answer
        return answer

    return cast(Method, ask)


def answering() -> AbstractContextManager[None]:
    """What is read meanwhile matters only as far as it shows in the answers to questions."""
    return _within(_answering(_under_way[-1]) if _under_way else Record())


@contextmanager
def _within(record: Record) -> Iterator[None]:
    _under_way.append(record)
    try:
        yield
    finally:
        _under_way.pop()


def _answering(outer: Record) -> Record:
    outer.answering = outer.answering or Record(is_answering=True)
    return outer.answering


class Memory:
    """Results, each kept with its record. Any other memo that outlives a check would hide what its results rest on."""

    def __init__(self) -> None:
        self._results: dict[Hashable, tuple[Any, Record]] = {}

    def remember(self, key: Hashable, work: Callable[[], T]) -> T:
        """Do `work` once for each `key`. What it consulted is recorded for everyone who asks."""
        if key not in self._results:
            with self.recording(record := Record()):
                self._results[key] = work(), record
        result: T
        result, record = self._results[key]
        self.rest_on(record)
        return result

    @staticmethod
    def recording(record: Record) -> AbstractContextManager[None]:
        """Note in `record` what is read or looked for meanwhile. The work that is under way rests on that too."""
        Memory.rest_on(record)
        return _within(record)

    @staticmethod
    def rest_on(record: Record) -> None:
        """Say that the work under way uses a result of the work that `record` belongs to."""
        if _under_way:
            _under_way[-1].parts.add(record)
