"""What has to be the same after faults as without them."""

import re
import sqlite3
from contextlib import closing
from difflib import unified_diff

from echo_notes.search.store import index_file
from tests.support.faults.editor import TYPED

# The time of writing, the number of a request, and a digest over both.
_INCIDENTAL = re.compile(r"\d{4}-\d\d-\d\dT[\d:.]+Z|trace-\d+|(?<=seal:1 text=)\w+")


def vault_state(root):
    """Every file, hidden ones too, but for the run log and the lines that the editor typed."""
    return {
        str(path.relative_to(root)): _INCIDENTAL.sub("*", TYPED.sub("", text))
        for path in root.rglob("*")
        if path.is_file() and "Logs" not in path.parent.name
        for text in [path.read_bytes().decode(errors="surrogateescape")]
    }


def differences(expected, found):
    for path in sorted(expected.keys() | found.keys()):
        if path not in expected or path not in found:
            yield f"{path} is {'missing' if path in expected else 'left over'}."
        elif expected[path] != found[path]:
            lines = unified_diff(expected[path].splitlines(), found[path].splitlines(), n=0)
            yield "\n".join([f"{path} differs:", *list(lines)[2:12]])


def index_state(vault):
    """Each passage with its vector, and the passages that each keyword leads to."""
    with closing(sqlite3.connect(index_file(vault))) as db:
        db.execute("CREATE VIRTUAL TABLE temp.terms USING fts5vocab(main, words, instance)")

        queries = [
            "SELECT path, plain, vector FROM passages p JOIN files f ON f.id = p.file "
            "LEFT JOIN vectors v ON v.digest = p.digest",
            "SELECT term, digest FROM terms LEFT JOIN passages p ON doc = p.id",
        ]
        return [sorted(map(repr, db.execute(query))) for query in queries]
