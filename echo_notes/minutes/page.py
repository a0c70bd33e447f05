"""Minutes in a transcript's note, as the plugin's analysis block, with their evidence beside it."""

import re
from collections.abc import Iterator, Mapping
from typing import Literal, NamedTuple

from echo_notes.core.errors import EchoNotesError, UsageError, about
from echo_notes.core.lines import Line
from echo_notes.core.locks import lock
from echo_notes.core.progress import report
from echo_notes.core.stored import write_stored
from echo_notes.core.strings import as_list, clock, one_line
from echo_notes.core.transcript import Transcript
from echo_notes.core.wording import LABELS
from echo_notes.core.writer import keep_revision, read_text, update
from echo_notes.minutes.action_status import sync_ticks, with_ticks
from echo_notes.minutes.corrections import Replacement, replacements
from echo_notes.minutes.merge import merge_minutes, recoded
from echo_notes.minutes.parsing import ShownMinutes
from echo_notes.minutes.rendering import page_parts, render_minutes
from echo_notes.minutes.stored import (
    Analysis,
    SavedAnalyses,
    item_block,
    read_analyses,
    template_ids_in,
)
from echo_notes.minutes.template import Template
from echo_notes.minutes.template_store import TemplateStore
from echo_notes.vault.blocks import escape, is_edited, resealed, sealed_input
from echo_notes.vault.details import MINUTES_TITLE, with_minutes_title
from echo_notes.vault.properties import (
    Value,
    body_start,
    read_properties,
    timestamp,
    write_properties,
)
from echo_notes.vault.transcript_file import TranscriptFile
from echo_notes.vault.transcript_format import ANALYSIS_BLOCK, TRANSCRIPT_BLOCK, with_quotable_turns

Event = Literal["pending", "done", "failed"]
_PROVIDER_FIELD = re.compile(r"\[echo_notes_analysis_provider:: *([^\]\n]+)\]")


def is_current(file: TranscriptFile, template: Template, made_from: str) -> bool:
    return sealed_input(_on_page(file, template)) == made_from


def written_by(file: TranscriptFile, template: Template) -> str | None:
    """The provider of the minutes on the page, ours or the plugin's."""
    found = _PROVIDER_FIELD.search(_on_page(file, template))
    return found[1] if found else None


def save_analysis(
    file: TranscriptFile, transcript: Transcript, template: Template, analysis: Analysis
) -> None:
    """Write minutes into the note, keeping what the user added, reworded, deleted or ticked."""
    labels = LABELS[file.vault.notes.label_language]
    update(file.file, lambda text: with_minutes_title(text, analysis.title), create=False)
    fresh = render_minutes(file, transcript, template, analysis)
    item = item_block(template.id)

    def change(text: str) -> str:
        shown = ShownMinutes(file, text, saved)
        if item.span(text) and template.id not in shown.by_template:
            report(f"The plugin's minutes are kept in {keep_revision(file.file).name}.")
        body, written.by_template[template.id] = merge_minutes(shown, template.id, fresh, analysis)
        block = ANALYSIS_BLOCK.read(text) or f"# {labels['analysis_title']} {escape(file.name)}"
        block = item.write(block, body).rstrip("\n")
        below = TRANSCRIPT_BLOCK.span(text)
        text = ANALYSIS_BLOCK.write(text, block, before=below[0] if below else body_start(text))
        text = with_quotable_turns(with_ticks(ShownMinutes(file, text, written), closed))
        write_stored(file.analysis_file, written)
        return _with_event(text, template.id, "done", analysis.provider, analysis.model)

    with lock("writer"):
        closed, saved = sync_ticks(file), read_analyses(file)
        written = SavedAnalyses(by_template=dict(saved.by_template))
        update(file.file, change, create=False)


def shown_minutes(file: TranscriptFile) -> dict[str, str]:
    """Each template's minutes as the note has them. What belongs to none has an empty key."""
    with about(file.file):
        rest = ANALYSIS_BLOCK.read(read_text(file.file)) or ""
        found = {key: item_block(key).read(rest) or "" for key in template_ids_in(rest)}
    for key in found:
        rest = item_block(key).remove(rest)
    rest = re.sub(r"\A# .*", "", rest).strip()
    return found | ({"": rest} if rest else {})


