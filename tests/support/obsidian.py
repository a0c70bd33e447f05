"""What Obsidian, its linter and its sync do to a vault."""

import posixpath
import re
import shutil

from echo_notes.vault.folder import Vault

_LINK = re.compile(r"\[\[([^\[\]#|\n]+)")
_FENCED = re.compile(r"(?s)(```.*?```|\A---\n.*?\n---\n)")


def notes(vault):
    return sorted(vault.root.rglob("*.md"))


def move(vault, old, new):
    """A file or a folder, with each link to it rewritten."""
    vault.clear_listing()
    moved = {p: new + p[len(old) :] for p in vault.files if p == old or p.startswith(f"{old}/")}
    moved |= {p.removesuffix(".md"): to.removesuffix(".md") for p, to in moved.items()}
    vault.path(new).parent.mkdir(parents=True, exist_ok=True)
    vault.path(old).rename(vault.path(new))
    for note in notes(vault):
        _rewrite(note, lambda text: _LINK.sub(lambda n: f"[[{moved.get(n[1], n[1])}", text))
    vault.clear_listing()
    return new


def duplicate(vault, path):
    stem, extension = posixpath.splitext(path)
    copy = next(p for n in range(1, 99) if not vault.path(p := f"{stem} {n}{extension}").exists())
    shutil.copy(vault.path(path), vault.path(copy))
    vault.clear_listing()
    return copy


def linted(text):
    """Underscores for strong text, stars for lists and emphasis, straight quotes, and tabs."""

    def prose(part):
        part = re.sub(r"(?m)^_(.*)_$", r"*\1*", part).replace("**", "__")
        part = re.sub(r"(?m)^( *)- ", lambda sign: "\t" * (len(sign[1]) // 4) + "* ", part)
        return part.translate(str.maketrans("“”‘’", "\"\"''"))

    return "".join(own if n % 2 else prose(own) for n, own in enumerate(_FENCED.split(text)))


def lint(vault):
    for note in notes(vault):
        _rewrite(note, linted)


def sync(vault, root):
    """To another computer, with the default settings: neither JSON nor hidden folders."""
    (root / ".obsidian").mkdir(parents=True, exist_ok=True)
    other = Vault(root.resolve(), vault.notes)
    vault.clear_listing()
    carried = [path for path in vault.files if not path.endswith(".json")]
    for path in set(other.files).difference(carried):
        if not path.endswith(".json"):
            other.path(path).unlink()
    for path in carried:
        other.path(path).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy2(vault.path(path), other.path(path))
    other.clear_listing()
    return other


def dead_links(vault):
    """Run logs are history, and may name what is gone."""
    vault.clear_listing()
    files = set(vault.files)
    return [
        (note.name, target)
        for note in notes(vault)
        for target in _LINK.findall(note.read_text())
        if not ({target, f"{target}.md"} & files or "Logs" in note.parent.name)
    ]


def _rewrite(note, change):
    if (text := change(before := note.read_bytes().decode())) != before:
        note.write_bytes(text.encode())
