"""`keylint-server`, a language server on standard input and output."""

import argparse
from collections.abc import Sequence
from importlib import metadata, util


def main(arguments: Sequence[str] | None = None) -> int:
    version = metadata.version("keylint")
    parser = argparse.ArgumentParser(
        prog="keylint-server", description="keylint's language server. An editor starts it."
    )
    parser.add_argument("--version", action="version", version=f"keylint-server {version}")
    parser.add_argument("--stdio", action="store_true", help="changes nothing; some clients always pass it")
    parser.parse_args(arguments)
    if util.find_spec("pygls") is None:
        parser.exit(2, "keylint-server needs pygls: install keylint with its extra, as `keylint[server]`\n")

    from keylint.server.protocol import serve

    return serve(version)
