"""The command on a Python that lacks what Windows lacks."""


def test_checking_confirming_and_fixing(shell, write, reuse, legacy, monkeypatch, without_posix):
    monkeypatch.delenv("KEYLINT_CACHE_DIR")
    paths = [write(f"乱数/{index}.py", (legacy + reuse).replace("\n", "\r\n")) for index in range(8)]
    run = shell("keylint", "--jobs=2", "--fix", "--confirm", "--output-format=json")
    assert [(f["filename"], f["confirmation"]["verdict"]) for f in run.json] == [
        (f"乱数/{index}.py", "confirmed") for index in range(8)
    ]
    fixed = (legacy + reuse).replace("PRNGKey", "key").replace("\n", "\r\n").encode()
    assert all(path.read_bytes() == fixed for path in paths)
