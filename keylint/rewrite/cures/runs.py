"""The cures for faults that show only across runs or processes."""

from keylint.facts import ChainLink, Span
from keylint.rewrite.cures.counts import counter_as_data
from keylint.rewrite.cures.draft import Draft
from keylint.rewrite.cures.splits import FOLD
from keylint.rewrite.sites import Site, require


def fold_step(draft: Draft, link: ChainLink) -> str:
    """`key, subkey = split(key)` becomes a fold of the step, which is often -1 where there is no checkpoint."""
    statement = Site.at(link.statement).statement
    require(len(statement.loops) == 1)  # each epoch would count the same steps again
    step = counter_as_data(draft, link.step, statement)
    line = f"{link.subkey} = {draft.spell(FOLD, statement)}({link.key}, {step})"
    draft.replace(statement.node, line)
    return f"write `{line}` on {statement.line}"


def fold_process(draft: Draft, span: Span) -> str:
    key = Site.at(span)
    folded = f"{draft.spell(FOLD, key)}({key.text}, {draft.spell('jax.process_index', key)}())"
    draft.replace(key.node, folded)
    return f"use `{' '.join(folded.split())}` on {key.line}, and keep a common key for the initial weights"
