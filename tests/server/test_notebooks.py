"""Notebooks, whose cells are buffers of their own."""

from lsprotocol import types as lsp


def cells(editor, path, **texts):
    """A cell whose name starts with another language's is in that language."""
    languages = {name: name if name in ("markdown", "sql") else "python" for name in texts}
    items = [editor.item(f"vscode-notebook-cell:{path}#{name}", texts[name], languages[name]) for name in texts]
    kinds = {"markdown": lsp.NotebookCellKind.Markup}
    return [lsp.NotebookCell(kinds.get(i.language_id, lsp.NotebookCellKind.Code), i.uri) for i in items], items


def test_cells_are_checked_as_one_module_through_edits_and_moves(editor, project):
    path = project / "a.ipynb"
    listed, items = cells(
        editor,
        path,
        markdown="# Not (Python",
        first="%pip install jax\nimport jax\nkey = jax.random.PRNGKey(0)",
        sql="select * from (",
        second="a = jax.random.normal(key)",
        third="!ls\n'😀'; b = jax.random.uniform(key)",
    )
    _, first, _, second, third = uris = [item.uri for item in items]
    client, notebook = editor.client, lsp.NotebookDocument(path.as_uri(), "jupyter-notebook", 1, listed)

    def change(**changes):
        event = lsp.NotebookDocumentChangeEvent(cells=lsp.NotebookDocumentCellChanges(**changes))
        name = lsp.VersionedNotebookDocumentIdentifier(2, notebook.uri)
        client.notebook_document_did_change(lsp.DidChangeNotebookDocumentParams(name, event))

    def type_in(uri, old, new):
        change(text_content=[lsp.NotebookDocumentCellContentChanges(*editor.typed(uri, old, new))])

    assert editor.capabilities.notebook_document_sync
    client.notebook_document_did_open(lsp.DidOpenNotebookDocumentParams(notebook, items))
    assert list(map(editor.found, uris)) == [[], ["3 KEY401"], [], [], ["2 KEY101"]]
    [reuse] = editor.diagnostics(third)
    assert editor.between(editor.texts[third], reuse.range) == "key"
    assert reuse.related_information[0].location.uri == second
    cursor = lsp.HoverParams(lsp.TextDocumentIdentifier(third), reuse.range.start)
    shown = editor.wait(client.text_document_hover_async(cursor)).contents.value
    assert "- PRNGKey(0)  (line 3 of cell 2)\nIt is used by:\n- normal(key)  (line 1 of cell 4)" in shown
    silenced = editor.applied(editor.actions(third, 2)["KEY101: add a noqa comment"])
    assert silenced == {third: editor.texts[third] + "  # noqa: KEY101"}
    [fix_all] = editor.actions(third, only=["source.fixAll"]).values()
    assert editor.applied(fix_all) == {first: editor.texts[first].replace("PRNGKey", "key")}

    type_in(second, "(key)", "(key)\nprint(a,")
    assert (editor.found(second), editor.found(third)) == (["2 KEY001"], ["2 KEY101"])
    type_in(second, "print(a,", "")

    [new], [item] = cells(editor, path, new="c = jax.random.bits(key)")
    array = lsp.NotebookCellArrayChange(3, 2, [new, listed[3]])
    change(structure=lsp.NotebookDocumentCellChangeStructure(array, [item], [lsp.TextDocumentIdentifier(third)]))
    editor.comes_to(second, ["1 KEY101"])
    assert editor.found_now(third) == editor.found(item.uri) == []

    closed = [lsp.TextDocumentIdentifier(uri) for uri in editor.texts]
    editor.texts.clear()
    name = lsp.NotebookDocumentIdentifier(notebook.uri)
    client.notebook_document_did_close(lsp.DidCloseNotebookDocumentParams(name, closed))
    editor.comes_to(second, [])


def test_a_notebook_that_comes_as_one_text_sees_its_real_neighbours(editor, project, write):
    write("work/helper.py", "def ignore(key):\n    return 0\n")
    text = "import jax\nfrom helper import ignore\nk = jax.random.key(0)\nignore(k)\n" + "x = jax.random.bits(k)\n" * 2
    assert editor.found(editor.open(project / ".virtual_documents/work/a.ipynb", text)) == ["6 KEY101"]
