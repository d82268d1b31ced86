"""The baseline: what it leaves out, what it survives, and what is never done to its file."""

import pytest

import keylint

VERSION_1 = '# keylint baseline, version 1\n"a.py" KEY101 5aa7e3b9c1c7124a\n'


@pytest.fixture
def accepted(write, cli, reuse, project, monkeypatch):
    """The baseline's path, once it holds the one finding of `a.py`."""
    monkeypatch.delenv("KEYLINT_CACHE_DIR")
    write("pyproject.toml", '[tool.keylint]\nbaseline = "known.txt"\n')
    write("a.py", reuse)
    run = cli("--write-baseline")
    assert (run.status, run.out) == (0, "") and "Wrote 1 finding to known.txt." in run.err
    return project / "known.txt"


def test_the_format(accepted):
    assert accepted.read_text() == VERSION_1


@pytest.mark.parametrize("saved", [VERSION_1, "\ufeff" + VERSION_1.replace("\n", "\r\n"), VERSION_1 + "\n" + VERSION_1])
def test_findings_in_it_are_left_out_and_counted(saved, accepted, cli, write):
    write(accepted, saved)
    run = cli()
    assert (run.status, run.out) == (0, "")
    assert run.err == "Checked 1 file: no findings. Left out 1 finding in the baseline.\n"


def test_it_survives_moved_rows_other_names_and_a_formatter(accepted, found, write, reuse, shell):
    write("a.py", "import os\n\n\n" + reuse.replace(" a ", " first ").replace("    b =", "    b   ="))
    assert shell("ruff", "format", "--no-cache", "--line-length=20", "a.py").status == 0
    assert found() == []
    assert len(found("--isolated")) == 1


@pytest.mark.parametrize("marker", [".git/HEAD", "src/pyproject.toml"])
def test_it_survives_a_new_root_for_the_project(marker, cli, write, reuse):
    write("src/pack/a.py", reuse)
    cli("--baseline=known.txt", "--write-baseline")
    write(marker)
    run = cli("--baseline=known.txt")
    assert (run.status, run.err) == (0, "Checked 1 file: no findings. Left out 1 finding in the baseline.\n")


def test_a_second_copy_of_the_fault_fails(accepted, found, write, reuse):
    write("a.py", reuse.replace("    return", "    c = jax.random.uniform(key, (2,))\n    return"))
    write("b.py", reuse)
    assert found() == ["a.py:7 KEY101", "b.py:6 KEY101"]


@pytest.mark.parametrize("change", [lambda path: path.write_text(""), lambda path: path.unlink()])
def test_it_says_when_entries_are_gone(change, accepted, cli, project):
    change(project / "a.py")
    run = cli()
    assert run.status == 0 and "1 entry of known.txt is gone" in run.err
    cli("--write-baseline")
    assert "KEY101" not in accepted.read_text() and "gone" not in cli().err


def test_a_run_keeps_the_entries_that_it_has_no_say_on(accepted, cli, write, reuse, legacy):
    write("b.py", legacy)
    for arguments in (["b.py"], ["--select=KEY4"]):
        assert "gone" not in cli(*arguments).err
        cli("--write-baseline", *arguments)
    write("a.py", reuse + "x = = 1\n")
    cli("--write-baseline", "--ignore=KEY001")
    assert cli("--write-baseline").status == 1, "a file that went unchecked is never accepted"
    assert [line.split()[:2] for line in accepted.read_text().splitlines()[1:]] == [
        ['"a.py"', "KEY101"],
        ['"b.py"', "KEY401"],
    ]


def test_it_holds_from_any_folder_and_for_every_front_end(accepted, found, write, reuse, shell, monkeypatch):
    assert found("--stdin-filename=a.py", stdin=reuse) == []
    assert keylint.check_paths(["a.py"]) == []
    assert shell("flake8", "--select=KEY").out == ""
    assert "KEY101" in shell("flake8", "--select=KEY", "--keylint-isolated").out
    monkeypatch.chdir(write("sub/empty.py").parent)
    assert found("..") == []


def test_the_flag_wins_and_any_file_name_fits(accepted, found, write, reuse):
    write('ü "x" KEY101 #\\.py', reuse)
    assert found("--baseline=lint/other.txt", "--write-baseline") == found("--baseline=lint/other.txt") == []
    assert len(found()) == 1


def test_accepted_findings_get_no_comment(accepted, cli, project, reuse):
    cli("--add-noqa")
    assert (project / "a.py").read_text() == reuse


