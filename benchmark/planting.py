"""Plant common slips in real code, and count how many are reported. Each seed picks others, so none can be tuned to.

Some slips change no number, as where the callee never draws, so the share cannot reach 100%.
"""

import ast
import random
import shutil
import tempfile
import warnings
from collections import Counter
from pathlib import Path
from typing import NamedTuple

from figures import share
from linting import failing, lint

FILES_OF_A_PROJECT = 10
FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef)


class Slip(NamedTuple):
    """`text` is written over `node`, in a function that takes these `rows`."""

    kind: str
    node: ast.AST
    text: str
    rows: range


def planted_slips(executable, corpus, seed):
    with tempfile.TemporaryDirectory() as scratch:
        folder = shutil.copytree(corpus, Path(scratch, "corpus"))
        chosen = sample(folder, random.Random(seed))
        already = reported(executable, folder, chosen)
        chosen = {name: slip for name, slip in chosen.items() if name not in already}
        for name, slip in chosen.items():
            (folder / name).write_bytes(with_slip((folder / name).read_bytes(), slip))
        found = reported(executable, folder, chosen)
    for name in sorted(chosen.keys() - found):
        print(f"missed, {chosen[name].kind}: {name}:{chosen[name].node.lineno}")
    hits = Counter(chosen[name].kind for name in found)
    for kind, count in sorted(Counter(slip.kind for slip in chosen.values()).items()):
        print(f"{kind}: {share(hits[kind], count)}")
    print(f"planted slips found: {share(len(found), len(chosen))}")


def reported(executable, folder, chosen):
    """The files with an error or a warning that has a place in the chosen function."""
    findings = failing(lint(executable, folder, "--ignore", "KEY401,KEY406", *chosen))
    places = (place for finding in findings for place in (finding, *finding["related"]))
    return {
        name
        for place in places
        if (name := place["filename"]) in chosen and place["location"]["row"] in chosen[name].rows
    }


def sample(folder, chance):
    """One slip for each of a few files of each project, by the file's name."""
    chosen = {}
    for project in sorted(path for path in folder.iterdir() if path.is_dir()):
        names = [path.relative_to(folder).as_posix() for path in sorted(project.rglob("*.py"))]
        options = {name: slips_in((folder / name).read_bytes()) for name in names if "test" not in name.lower()}
        names = [name for name, slips in options.items() if slips]
        for name in chance.sample(names, min(len(names), FILES_OF_A_PROJECT)):
            chosen[name] = chance.choice(options[name])
    return chosen


def slips_in(source):
    try:
        with warnings.catch_warnings(action="ignore"):
            tree = ast.parse(source if b"split(" in source else b"")
    except SyntaxError:  # it is for a newer Python
        return []
    return [slip for function in ast.walk(tree) if isinstance(function, FUNCTIONS) for slip in slips_of(function)]


def slips_of(function):
    rows = range(function.lineno, function.end_lineno + 1)
    for block, repeats in blocks(function.body, False):
        for position, statement in enumerate(block):
            if not is_split(statement):
                continue
            key, later = ast.unparse(statement.value.args[0]), block[position + 1 :]
            targets = {ast.unparse(target): target for target in statement.targets[0].elts}
            handed = [node for name in targets if name != key and (node := next_argument(name, later))]
            handed.sort(key=lambda node: (node.lineno, node.col_offset))
            if handed and key in targets and (repeats or next_argument(key, later)):
                yield Slip("successor dropped", targets[key], "_", rows)
                if len(targets) == 2 and statement.lineno == statement.end_lineno:
                    yield Slip("split left out", statement, f"{ast.unparse(handed[0])} = {key}", rows)
            if len(handed) > 1 and not is_assigned(ast.unparse(handed[0]), later):
                yield Slip("wrong subkey", handed[1], ast.unparse(handed[0]), rows)


def blocks(block, repeats):
    """The block and those in its statements, each with whether it is the body of a loop."""
    yield block, repeats
    for statement in block:
        if hasattr(statement, "body") and not isinstance(statement, (*FUNCTIONS, ast.ClassDef)):
            yield from blocks(statement.body, isinstance(statement, ast.For | ast.While))
            yield from blocks(getattr(statement, "orelse", []), False)


def is_split(statement):
    match statement:
        case ast.Assign(
            targets=[ast.Tuple()], value=ast.Call(func=ast.Attribute(attr="split") as callee, args=[_, *_])
        ):
            return ast.unparse(callee.value).rpartition(".")[2] in ("random", "jrandom", "jr")
    return False


def mentions(name, node):
    return [each for each in ast.walk(node) if isinstance(each, ast.Name | ast.Attribute) and ast.unparse(each) == name]


def next_argument(name, statements):
    """Where the variable is next read, if that is as the argument of a call that is made on every path."""
    statement = next((each for each in statements if mentions(name, each)), None)
    if statement is None or any(hasattr(each, "body") for each in ast.walk(statement)):
        return None
    calls = [
        each for each in ast.walk(statement) if isinstance(each, ast.Call) and "replace" not in ast.unparse(each.func)
    ]
    arguments = [node for call in calls for node in (*call.args, *(each.value for each in call.keywords))]
    return next((node for node in mentions(name, statement) if node in arguments), None)


def is_assigned(name, statements):
    return any(isinstance(node.ctx, ast.Store) for statement in statements for node in mentions(name, statement))


def with_slip(source, slip):
    lines, node = source.splitlines(keepends=True), slip.node
    line = lines[node.lineno - 1]
    lines[node.lineno - 1] = line[: node.col_offset] + slip.text.encode() + line[node.end_col_offset :]
    return b"".join(lines)
