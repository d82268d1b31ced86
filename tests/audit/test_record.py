"""A record's file: the sample of each version, bad files, other checkouts and generators, and the cap on its size."""

import shutil
import zlib
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from keylint_audit.command import main
from keylint_audit.record import file, process, run
from keylint_audit.record.draws import Origin, Sampler
from keylint_audit.record.prints import Generator
from keylint_audit.record.stacks import Frame

SAMPLES = Path(__file__).parent / "records"
FIRST = (SAMPLES / "first.v1.keys").read_bytes()


@pytest.fixture
def compare(project, capfd):
    shutil.copytree(SAMPLES, project, dirs_exist_ok=True)

    def compare(*names, output_format="concise"):
        status = main([f"--output-format={output_format}", *(f"--against={name}" for name in names)])
        return status, capfd.readouterr().err.splitlines()

    return compare


def recorded(count, generator="threefry2x32"):
    record = run.Record()
    origin = Origin((Frame("a.py", owner="user"),), Sampler("bits", "bits"))
    number = record.open_ledger().number(origin, Generator(generator, 2), (), 0)
    record.ledger.draw(number, np.arange(2 * count, dtype=np.uint32).reshape(count, 1, 2), 1)
    return record.ended()


def test_version_1_is_read_in_another_checkout_and_after_edits(compare, write):
    write("train.py", "\ufeff\r\n\r\n" + (SAMPLES / "train.py").read_text().replace("\n", "  # edited\r\n"))
    status, (weights, noise, closing) = compare("resumed.v1.keys", "first.v1.keys")
    assert (status, closing) == (1, "Compared 8 draws: 1 error, 1 note.")
    assert weights.startswith("train.py:9:10: KEY602 `normal` in resumed.v1.keys draws from the same keys")
    assert noise == (
        "train.py:12:15: KEY602 `normal` in resumed.v1.keys replays first.v1.keys from its first step on,"
        " as after a resume (3 keys)"
    )


def test_version_1_holds_the_keys_as_they_are_stored_today():
    [first] = process.load(SAMPLES / "first.v1.keys")
    # The words of `split(key(0))[0]`.
    assert Generator("threefry2x32", 2).prints(np.uint32([1797259609, 2579123966]))[0] in first.rows["key"]


@pytest.mark.parametrize("output_format", ["full", "json", "sarif"])
def test_it_says_which_lines_it_could_not_find(output_format, compare, write):
    write("train.py", "other = 'code'\n" * 20)
    status, lines = compare("first.v1.keys", "resumed.v1.keys", output_format=output_format)
    assert status == 1
    assert lines[-1].startswith("Not found again, and so given as recorded: lines of ")
    assert not any("other = " in line for line in lines)


def test_a_comment_added_later_silences_it(compare, write):
    write("train.py", (SAMPLES / "train.py").read_text().replace("(subkey)", "(subkey)  # noqa: KEY602"))
    status, lines = compare("first.v1.keys", "resumed.v1.keys")
    assert (status, lines[-1]) == (0, "Left out 3 repeats that comments or settings silence.")


def test_it_says_that_another_generator_cannot_be_compared(compare):
    process.save(Path("other.keys"), [recorded(3, "philox4x32")])
    status, lines = compare("first.v1.keys", "other.keys")
    assert status == 0
    assert lines[-1] == "Not compared: the draws of other.keys with philox4x32, a generator that no other run used."


@pytest.mark.parametrize(
    "contents, cause",
    [
        (b"", "the file is empty"),
        (b"\x80\x04pickle", "not a record"),
        (FIRST[:20], "cut short"),
        (FIRST[:-1], "cut short"),
        (FIRST + b"\n", "damaged"),
        (FIRST[:-1] + bytes([FIRST[-1] ^ 1]), "damaged: its checksum is wrong"),
        (FIRST.replace(b"record 1", b"record 2", 1), "version 2, and this keylint reads up to 1"),
        (b"keylint-record 1 99999999999 00000000\n", "none is larger than"),
        (b"keylint-record 1 5 %08x\n[{}]\n" % zlib.crc32(b"[{}]\n"), "damaged"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_record_is_refused_with_its_cause(contents, cause, compare, write):
    write("bad.keys", contents)
    status, [line] = compare("first.v1.keys", "bad.keys")
    assert status == 2
    assert "bad.keys: " in line and cause in line


def test_a_write_that_fails_leaves_the_old_record(compare, monkeypatch):
    def interrupt(*_):
        raise KeyboardInterrupt

    monkeypatch.setattr(Path, "replace", interrupt)
    with pytest.raises(KeyboardInterrupt):
        file.write(Path("first.v1.keys"), [b"new"])
    assert Path("first.v1.keys").read_bytes() == FIRST
    assert not list(Path().glob(".*.tmp"))


def test_many_processes_are_sampled_to_the_cap_by_the_same_keys():
    one = recorded(1000)
    small, *large = process.within([recorded(10), one, replace(one)], 512)
    assert (len(small.rows["key"]), small.facts.thinned) == (10, 0)
    assert 100 < len(large[0].rows["key"]) <= 251 and large[0].facts.thinned
    assert large[0].rows["key"].tolist() == large[1].rows["key"].tolist()
