"""The parts of the protocol that only some clients rely on."""

import json
import re

from lsprotocol import types as lsp


def test_requests_out_of_turn_are_refused_with_the_protocols_codes(shell):
    cursor = {"line": 0, "character": 0}
    asked = {"textDocument": {"uri": "untitled:a"}, "range": {"start": cursor, "end": cursor}}
    action = {"method": "textDocument/codeAction", "params": asked | {"context": {"diagnostics": []}}}
    start = {"method": "initialize", "params": {"capabilities": {}}}
    requests = [action, start, start, {"method": "shutdown"}, action]
    messages = [
        {"method": "textDocument/didClose", "params": {"textDocument": asked["textDocument"]}},
        *({"id": number, **request} for number, request in enumerate(requests)),
        {"method": "exit"},
    ]
    bodies = (json.dumps({"jsonrpc": "2.0", **message}) for message in messages)
    run = shell("keylint-server", stdin="".join(f"Content-Length: {len(body)}\r\n\r\n{body}" for body in bodies))
    replies = [json.loads(body) for body in re.findall(r"\r\n\r\n(.*?)(?=Content-Length|\Z)", run.out)]
    assert [reply.get("error", {}).get("code") for reply in replies] == [-32002, None, -32600, None, -32600]
    assert (run.status, run.err) == (0, "")


def test_localhost_is_this_machine(editor, project, write):
    write("noise.py", "import jax\ndef add(key):\n    return jax.random.normal(key)\n")
    text = "from noise import add\ndef f(key):\n    return add(key) + add(key)\n"
    assert editor.found(editor.open(f"file://localhost{project}/a.py", text)) == ["3 KEY101"]


def test_a_client_without_action_literals_gets_commands(new_editor, project, legacy):
    with new_editor(literals=False) as editor:
        applied = []

        @editor.client.feature(lsp.WORKSPACE_APPLY_EDIT)
        def apply(params):
            applied.append(editor.applied(params))
            return lsp.ApplyWorkspaceEditResult(True)

        uri = editor.open(project / "a.py", legacy)
        command = editor.actions(uri, 3)["KEY401: use `jax.random.key`"]
        assert isinstance(command, lsp.Command) and editor.capabilities.code_action_provider is True
        chosen = lsp.ExecuteCommandParams(command.command, command.arguments)
        editor.wait(editor.client.workspace_execute_command_async(chosen))
        assert applied == [{uri: legacy.replace("PRNGKey", "key")}]

        editor.type(uri, "noise", "sample")
        editor.wait(editor.client.workspace_execute_command_async(chosen))
        assert len(applied) == 1 and editor.complaints.pop() == "keylint: the text has changed"


def test_the_server_needs_nothing_of_posix(new_editor, project, reuse, without_posix):
    with new_editor() as editor:
        assert editor.found(editor.open(project / "a.py", reuse)) == ["6 KEY101"]
