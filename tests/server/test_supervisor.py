"""A check that is interrupted, withdrawn or stuck must not spoil the next."""

import asyncio

import psutil
import pytest

from keylint.server import supervisor
from keylint.server.documents import Buffer, Diagnose, Document


@pytest.fixture
def request_for(project):
    return lambda text: Diagnose(Document(project / "a.py", (Buffer("a", 1, text),)), (), "utf-16")


def test_each_request_gets_its_own_reply(request_for, reuse, legacy, monkeypatch):
    async def scenario():
        worker = supervisor.Supervisor()

        async def begin(text):
            task = asyncio.create_task(worker.ask(request_for(text)))
            await asyncio.sleep(0.01)
            return task

        async def codes(text):
            return [each.code for each in (await worker.ask(request_for(text))).by_uri["a"]]

        interrupted = await begin(reuse)
        worker.interrupt()
        assert await interrupted is None
        (await begin(reuse * 20)).cancel()
        assert await codes(legacy) == ["KEY401"]

        psutil.Process(worker._process.pid).suspend()
        with monkeypatch.context() as patch, pytest.raises(supervisor.WorkerError, match="did not end within"):
            patch.setattr(supervisor, "MAX_SECONDS", 0.1)
            await codes(legacy)
        assert await codes(reuse) == ["KEY101"]
        worker._stop()

    asyncio.run(scenario())
