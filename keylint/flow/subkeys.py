"""What became of the subkeys of each split, which says how a reuse beside it should be mended."""

from functools import cached_property

from keylint.facts import DroppedSuccessor
from keylint.flow.derivations import index_of
from keylint.flow.places import occurrences
from keylint.flow.sequences import MAX_ITEMS
from keylint.flow.state import Frame, Run
from keylint.flow.trail import Action, Site, Use
from keylint.flow.values import Fold, Split, Value, lineage
from keylint.syntax import ir


class Subkeys:
    def __init__(self, run: Run, uses: list[Use]) -> None:
        self._named, self._uses = run.trail.subkeys, uses

    @cached_property
    def _refolded(self) -> dict[Use, bool]:
        outcomes: dict[Use, bool] = {}
        for use in self._uses:
            refolded = False
            for ancestor in lineage(use.key):
                refolded = refolded or (isinstance(ancestor, Fold) and not ancestor.data.fixed)
                if isinstance(ancestor, Split) and (use.action is not Action.SPLIT or refolded):
                    outcomes[ancestor.use] = outcomes.get(ancestor.use, True) and refolded
        return outcomes

    def are_refolded(self, split: Use) -> bool:
        """Whether every subkey has something that varies folded in before it is used, which makes it new again."""
        return self._refolded.get(split, False)

    @cached_property
    def _unread(self) -> dict[Use, list[tuple[ir.Name, Frame, Value]]]:
        read = {target for target, _, key in self._named if key.reads}
        unread: dict[Use, list[tuple[ir.Name, Frame, Value]]] = {}
        for target, frame, key in self._named:
            if target not in read and isinstance(key.parent, Split):
                unread.setdefault(key.parent.use, []).append((target, frame, key))
        return unread

    def share_no_subkey(self, first: Use, second: Use) -> bool:
        """Whether a caller's split and its callee's are harmless together, because no subkey is read from both."""
        sizes = [use.result.size.number for use in (first, second) if isinstance(use.result, Split)]
        common = min((size for size in sizes if isinstance(size, int)), default=None)
        if len(sizes) < 2 or common is None or first.site.frame.function is second.site.frame.function:
            return False
        unread = (index_of(key) for split in (first, second) for _, _, key in self._unread.get(split, ()))
        return {index.number for index in unread if index} >= set(range(min(common, MAX_ITEMS)))

    def spare(self, key: Value, frame: Frame) -> str | None:
        """A named sibling or child of the key that nothing reads."""
        splits = [key.parent.use] if isinstance(key.parent, Split) else []
        for split in (*splits, *self._splits.get(key, ())):
            for target, owner, _ in self._unread.get(split, ()):
                if owner is frame and target.name.strip("_") and target.name != split.key.name:
                    return target.name
        return None

    @cached_property
    def _splits(self) -> dict[Value, list[Use]]:
        splits: dict[Value, list[Use]] = {}
        for split in self._unread:
            splits.setdefault(split.key, []).append(split)
        return splits

    def dropped_successor(self, split: Use, later: Site) -> DroppedSuccessor | None:
        """Only for `_, subkey = split(key)` on a local variable, whose later use is in the same call."""
        spellings = [next(iter(occurrences(site, split.key)), None) for site in (split.site, later)]
        names = {spelling.name if isinstance(spelling, ir.Name) else "" for spelling in spellings}
        name = names.pop()
        if names or not name or later.frame is not split.site.frame:
            return None
        for target, frame, key in self._unread.get(split, ()):
            statement = key.parent.statement if isinstance(key.parent, Split) else None
            if target.name == "_" and statement and name in frame.variables:
                if all(bound != name for bound, _ in ir.bindings([statement])):
                    return DroppedSuccessor(frame.span(target), name)
        return None
