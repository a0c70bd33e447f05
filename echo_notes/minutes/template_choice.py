"""Which templates a transcript gets: by frontmatter, tags, keywords near the link, or default."""

import re
from collections.abc import Iterator

from echo_notes.core.errors import UsageError, about
from echo_notes.core.files import fold
from echo_notes.core.progress import report, warn
from echo_notes.core.strings import HAN, as_list, simplified
from echo_notes.core.writer import read_text
from echo_notes.minutes.template import Template
from echo_notes.minutes.template_store import TemplateStore
from echo_notes.vault.links import find_links, find_tags, leads_to
from echo_notes.vault.properties import body_start, read_properties
from echo_notes.vault.transcript_file import TranscriptFile

_KEYS = ("echo_notes_analysis_template", "echo_notes_template", "analysis_template")
_LINES_EACH_SIDE = 3


def choose_templates(file: TranscriptFile, note: str | None, default: str) -> list[str]:
    """Ids from the first rule that matches an enabled template."""
    store = TemplateStore(file.vault)
    enabled = [template for template in store.readable() if template.enabled]
    note = note or file.source_note()
    text = read_text(file.vault.path(note)) if note else ""
    with about(note):
        named = [*_named(file.properties()), *_named(read_properties(text))]
        tags = {_plain(tag) for tag in find_tags(text)}
    near = f" {_plain(_near_link(file, note, text))} " if note else ""
    chosen = (
        list(dict.fromkeys(_usable(store, named)))
        or [t.id for t in enabled if tags & {_plain(t.id), *_keywords(t)}]
        or [t.id for t in enabled if any(_occurs(keyword, near) for keyword in _keywords(t))]
        or list(_usable(store, [default]))
        or [template.id for template in enabled[:1]]
    )
    if not chosen:
        report("Every template is disabled, so there are no minutes. See `echo-notes templates`.")
    return chosen


def _named(properties: dict[str, object]) -> list[str]:
    return [name for key in _KEYS for name in as_list(properties.get(key))]


def _usable(store: TemplateStore, names: list[str]) -> Iterator[str]:
    for name in names:
        try:
            template = store.load(store.find(name))
        except UsageError as error:
            warn(error)
            continue
        if template.enabled:
            yield template.id
        else:
            report(f"{template.id} is disabled; `echo-notes templates enable` turns it on.")


def _near_link(file: TranscriptFile, note: str, text: str) -> str:
    recording = file.recording_path()
    link = next((k for k in find_links(text) if leads_to(file.vault, k, note, recording)), None)
    if not link:
        return ""
    above = text[body_start(text) : link.offset].rsplit("\n", _LINES_EACH_SIDE + 1)
    # Our own link below the audio must not push a keyword out of reach on the second run.
    lines = text[link.offset :].split("\n", _LINES_EACH_SIDE + 3)[: _LINES_EACH_SIDE + 3]
    ours = ("> [!note] Audio transcription", "> [!note] 音频转写稿")
    below = [lines[0], *(x for x in lines[1:] if ".transcript" not in x and x.strip() not in ours)]
    return "\n".join(above[-_LINES_EACH_SIDE - 1 :] + below[: _LINES_EACH_SIDE + 1])


def _keywords(template: Template) -> set[str]:
    return {_plain(keyword) for keyword in (template.name, *template.keywords)} - {""}


def _plain(text: str) -> str:
    """The folded words of a text, so that `Sales call` and the tag `sales-call` are alike."""
    return re.sub(r"[\W_]+", " ", simplified(fold(text))).strip()


def _occurs(keyword: str, text: str) -> bool:
    if keyword not in text:
        return False
    letter = rf"[^\W{HAN}]"
    start, end = (
        letter if re.match(letter, edge) else "(?!)" for edge in (keyword[0], keyword[-1])
    )
    return bool(re.search(rf"(?<!{start}){re.escape(keyword)}s?(?!{end})", text))
