"""Whether anything still reads an imported name: the file itself, or other modules of its project."""

import re
from collections.abc import Collection

from keylint.rewrite.imports import Imports, JaxImport
from keylint.syntax import ir
from keylint.syntax.module import Module
from keylint.syntax.project import Project

_READ_AFTER = re.compile(r"""["'\](]|\.\w|\s*\|""")


def is_read(project: Project, imports: Imports, origin: JaxImport, name: str, replaced: Collection[int]) -> bool:
    """Whether `origin` is needed for `name` once the mentions at the `replaced` offsets are gone."""
    module = imports.module
    if module.source.hides(name) or _is_marked_as_export(module, origin.statement, name):
        return True
    for match in re.compile(rf"(?<![.\w]){name}\b").finditer(module.text, origin.scope.start, origin.scope.stop):
        start = match.start()
        imported = any(each.statement.start <= start < each.statement.end for each in imports.all)
        if start not in replaced and not imported and _may_be_code(module, start, match.end()):
            # Only a function's own import can take a mention away from this one.
            other = imports.origin(name, start)
            if other is None or other.scope == origin.scope:
                return True
    return len(origin.scope) == len(module.text) and _is_imported_elsewhere(project, module, name)


def _may_be_code(module: Module, start: int, end: int) -> bool:
    """A word in a string counts where it looks like an f-string's field, an annotation, a doctest or `__all__`."""
    if module.masked[start] == " ":
        return "# type:" in module.text[module.text.rfind("\n", 0, start) + 1 : start]
    if module.masked[start] == '"':
        return module.text[start - 1] in "\"'[" or _READ_AFTER.match(module.text, end) is not None
    return True


def _is_marked_as_export(module: Module, statement: ir.Import, name: str) -> bool:
    written = module.text[statement.start : module.text.index("\n", statement.end)]
    return re.search(rf"\b{name}\s+as\s+{name}\b|F401|unused-import", written) is not None


def _is_imported_elsewhere(project: Project, module: Module, name: str) -> bool:
    """By the text and not by resolved imports: keeping an import does no harm, and `sys.path` may be set by hand."""
    stem = module.source.path.stem
    others = project.mentioning(module, stem) if stem.isidentifier() and not module.is_package else []
    return module.is_package or any(_takes(other.text, stem, name, other.path.stem == "__init__") for other in others)


def _takes(text: str, stem: str, name: str, is_package: bool) -> bool:
    """Whether the text gets `name` from a module called `stem`."""
    module = rf"\b{stem}"
    lists = re.findall(rf"{module}\s+import\s*(\([^)]*|(?:.*\\\n)*.*)", text)
    if any(re.search(rf"\b{name}\b", names) for names in lists):
        return True
    if any(names.startswith("*") for names in lists) and (is_package or re.search(rf"\b{name}\b", text)):
        return True
    owners = [stem, *re.findall(rf"{module}\s+as\s+(\w+)", text)]
    return re.search(rf"(?<!\bjax\.)\b(?:{'|'.join(owners)})\.{name}\b", text) is not None
