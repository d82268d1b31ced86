"""An object of the project that keeps a key, and whose methods draw from it or split it, has been given that key."""

from keylint.flow.domain.choices import possible
from keylint.flow.domain.run import Run
from keylint.flow.domain.stack import Arguments
from keylint.flow.domain.trail import Action
from keylint.flow.domain.values import Class, Record, text_of
from keylint.flow.libraries.uses import use
from keylint.knowledge.entry import Effect
from keylint.knowledge.python import CONSTRUCTORS
from keylint.semantic.index import index_of
from keylint.semantic.names import random_effect


def built(run: Run, instance: Record, arguments: Arguments) -> None:
    """The use stands for methods that are called out of sight, and so lapses once followed code reads the key."""
    given, cls = [each for value in arguments.values() for each in possible(run, value)], instance.type.cls
    for step, key in [(step, each) for step, held in instance.fields.values() for each in possible(run, held)]:
        if cls and key in given and run.may_be_key(key) and (name := text_of(step)):
            is_spent = any(each.key is key and run.top in each.call.chain() for each in run.trail.uses)
            if not is_spent and any(_uses_up(ancestor, name) for ancestor in cls.mro):
                # Where the constructor tests what it is given, its methods may well do so too.
                action = Action.CONVENTION if instance.fields[step.identity][1] is key else Action.ASSUMED
                instance.held = [*instance.held, *use(run, key, action, cls.name)]


def _uses_up(cls: Class, attribute: str) -> bool:
    module = cls.frame.module
    index = index_of(module)
    for each in index.attribute(attribute).get(index.class_at(cls.node.start), ()):
        is_key = each.call is not None and each.call.arguments and each.call.arguments[0].value is each.node
        if each.call and is_key and each.unit.name not in CONSTRUCTORS:
            if random_effect(module, each.call, {}) in (Effect.DRAW, Effect.SPLIT):
                return True
    return False
