"""What became of the subkeys of each split."""

from functools import cached_property

from keylint.flow.domain.structure import lineage
from keylint.flow.domain.trail import Action, Use
from keylint.flow.domain.values import Fold, Split


class Subkeys:
    def __init__(self, uses: list[Use]) -> None:
        self._uses = uses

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