def chosen_minutes(file: TranscriptFile, name: str | None) -> str:
    """The key of the minutes in the template with this id or name, or else of the first."""
    if not (shown := shown_minutes(file)):
        raise UsageError(f"{file.path} has no minutes yet. Run `echo-notes analyze` on it.")
    key = (
        next(iter(shown))
        if not name
        else name
        if name in shown
        else TemplateStore(file.vault).find(name)
    )
    if key not in shown:
        raise UsageError(f"It has no minutes in the template {key}.")
    return key


def tick_line(file: TranscriptFile, line: str, is_ticked: bool) -> None:
    """Set the box of the item in the minutes that has this text, as the user could by hand."""
    box = re.compile(rf"(?m)^([ \t]*[-*+] +)\[.\](?= +{re.escape(line)}[ \t]*$)")

    def change(text: str) -> str:
        mark = "x" if is_ticked else " "
        body, found = box.subn(rf"\1[{mark}]", ANALYSIS_BLOCK.read(text) or "")
        if not found:
            raise EchoNotesError("That line was changed meanwhile. Look at it again.")
        return ANALYSIS_BLOCK.write(text, body)

    update(file.file, change, create=False)


def redraw(file: TranscriptFile, revised: dict[str, Analysis]) -> None:
    """Save revised minutes. Only lines that differ change, so the user's edits and ticks stay."""
    saved = read_analyses(file)

    def change(text: str) -> str:
        for key, analysis in revised.items():
            if (body := item_block(key).read(text)) is not None:
                after = redrawn(file, body, saved.by_template[key], analysis)
                shown = ShownMinutes(file, text, saved)
                after = recoded(shown, key, body, after, analysis.sections)
                text = item_block(key).write(text, resealed(body, after))
        return with_quotable_turns(text)

    update(file.file, change, create=False)
    write_stored(file.analysis_file, SavedAnalyses(by_template=revised))


def record_event(
    file: TranscriptFile, template_id: str, event: Event, provider: str, model: str, error: str = ""
) -> None:
    def change(text: str) -> str:
        done = as_list(read_properties(text).get("analysis_done_template_ids"))
        if event == "done" and template_id in done:
            return text
        return _with_event(text, template_id, event, provider, model, error)

    update(file.file, change, create=False)


def remove_minutes(file: TranscriptFile, template_id: str) -> None:
    """Take one template's minutes off the page. Edited ones are kept in a backup."""
    item = item_block(template_id)

    def change(text: str) -> str:
        if (body := item.read(text)) is None:
            raise UsageError(f"It has no minutes in the template {template_id}.")
        if is_edited(body):
            report(f"The earlier {file.path} is kept as {keep_revision(file.file).name}.")
        rest = item.remove(ANALYSIS_BLOCK.read(text) or "").strip("\n")
        is_last = not re.sub(r"\A# .*", "", rest).strip()
        text = ANALYSIS_BLOCK.remove(text) if is_last else ANALYSIS_BLOCK.write(text, rest)
        before, values = read_properties(text), dict[str, Value]()
        for key in (own for own in before if own.startswith("analysis_") and own != MINUTES_TITLE):
            if key.endswith("template_ids"):
                values[key] = [own for own in as_list(before[key]) if own != template_id] or None
            elif is_last:
                values[key] = None
        return write_properties(text, values)

    with lock("writer"):
        saved = read_analyses(file).by_template
        update(file.file, change, create=False)
        if saved.pop(template_id, None):
            write_stored(file.analysis_file, SavedAnalyses(by_template=saved))


def _on_page(file: TranscriptFile, template: Template) -> str:
    with about(file.file):
        return item_block(template.id).read(read_text(file.file)) or ""


