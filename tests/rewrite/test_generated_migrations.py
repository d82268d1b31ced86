"""On generated programs of several files, `--fix` changes nothing that is printed, and migrates most that it can."""

import shutil

import pytest

from .relay_generator import generate

SEEDS = range(60)


@pytest.fixture
def lay_out(project, write):
    def lay_out(files):
        for path in project.iterdir():
            shutil.rmtree(path) if path.is_dir() else path.unlink()
        for name, text in files.items():
            write(name, text)

    return lay_out


def test_a_relayed_key_migrates_only_if_nothing_looks_inside(lay_out, cli, printed, project):
    migrated = []
    for seed in SEEDS:
        program = generate(seed)
        lay_out(program.files)
        before = printed()
        cli("--select=KEY401", "--fix")
        is_migrated = "PRNGKey" not in (project / "seeds.py").read_text()
        assert not (is_migrated and program.looks_inside), seed
        assert printed() == before, seed
        migrated += [] if program.looks_inside else [is_migrated]
    assert sum(migrated) >= 0.7 * len(migrated) > 0


def test_looking_inside_tells_a_typed_key_from_a_raw_one(lay_out, printed):
    for seed in SEEDS:
        program = generate(seed)
        lay_out(program.files)
        before = printed()
        lay_out({name: text.replace("PRNGKey", "key") for name, text in program.files.items()})
        try:
            after = printed()
        except (TypeError, IndexError, AttributeError, NotImplementedError):
            after = None
        assert (after != before) == program.looks_inside, seed
