"""A key of the wrong shape, type or generator."""

from dataclasses import replace

from keylint_runtime import prng
from keylint_runtime.executor.events import Event, repeats, touches
from keylint_runtime.executor.run import Run
from keylint_runtime.executor.values import Batch, KeyValue, Value, first_element
from keylint_runtime.judges.evidence import Evidence
from keylint_runtime.judges.primary import clean, is_typed, primary_events, primary_line
from keylint_runtime.judges.uses import uses
from keylint_runtime.judges.witness import Script, assuming_callee, path_line

# What raises on a typed key, with the way to see that.
RAISING = {
    **{
        f"numpy.{name}": f"numpy.{name}({{}})"
        for name in ("array", "asarray", "asanyarray", "copy", "ascontiguousarray")
    },
    **{f"numpy.random.{name}": f"numpy.random.{name}({{}})" for name in ("RandomState", "default_rng", "seed")},
    **{f"jax.numpy.{name}": f"{{}}.{name}()" for name in ("tolist", "tobytes", "item", "sum")},
    **{f"builtins.{name}": f"{name}({{}})" for name in ("int", "float", "hash")},
    **dict.fromkeys(("numpy.save", "jax.numpy.save"), "numpy.save(io.BytesIO(), {})"),
    **dict.fromkeys(("numpy.savez", "numpy.savez_compressed"), "numpy.savez(io.BytesIO(), {})"),
    **dict.fromkeys(("json.dump", "json.dumps"), "json.dumps({})"),
    "jax.numpy.astype": "{}.astype('uint32')",
    "jax.numpy.view": "{}.view('uint32')",
    "numpy.stack": "numpy.stack([{}])",
    "numpy.testing.assert_allclose": "numpy.testing.assert_allclose({}, 0)",
    "jax.random.key": "jax.random.key({})",
    "jax.random.PRNGKey": "jax.random.PRNGKey({})",
}


def judge_array(run: Run) -> Evidence:
    primary = run.claim.primary

    def named(event: Event, array: Value) -> bool:
        key = first_element(array)
        is_array = isinstance(array, Batch) and isinstance(key, KeyValue)
        return is_array and (touches(event.path, primary) or touches(key.path[-1:], primary))

    arrays = [(e, v) for e in run.events if e.kind in ("array", "handoff") for v in e.values if named(e, v)]
    for event, array in sorted(arrays, key=lambda pair: pair[0].kind):
        size = f"{array.length} keys" if array.length is not None else "keys"
        if event.kind == "handoff":
            return assuming_callee(
                run, f"{path_line(run, event.path)} handed on an array of {size}", event.name, "needs one key"
            )
        script, key = Script(run), first_element(array)
        keys = f"jax.numpy.stack([{script.key(key)}] * {min(array.length or 2, 100)})"
        script.check_raises(f"jax.random.{'split' if event.name == 'split' else 'bits'}({keys})")
        return script.confirmed(
            f"{path_line(run, event.path)} gave `{event.name}` an array of {size}, on which JAX raises"
        )
    used = [event.values[0] for event in primary_events(run, "draw", "split", "fold")]
    if any(key.root and key.root.guessed and not key.parent for key in used):
        return Evidence(doubt=f"the shape of the key on {primary_line(run)} is not known")
    return clean(run, "got a single key") if used else Evidence()


def judge_wrap(run: Run) -> Evidence:
    events = primary_events(run, "wrap")
    for event in events:
        raw = event.values[0]
        if not isinstance(raw, KeyValue) or raw.root:
            return Evidence(doubt=f"the generator of the data on {primary_line(run)} is not known")
        if raw.key.impl == event.name:
            continue
        script = Script(run)
        variable, lost = script.key(raw), f"{primary_line(run)} wrapped {raw.key.impl} data {raw} as {event.name}"
        wrapped = f"jax.random.wrap_key_data({variable}, impl={event.name!r})"
        if prng.GENERATORS[event.name].width != len(raw.key.words):
            script.check_raises(wrapped)
            return script.confirmed(f"{lost}, on which JAX raises TypeError")
        before, after = (int(prng.bits(key)) for key in (raw.key, replace(raw.key, impl=event.name)))
        width = ", dtype='uint32'"
        script.add(f"original = jax.random.wrap_key_data({variable}, impl={raw.key.impl!r})")
        script.add(f"assert jax.random.bits(original{width}).item() == {before}")
        script.add(f"assert jax.random.bits({wrapped}{width}).item() == {after}", script.primary())
        return script.confirmed(f"{lost}: its first bits are {after}, and were {before}")
    return clean(run, "kept the key's generator") if events else Evidence()


def judge_conversion(run: Run) -> Evidence:
    events = [
        event for event in primary_events(run, "convert") if not event.name.endswith(("key_data", "split", "fold_in"))
    ]
    given = [(event, first_element(value)) for event in events for value in event.values]
    for event, key in given:
        if is_typed(key) and event.name in RAISING:
            script = Script(run)
            script.add("import io\nimport json\n\nimport numpy\n")
            script.check_raises(RAISING[event.name].format(script.key(key)))
            return script.confirmed(
                f"{primary_line(run)} gave typed key {key} to `{event.name.rpartition('.')[2]}`, which raises on it"
            )
    for event, key in given:
        if is_typed(key) and not event.name.startswith("jax.random."):
            return assuming_callee(
                run, f"{primary_line(run)} handed on typed key {key}", event.name, "needs plain data"
            )
    if any(isinstance(key, KeyValue) and not key.key.typed for _, key in given):
        return clean(run, "passed a key's words, and no typed key")
    return (
        Evidence(doubt=f"it is not known whether the value on {primary_line(run)} is a typed key")
        if given
        else Evidence()
    )


def judge_batched(run: Run) -> Evidence:
    found = uses(run, lambda e: e.kind in ("draw", "handoff") and touches(e.path, *run.claim.sites))
    lanes = [use for use in found if any(step.kind == "lane" for step in use.event.path)]
    for first, second in ((a, b) for a in lanes[:20] for b in lanes[:20] if a.key != b.key):
        step = repeats(first.event.path, second.event.path)
        if step and step.kind == "lane" and step.index == 1 and first.key.key.impl.endswith("rbg"):
            if first.event.kind == "handoff":
                return assuming_callee(
                    run, f"{primary_line(run)} mapped over {first.key.key.impl} keys", first.event.name, "draws"
                )
            return _batched_witness(run, first.key, second.key)
    if any(use.key.root for use in lanes):
        return Evidence(doubt=f"the generator of the keys on {primary_line(run)} is not known")
    return clean(run, "mapped no draw over rbg keys") if found else Evidence()


def _batched_witness(run: Run, first: KeyValue, second: KeyValue) -> Evidence:
    script = Script(run)
    batched, own = int(prng.bits(first.key, (2,))[1]), int(prng.bits(second.key))
    names = [script.key(key) for key in (first, second)]
    script.add("draw = lambda key: jax.random.bits(key, dtype='uint32')")
    script.add(f"assert jax.vmap(draw)(jax.numpy.stack([{', '.join(names)}]))[1].item() == {batched}", script.primary())
    script.add(f"assert jax.random.bits({names[0]}, (2,), 'uint32')[1].item() == {batched}", "the first key alone")
    script.add(f"assert draw({names[1]}).item() == {own}", "the second lane's own key")
    detail = (
        f"on {primary_line(run)} the second lane drew from the first lane's key {first}, and not from its own, {second}"
    )
    return script.confirmed(detail)
