"""The process in which snippets run: pickled claims on standard input, outcomes on standard output."""

import faulthandler
import gc
import pickle
import sys
from contextlib import suppress

from keylint_runtime.claims import MAX_MEMORY, Claim, Outcome
from keylint_runtime.executor.project import Project
from keylint_runtime.verdicts import judge


def answer(claim: Claim, project: Project) -> Outcome:
    try:
        return judge(claim, project)
    except MemoryError:
        return Outcome("inconclusive", f"the snippet needs more than {MAX_MEMORY // 2**20} MB of memory")
    except Exception as error:
        # One finding must not cost the others their verdicts.
        return Outcome("inconclusive", f"the executor failed: {type(error).__name__}: {error}")


def serve(seconds: float) -> None:
    # Windows has no `resource`, and macOS refuses this limit.
    with suppress(ImportError, ValueError, OSError):
        import resource

        limit = min(limit for limit in (MAX_MEMORY, *resource.getrlimit(resource.RLIMIT_AS)) if limit > 0)
        resource.setrlimit(resource.RLIMIT_AS, (limit, limit))
    sys.setrecursionlimit(3000)
    # Syntax trees are many small objects that stay, and the collector would visit them over and over.
    gc.set_threshold(100_000)
    project = Project()
    while sys.stdin.buffer.peek(1):  # type: ignore[union-attr]
        claim = pickle.load(sys.stdin.buffer)
        # This watchdog needs no interpreter lock, so it also ends a built-in that never returns.
        faulthandler.dump_traceback_later(seconds, exit=True)
        outcome = answer(claim, project)
        faulthandler.cancel_dump_traceback_later()
        pickle.dump(outcome, sys.stdout.buffer)
        sys.stdout.buffer.flush()


if __name__ == "__main__":
    serve(float(sys.argv[1]))
