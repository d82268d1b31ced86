"""Rewrite a program so that it is spelled differently and does the same.

A program is a dict from file names to their text. Every statement keeps its row, so findings can be compared by row.
"""

import ast
import builtins
import itertools
import re
from collections import Counter
from pathlib import PurePosixPath

FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef, ast.Lambda)
COMPREHENSIONS = (ast.ListComp, ast.SetComp, ast.DictComp, ast.GeneratorExp)
DEFINITIONS = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)
IMPORTS = (ast.Import, ast.ImportFrom)
OPERATORS = {ast.Add: "add", ast.Sub: "subtract", ast.Mult: "multiply", ast.Div: "divide", ast.MatMult: "matmul"}
DRAW = re.compile(r"random\.(normal|uniform|bernoulli|rademacher)\(")
MOVED = "moved_from_"
KEPT_NAME = re.compile(r"# keep the name `(\w+)`")
"""A fixture says this where a convention about names is the only evidence that there can be."""

UNRELATED = """

def unrelated_chore(entry, step, label, seed):
    import jax

    entry.key = entry.rng = label
    step = step + 1
    jax.random.normal(jax.random.PRNGKey(seed)).block_until_ready()
    return step, "jax_enable_x64", "jax_threefry_partitionable", "jax_default_prng_impl", "unsafe_rbg"
"""


def replaced(text, edits):
    """The text with each node of `edits` replaced by its string. A node lies within one row."""
    lines = text.encode().split(b"\n")
    for node, new in sorted(edits, key=lambda edit: -edit[0].col_offset):
        line = lines[node.lineno - 1]
        lines[node.lineno - 1] = line[: node.col_offset] + new.encode() + line[node.end_col_offset :]
    return b"\n".join(lines).decode()


def nodes_of(tree, kind):
    return [node for node in ast.walk(tree) if isinstance(node, kind)]


def imported_name(alias):
    return alias.asname or alias.name.partition(".")[0]


def with_raw_keys(program):
    return {name: with_constructor(text, "key", "PRNGKey") for name, text in program.items()}


def with_typed_keys(program):
    return {name: with_constructor(text, "PRNGKey", "key") for name, text in program.items()}


def with_constructor(text, old, new):
    tree = ast.parse(text)
    modules, edits = {"jax.random"}, []
    for statement in nodes_of(tree, IMPORTS):
        for alias in statement.names:
            full = f"{statement.module}.{alias.name}" if isinstance(statement, ast.ImportFrom) else alias.name
            if full == "jax.random":
                modules.add(alias.asname or alias.name)
            elif full == f"jax.random.{old}":
                edits.append((alias, f"{new} as {alias.asname or old}"))
    # An annotation makes no key, and `PRNGKey` takes no `dtype`.
    kept = [getattr(node, field, None) for node in ast.walk(tree) for field in ("annotation", "returns")]
    kept += [call.func for call in nodes_of(tree, ast.Call) if any(given.arg == "dtype" for given in call.keywords)]
    kept = {node for root in kept if root for node in ast.walk(root)}
    for node in nodes_of(tree, ast.Attribute):
        if node.attr == old and node not in kept and ast.unparse(node.value) in modules:
            edits.append((node, f"{ast.unparse(node.value)}.{new}"))
    return replaced(text, edits)


def with_named_operators(program):
    """`a - b` becomes `jax.numpy.subtract(a, b)`, where an operand is sure to be an array: a draw, or its caller."""
    return {name: with_functions_for_operators(text) for name, text in program.items()}


def with_functions_for_operators(text):
    tree, edits = ast.parse(text), []
    if not any(alias.name == "jax" and not alias.asname for node in nodes_of(tree, ast.Import) for alias in node.names):
        return text
    drawing = {node.name for node in nodes_of(tree, ast.FunctionDef) if DRAW.search(ast.unparse(node.body[-1]))}
    inner = set()
    for node in nodes_of(tree, ast.BinOp):
        calls = [ast.unparse(side.func) for side in (node.left, node.right) if isinstance(side, ast.Call)]
        is_array = any(name in drawing or DRAW.search(name + "(") for name in calls)
        if is_array and type(node.op) in OPERATORS and node.lineno == node.end_lineno and node not in inner:
            edits.append(
                (node, f"jax.numpy.{OPERATORS[type(node.op)]}({ast.unparse(node.left)}, {ast.unparse(node.right)})")
            )
            inner.update(ast.walk(node))
    return replaced(text, edits)


def with_blank_names(program):
    return renamed(program, ["v{}"])


def with_key_names(program):
    """Every variable gets such a name, so all that are no keys now look like one."""
    return renamed(program, ["key_{}", "rng_{}", "subkey{}", "prng_key_{}"])


