"""The cures for faults that show only across runs or processes. They change the numbers, so they are unsafe fixes."""

from keylint.facts import HostsShareKey, Restart, Span
from keylint.rewrite.imports import Imports
from keylint.rewrite.proposal import Change, Proposal
from keylint.syntax.module import WORD


def fold_step(restart: Restart) -> Proposal | None:
    """`key, subkey = split(key)` becomes `subkey = fold_in(key, step)`."""
    if (link := restart.link) is None or "#" in link.statement.text:
        return None
    fold = Imports(link.statement.module).spell("jax.random.fold_in", _head(restart.span), restart.span.start)
    if fold is None:
        return None
    change = Change(link.statement.start, link.statement.end, f"{link.subkey} = {fold.text}({link.key}, {link.step})")
    return Proposal("unsafe", f"fold `{link.step}` into `{link.key}`", (*fold.imports, change))


def fold_process(shared: HostsShareKey) -> Proposal | None:
    if shared.sampler is None:
        return None
    key, imports = shared.span, Imports(shared.span.module)
    fold, index = (imports.spell(f"jax.{name}", _head(shared.sampler), key.start) for name in _PER_PROCESS)
    if fold is None or index is None:
        return None
    change = Change(key.start, key.end, f"{fold.text}({key.text}, {index.text}())")
    return Proposal("unsafe", "fold the process index into the key", (*{*fold.imports, *index.imports}, change))


_PER_PROCESS = ("random.fold_in", "process_index")


def _head(call: Span) -> str:
    word = WORD.match(call.text)
    return word[0] if word else ""
