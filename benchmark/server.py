"""Time the language server from an edit to its diagnostics, and watch its memory over many edits."""

import asyncio
import re
import statistics
import time
from contextlib import asynccontextmanager
from pathlib import Path

from timing import cost

# The files of about 1,000 lines, outside tests, that mention `random.` most in their packages.
FILES = ["numpyro/numpyro/infer/hmc.py", "numpyro/numpyro/handlers.py", "flax/flax/linen/attention.py"]
TIMED_EDITS = 40
ALL_EDITS = 1_000


def while_editing(executable, corpus, repeats):
    asyncio.run(_measure(executable, corpus, repeats))


async def _measure(executable, corpus, repeats):
    for name in FILES:
        path = corpus / name
        root = corpus / Path(name).parts[0]
        flake8 = [Path(executable).with_name("flake8"), "--select", "KEY", path]
        ours, theirs = [], []
        async with editing(executable, root, path) as (edit, megabytes):
            # They take turns, so that a busy spell on the machine slows them alike.
            for _ in range(repeats):
                ours += [await edit() for _ in range(TIMED_EDITS)]
                theirs.append(cost(flake8, root).wall)
            median, beside = statistics.median(ours), statistics.median(theirs)
            print(
                f"{name}, {len(path.read_bytes().splitlines()):,} lines: median {median * 1000:.0f} ms, "
                f"slowest {max(ours) * 1000:.0f} ms, {median / beside:.2f} x flake8 ({beside * 1000:.0f} ms)"
            )
            for done in range(len(ours) + 1, ALL_EDITS + 1) if name == FILES[0] else ():
                await edit()
                if done % 250 == 0:
                    print(f"  memory of both processes after {done:,} edits: {megabytes():.0f} MB")


@asynccontextmanager
async def editing(executable, root, path):
    """Gives a function that makes an edit and times it, and one that gives the resident memory."""
    import psutil
    from lsprotocol import types as lsp
    from pygls.lsp.client import LanguageClient

    client, published = LanguageClient("benchmark", "1"), asyncio.Queue()
    client.feature(lsp.TEXT_DOCUMENT_PUBLISH_DIAGNOSTICS)(lambda params: published.put_nowait(params))
    uri, text, version = path.absolute().as_uri(), path.read_text("utf-8"), 0
    # Each edit types a space into the next call that has a key, so no text comes twice and every one parses.
    rows = [row for row, line in enumerate(text.split("\n")) if re.search(r"^[^#>]*\(.*(key|rng).*\)$", line)]
    columns = {row: len(text.split("\n")[row].encode("utf-16-le")) // 2 - 1 for row in rows}

    async def diagnosed():
        params = await published.get()
        assert params.version == version and not any(each.code.startswith("KEY00") for each in params.diagnostics)

    async def edit():
        nonlocal version
        version += 1
        row = rows[version % len(rows)]
        cursor = lsp.Position(row, columns[row])
        change = lsp.TextDocumentContentChangePartial(lsp.Range(cursor, cursor), " ")
        start = time.perf_counter()
        name = lsp.VersionedTextDocumentIdentifier(version, uri)
        client.text_document_did_change(lsp.DidChangeTextDocumentParams(name, [change]))
        await diagnosed()
        return time.perf_counter() - start

    def megabytes():
        return sum(process.memory_info().rss for process in psutil.Process().children(recursive=True)) / 2**20

    await client.start_io(executable)
    await client.initialize_async(lsp.InitializeParams(lsp.ClientCapabilities(), root_uri=root.absolute().as_uri()))
    client.initialized(lsp.InitializedParams())
    client.text_document_did_open(lsp.DidOpenTextDocumentParams(lsp.TextDocumentItem(uri, "python", version, text)))
    await diagnosed()
    yield edit, megabytes
    await client.shutdown_async(None)
    client.exit(None)
    await client.stop()