def renamed(program, patterns):
    """Rename local variables and parameters. A name gets one new name throughout, so shadowing stays as it is."""
    trees = {name: ast.parse(text) for name, text in program.items()}
    nodes = [node for tree in trees.values() for node in ast.walk(tree)]
    # A caller can name a parameter by a keyword, or by a string as in `static_argnames`.
    public = {node.arg for node in nodes if isinstance(node, ast.keyword)}
    public |= {node.value for node in nodes if isinstance(node, ast.Constant)}
    # These bind a name without a node of its own to replace.
    fixed = {imported_name(node) if isinstance(node, ast.alias) else getattr(node, "name", None) for node in nodes}
    fixed |= {node.rest for node in nodes if isinstance(node, ast.MatchMapping)}
    fixed |= {name for text in program.values() for name in KEPT_NAME.findall(text)}
    taken = set(re.findall(r"\w+", " ".join(program.values())))
    candidates = (pattern.format(number) for number in itertools.count() for pattern in patterns)
    unused = (name for name in candidates if name not in taken)
    new_names = {}

    def new(name):
        if name not in new_names:
            new_names[name] = next(unused)
        return new_names[name]

    def edits(node, local, outer):
        """`local` holds the names to replace here, and `outer` those in a nested function, which skips a class."""
        if isinstance(node, ast.Name) and node.id in local:
            yield node, new(node.id)
        elif isinstance(node, ast.Nonlocal):
            yield node, "nonlocal " + ", ".join(new(name) if name in local else name for name in node.names)
        outside, inside = parts(node)
        for child in outside:
            yield from edits(child, local, outer)
        if isinstance(node, ast.ClassDef):
            local = outer - bound_in(inside)
        elif inside:
            parameters = nodes_of_parameters(node)
            names = {parameter.arg for parameter in parameters}
            local = outer = (outer | names | bound_in(inside)) - (names & public) - fixed - declared(inside, ast.Global)
            for parameter in parameters:
                if parameter.arg in local:
                    yield name_of(parameter), new(parameter.arg)
        for child in inside:
            yield from edits(child, local, outer)

    return {name: replaced(program[name], list(edits(tree, set(), set()))) for name, tree in trees.items()}


def nodes_of_parameters(node):
    children = ast.iter_child_nodes(node.args) if isinstance(node, FUNCTIONS) else []
    return [child for child in children if isinstance(child, ast.arg)]


def name_of(parameter):
    """A node for the parameter without its annotation."""
    start = parameter.col_offset
    return ast.Name(parameter.arg, lineno=parameter.lineno, col_offset=start, end_col_offset=start + len(parameter.arg))


def parts(node):
    """The node's children that run in the scope around it, and those that run in a scope of its own."""
    children = list(ast.iter_child_nodes(node))
    if isinstance(node, COMPREHENSIONS):
        first = node.generators[0]
        return [first.iter], [first.target, *first.ifs, *(child for child in children if child is not first)]
    if isinstance(node, (*FUNCTIONS, ast.ClassDef)):
        body = [node.body] if isinstance(node, ast.Lambda) else node.body
        return [child for child in children if child not in body], body
    return children, []


def in_scope(nodes):
    for node in nodes:
        yield node
        yield from in_scope(parts(node)[0])


def declared(nodes, kind):
    return {name for node in in_scope(nodes) if isinstance(node, kind) for name in node.names}


def bound_in(nodes):
    stored = {node.id for node in in_scope(nodes) if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store)}
    return stored - declared(nodes, ast.Nonlocal)


def with_unrelated_function(program):
    return {name: text + UNRELATED for name, text in program.items()}


def with_helpers_moved(program):
    """Move each file's helpers to a new file beside it, at the same rows, and import them from there."""
    result = dict(program)
    for name, text in program.items():
        tree, path = ast.parse(text), PurePosixPath(name)
        if not (helpers := movable_helpers(tree)):
            continue
        module = ("." if str(path.with_name("__init__.py")) in program else "") + MOVED + path.stem
        lines = text.split("\n")
        there = [""] * len(lines)
        for statement in tree.body:
            start = min(node.lineno for node in (statement, *getattr(statement, "decorator_list", ()))) - 1
            rows = slice(start, statement.end_lineno)
            if statement in helpers or isinstance(statement, IMPORTS):
                there[rows] = lines[rows]
            if statement in helpers:
                lines[rows] = [f"from {module} import {statement.name}"] + [""] * (rows.stop - start - 1)
        result[name], result[str(path.with_name(MOVED + path.name))] = "\n".join(lines), "\n".join(there)
    return result


def movable_helpers(tree):
    """The top-level functions that their file calls, and that need nothing of it but its imports and one another."""
    # A file that is checked alone cannot know what its importers configure.
    if re.search(r"config\.update|environ", ast.unparse(tree)):
        return []
    imported = {imported_name(alias) for node in tree.body if isinstance(node, IMPORTS) for alias in node.names}
    defined = Counter(node.name for node in in_scope(tree.body) if isinstance(node, DEFINITIONS))
    assigned = bound_in(tree.body) | {name for node in nodes_of(tree, ast.Global) for name in node.names}
    called = {call.func.id for call in nodes_of(tree, ast.Call) if isinstance(call.func, ast.Name)}
    needs = {
        node: globals_read(node)
        for node in tree.body
        if isinstance(node, ast.FunctionDef) and node.name in called - assigned and defined[node.name] == 1
    }
    outside = (imported | set(dir(builtins))) - assigned - set(defined)
    helpers = [node for node in needs if not nodes_of(node, ast.Global)]
    while True:
        available = outside | {helper.name for helper in helpers}
        staying = [helper for helper in helpers if not needs[helper] <= available]
        if not staying:
            return helpers
        helpers = [helper for helper in helpers if helper not in staying]


def globals_read(node):
    outside, inside = parts(node)
    own = bound_in(inside) | {parameter.arg for parameter in nodes_of_parameters(node)}
    own |= {inner.name for inner in in_scope(inside) if isinstance(inner, DEFINITIONS)}
    here = {node.id} if isinstance(node, ast.Name) else set()
    return here.union(*map(globals_read, outside)) | (set().union(*map(globals_read, inside)) - own)
