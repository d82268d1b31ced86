"""What became of the subkeys of each split, which says how a reuse beside it should be mended."""

from functools import cached_property

from keylint.facts import DroppedSuccessor
from keylint.flow.domain.stack import Call, Frame
from keylint.flow.domain.structure import lineage
from keylint.flow.domain.trail import Action, SubkeyNamed, Trail, Use
from keylint.flow.domain.values import Fold, Split, Value
from keylint.flow.faults.blame import occurrences
from keylint.syntax import ir


class Subkeys:
    def __init__(self, trail: Trail, uses: list[Use]) -> None:
        self._trail, self._uses = trail, uses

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
    def _unread(self) -> dict[Use, list[SubkeyNamed]]:
        """The variables that each split fills and nothing ever reads."""
        named = list(self._trail.of(SubkeyNamed))
        read = {each.at.node for each in named if self._trail.reads.get(each.key)}
        unread: dict[Use, list[SubkeyNamed]] = {}
        for each in named:
            if each.at.node not in read and isinstance(each.key.parent, Split):
                unread.setdefault(each.key.parent.use, []).append(each)
        return unread

    @cached_property
    def _splits(self) -> dict[Value, list[Use]]:
        splits: dict[Value, list[Use]] = {}
        for split in self._unread:
            splits.setdefault(split.key, []).append(split)
        return splits

    def spare(self, key: Value, frame: Frame) -> str | None:
        """A named sibling or child of the key that nothing reads, and whose name still holds it."""
        splits = [key.parent.use] if isinstance(key.parent, Split) else []
        for split in (*splits, *self._splits.get(key, ())):
            for each in self._unread.get(split, ()):
                is_kept = each.at.frame is frame and frame.variables.get(each.name) is each.key
                if is_kept and each.name.strip("_") and each.name != split.key.name:
                    return each.name
        return None

    def dropped_successor(self, split: Use, later: Call) -> DroppedSuccessor | None:
        """Only for `_, subkey = split(key)` on a local variable, whose later use is in the same call."""
        spellings = [next(iter(occurrences(call, split.key)), None) for call in (split.call, later)]
        names = {spelling.name if isinstance(spelling, ir.Name) else "" for spelling in spellings}
        name = names.pop()
        if names or not name or later.frame is not split.call.frame:
            return None
        for each in self._unread.get(split, ()):
            statement = each.key.parent.statement if isinstance(each.key.parent, Split) else None
            if each.name == "_" and statement and name in each.at.frame.variables:
                if all(bound != name for bound, _ in ir.bindings([statement])):
                    return DroppedSuccessor(each.at.frame.span(each.at.node), name)
        return None
