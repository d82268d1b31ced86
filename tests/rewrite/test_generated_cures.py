"""After the cures, a generated faulty program repeats no key, and still makes the same draws in the same order."""

import itertools
from types import SimpleNamespace

from keylint_runtime import prng

from ..flow.program_generator import generate, render


def draws(program):
    """For each way to call the program, its samplers in the order of their calls, with the key that each got."""
    log = []

    def sampler(name):
        return lambda key: log.append((name, key.single())) or 1

    random = SimpleNamespace(
        split=prng.split, fold_in=prng.fold_in, normal=sampler("normal"), uniform=sampler("uniform")
    )
    namespace = {"random": random}
    exec(program.partition("\n")[2], namespace)
    for flags, steps in itertools.product(itertools.product([False, True], repeat=2), (1, 3)):
        log.clear()
        total = namespace["program"](prng.key(0), *flags, steps)
        yield total, [name for name, _ in log], [key for _, key in log]


def test_cured_programs_repeat_no_key_and_do_the_same(write, cli):
    programs = {seed: render(generate(seed), "from jax import random") for seed in range(100)}
    faulty = {seed: text for seed, text in programs.items() if any(len(set(k)) < len(k) for *_, k in draws(text))}
    paths = {write(f"program_{seed}.py", text): text for seed, text in itertools.islice(faulty.items(), 24)}
    left = {finding["filename"] for finding in cli("--fix", "--unsafe-fixes", "--output-format=json").json}
    cured = [path for path in paths if not any(name.endswith(path.name) for name in left)]
    assert len(cured) > len(paths) // 2
    for path, before in paths.items():
        for old, new in zip(draws(before), draws(path.read_text()), strict=True):
            assert new[:2] == old[:2], path.read_text()
            assert path not in cured or len(set(new[2])) == len(new[2]), path.read_text()