@pytest.mark.parametrize(
    ("contents", "cause"),
    [
        (VERSION_1.replace("version 1", "version 2").encode(), "version 2"),
        (b"import jax\n", "does not start with"),
        (VERSION_1.encode() + b'"b.py" KEY101\n', "line 3 is not"),
        (VERSION_1.encode() + b"<<<<<<< HEAD\n", "merge conflict"),
        (VERSION_1.encode("utf-16"), "not in UTF-8"),
    ],
)
@pytest.mark.parametrize("flags", [[], ["--write-baseline"]])
def test_a_bad_baseline_is_an_error_and_is_left_as_it_is(contents, cause, flags, accepted, cli):
    accepted.write_bytes(contents)
    run = cli(*flags)
    assert run.status == 2 and "known.txt" in run.err and cause in run.err
    assert accepted.read_bytes() == contents


def test_a_read_only_baseline_is_not_written(accepted, cli, write, reuse):
    write("b.py", reuse)
    accepted.chmod(0o444)
    run = cli("--write-baseline")
    assert run.status == 2 and "read-only" in run.err and accepted.read_text() == VERSION_1


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        (["--baseline=absent.txt"], "make it with --write-baseline"),
        (["--baseline=."], "cannot be read"),
        (["--write-baseline"], "needs --baseline"),
        (["--baseline=new.txt", "--write-baseline", "--diff"], "cannot be used with"),
        (["--baseline=new.txt", "--write-baseline", "-"], "standard input"),
    ],
)
def test_wrong_flags_write_nothing(flags, cause, cli, project):
    run = cli(*flags)
    assert run.status == 2 and cause in run.err and not list(project.iterdir())


@pytest.mark.parametrize(
    ("imports", "call", "entries"),
    [
        (
            "import jax",
            "jax.random.PRNGKey",
            ["KEY107 355e45786376f637", "KEY107 37f1cca5a2149b9a", "KEY301 5d7bbfc8d3c066a4"],
        ),
        (
            "import jax; from jax.random import PRNGKey",
            "PRNGKey",
            ["KEY107 355e45786376f637", "KEY107 efb778ef0a58f2e5", "KEY301 baa7dbdfbf27d3f4"],
        ),
    ],
)
def test_it_survives_the_migration_of_a_call(imports, call, entries, cli, found, write):
    """The entries are as the first release of the format wrote them."""
    loop = "    for i in range(n):\n        print(jax.random.normal({}(seed + i)))\n"
    text = f"{imports}\ndef f(seed, n):\n" + loop.format(call) + loop.format("jax.random.key") + loop.format(call)
    path = write("a.py", text)
    write("pyproject.toml", '[tool.keylint]\nbaseline = "known.txt"\n')
    write("known.txt", "# keylint baseline, version 1\n" + "".join(f'"a.py" {entry}\n' for entry in entries))
    assert found("--ignore=KEY401") == []
    assert cli("--fix").status == 0 and "PRNGKey" not in path.read_text()
    assert cli().err == "Checked 1 file: no findings. Left out 3 findings in the baseline.\n"
    write("a.py", path.read_text() + loop.format("jax.random.key"))
    assert found() == ["a.py:10 KEY107"]


@pytest.mark.parametrize("rest", ["", "raw = K(0)[1]\n"])
def test_it_survives_the_migration_of_a_renamed_call(rest, accepted, cli, found, write):
    text = "from jax.random import PRNGKey as K, normal\ndef f(seed):\n    for i in range(3):\n"
    text += "        print(normal(K(seed + i)))\n" + rest
    path = write("a.py", text)
    cli("--write-baseline", "--ignore=KEY401")
    assert "KEY301" in accepted.read_text()
    cli("--fix", "--select=KEY401")
    assert path.read_text() != text and found("--ignore=KEY401") == []


@pytest.mark.parametrize("broken", [b"def draw(key):\n    return (key\n", b"def draw(key):\n    key +\n", b"\xff"])
def test_a_callers_entry_stays_while_its_helper_is_broken(broken, accepted, cli, write):
    helper = "import jax\ndef draw(key):\n    return jax.random.normal(key)\n"
    write("noise.py", helper)
    write("train.py", "import jax\nfrom noise import draw\ndef f(key):\n    return draw(key) + draw(key)\n")
    for text, is_kept in [(helper, True), (broken, True), ("def draw(key):\n    return 0\n", False)]:
        write("noise.py", text)
        cli("--write-baseline")
        assert ("train.py" in accepted.read_text()) == is_kept
