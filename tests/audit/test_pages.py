"""A second opinion on the rules' pages: on JAX, each bad example of a repeat does repeat, and no good example does."""

import re

import keylint_rules

# These examples show two equal keys, and stop short of drawing from both.
LAST_STEPS = {
    "KEY108": "sample(next_key)",
    "KEY109": "agent.noise()",
    "KEY301": "jax.random.bits(chain_key(0, 1)), jax.random.bits(chain_key(1, 0))",
    "KEY303": "jax.random.bits(evaluation_key()), jax.random.bits(jax.random.key(7))",
}
# The faults of the other rules are exceptions, changed streams and risks, or need several runs to repeat.
REPEATING = re.compile("|".join([r"KEY10[1-7]", r"KEY20[1-4]", "KEY601", "KEY901", *LAST_STEPS]))
# These good examples draw a second time, to assert that another process or setting gets the same numbers.
REPLAYS = {"KEY304_Good", "KEY305_Good", "KEY903_Good", "KEY904_Good"}
TESTS = """\
import glob, runpy, pytest
@pytest.mark.parametrize("page", sorted(glob.glob("KEY*.py")))
def test_page(page):
    runpy.run_path(page)
"""


def test_bad_examples_repeat_and_good_ones_do_not(write, shell):
    bad = {f"{rule.code}_Bad" for rule in keylint_rules.RULES if REPEATING.fullmatch(rule.code)}
    for name in bad | {f"{rule.code}_Good" for rule in keylint_rules.RULES}:
        code, heading = name.split("_")
        program = re.search(rf"\n## {heading}\n.*?```python\n(.*?)```", keylint_rules.page(code), re.DOTALL)[1]
        write(f"{name}.py", program + (LAST_STEPS.get(code, "") if heading == "Bad" else ""))
    write("test_pages.py", TESTS)
    output = shell("pytest", "--keylint", "--keylint-scope=test", "-vv").out
    failed = re.findall(r"^FAILED \S+\[(\w+)\.py\] - (?:error|warning)\[KEY", output, re.MULTILINE)
    assert set(failed) == bad | REPLAYS, output
    assert f" {len(failed)} failed" in output