def _with_event(
    text: str, template_id: str, event: Event, provider: str, model: str, error: str = ""
) -> str:
    """Bring the plugin's lifecycle frontmatter up to date."""
    before, now = read_properties(text), timestamp()

    def listed(state: Event) -> list[str]:
        ids = as_list(before.get(f"analysis_{state}_template_ids"))
        others = [own for own in ids if own != template_id]
        return [*others, template_id] if state == event else others

    pending, done, failed = listed("pending"), listed("done"), listed("failed")
    failure = "partial_failed" if done else "failed"
    status = "pending" if pending else failure if failed else "done"
    values: dict[str, Value] = {
        "status": f"analysis_{status}",
        "template_ids": list(
            dict.fromkeys([*as_list(before.get("analysis_template_ids")), template_id])
        ),
        "pending_template_ids": pending,
        "done_template_ids": done,
        "failed_template_ids": failed,
        "provider": provider,
        "model": model,
        "started_at": now if event == "pending" else before.get("analysis_started_at", now),
        "updated_at": now,
        "completed_at": None if pending else now,
        "error": (one_line(error) or before.get("analysis_error")) if failed else None,
    }
    return write_properties(
        text, {f"analysis_{key}": value or None for key, value in values.items()}
    )


class _Change(NamedTuple):
    pattern: re.Pattern[str]
    text: str
    corrections: tuple[Replacement, ...] = ()
    """For the words before the pattern."""


def redrawn(file: TranscriptFile, body: str, before: Analysis, after: Analysis) -> str:
    """The Markdown updated to `after`. A reworded line gets only corrections and its new ending."""
    old, new = page_parts(file, before.speakers), page_parts(file, after.speakers)
    heads, claims, endings = list[_Change](), list[_Change](), list[_Change]()
    for was, now, is_possible in _pairs(before, after):
        old_mark, new_mark = (old.reason, new.reason) if is_possible else (old.mark, new.mark)
        cited = _citations(was, before.speakers) + re.escape(old_mark(was))
        ending = new.citations(now) + new_mark(now)
        claims.append(_change(re.escape(old.claim(was)) + cited, new.claim(now) + ending))
        corrections = (
            own
            for said, today in zip(was.evidence, now.evidence, strict=True)
            for own in replacements(said.quote, today.quote)
            if own.changes_meaning
        )
        endings += [_Change(re.compile(cited), ending, tuple(corrections))] if was.evidence else []
        if was.topic and now.topic:
            heads.append(_change(f"^{re.escape(old.heading(was.topic))}$", new.heading(now.topic)))
            heads.append(_change(re.escape(old.lead(was.topic)), new.lead(now.topic)))
    rows = (_changed(row, heads) or row for row in body.split("\n"))
    return "\n".join(_changed(row, claims) or _changed(row, endings) or row for row in rows)


def _pairs(before: Analysis, after: Analysis) -> Iterator[tuple[Line, Line, bool]]:
    for old, new in zip(before.sections, after.sections, strict=True):
        yield from ((*pair, False) for pair in zip(old.lines, new.lines, strict=True))
        yield from ((*pair, True) for pair in zip(old.possible, new.possible, strict=True))


def _citations(line: Line, speakers: Mapping[str, str]) -> str:
    """A pattern for a line's citations by speaker and time, wherever their links lead."""
    each = []
    for said in line.evidence:
        name = escape(speakers.get(said.speaker_id or "", ""))
        time = f"(?:{clock(said.start_s)}|{clock(int(said.start_s))})"  # formerly rounded down
        link = rf"(?:\[\[[^\[\]|]*\|{time}\]\]|\[{time}\]\([^()]*\)|{time})"
        each.append(f"(?:{re.escape(name)} )?{link}")
    return f" — {each[0]}(?:, (?:{'|'.join(each)}))*" if each else ""


def _change(pattern: str, text: str) -> _Change:
    return _Change(re.compile(pattern), text)


def _changed(row: str, changes: list[_Change]) -> str | None:
    """Apply the change that matches most of the row, as one line may be the start of another."""
    fitting = [(found, own) for own in changes if (found := own.pattern.search(row))]
    if not fitting:
        return None
    found, change = max(fitting, key=lambda pair: len(pair[0][0]))
    start = row[: found.start()]
    for correction in change.corrections:
        start = correction.in_markdown.applied(start)
    return start + change.text + row[found.end() :]
