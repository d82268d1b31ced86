"""A worker's death costs one item."""

import json

PROGRAM = """
import json, os, signal
from keylint.run.workers import Death, in_workers

def square(number):
    if number % 10 == 3:
        os.kill(os.getpid(), signal.SIGKILL)
    return number * number

def prepare():
    return square

if __name__ == "__main__":
    results = sorted(in_workers(prepare, range(30), 3))
    print(json.dumps([result.cause if isinstance(result, Death) else result for _, result in results]))
"""


def test_every_other_item_is_done(shell, write, start_method):
    results = json.loads(shell("python", write("program.py", PROGRAM)).out)
    assert [result if isinstance(result, int) else result[:6] for result in results] == [
        "Killed" if number % 10 == 3 else number * number for number in range(30)
    ]
