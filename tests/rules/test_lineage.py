"""A repeat shows the way from where its keys were one to each draw."""

from keylint import bounds


def ways(cli):
    [finding] = cli("--output-format=json").json
    return [[(s["filename"], s["location"]["row"], s["message"]) for s in way] for way in finding["lineage"]]


def test_it_starts_at_the_last_common_key_and_leads_through_other_files(cli, write):
    write("chain.py", "import jax\n\n\ndef take(key):\n    return jax.random.split(key)[1]\n")
    write(
        "train.py",
        "import jax\nfrom chain import take\n\nroot = jax.random.key(0)\nkey = jax.random.fold_in(root, 7)\n"
        "a = take(key)\nb = take(key)\nprint(jax.random.normal(a) + jax.random.uniform(b))\n",
    )
    start, split = ("train.py", 5, "fold_in(root, 7)"), ("chain.py", 5, "split(key)[1]")
    assert ways(cli) == [
        [start, ("train.py", 6, "take(key)"), split, ("train.py", 8, "normal(a)")],
        [start, ("train.py", 7, "take(key)"), split, ("train.py", 8, "uniform(b)")],
    ]
    assert "= lineage" in cli().out


def test_one_name_in_one_function_needs_no_tree_and_an_alias_does(cli, write, reuse):
    write("a.py", reuse)
    assert [way[0][2] for way in ways(cli)] == ["key, given to sample"] * 2
    assert "lineage" not in cli().out
    write("a.py", reuse.replace("    b = jax.random.uniform(key", "    other = key\n    b = jax.random.uniform(other"))
    assert "= lineage" in cli().out


def test_a_long_way_is_cut_in_the_middle(cli, write):
    chain = "    key, _ = jax.random.split(key)\n" * 30
    write(
        "a.py", f"import jax\ndef f(root):\n    key = root\n{chain}    return jax.jit(lambda: jax.random.normal(key))\n"
    )
    way, _ = ways(cli)
    assert len(way) == bounds.EXPLAINED_STEPS.limit
    assert (way[0][1], way[3][2], way[-1][2]) == (2, "split(key)[0], and 25 more steps", "normal(key)")


def test_what_is_no_repeat_has_none(cli, write, legacy):
    write("a.py", legacy)
    assert [finding["lineage"] for finding in cli("--output-format=json").json] == [None]
