"""The page that lists the actions of all minutes. Its ticks and theirs are kept in step."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from itertools import groupby
from typing import NamedTuple

from echo_notes.core.errors import about
from echo_notes.core.lines import Line, is_past
from echo_notes.core.strings import fingerprint
from echo_notes.core.wording import LABELS
from echo_notes.core.writer import read_text, update
from echo_notes.memory.pages.lines import INDENT, EntryFormatter
from echo_notes.memory.pages.page import ACTIONS_BLOCK, GeneratedPage, with_strays
from echo_notes.memory.store.cache import column, memoised, signature
from echo_notes.memory.store.memory_store import MemoryStore
from echo_notes.memory.store.subjects import resolve, speaker_subject
from echo_notes.minutes.action_status import closed_among, closed_path, closes, distinct, sync_ticks
from echo_notes.minutes.parsing import ShownMinutes
from echo_notes.minutes.revision import follow_corrections
from echo_notes.vault.blocks import bare_words, escape
from echo_notes.vault.citations import Moment
from echo_notes.vault.finding import ANALYSIS_SUFFIX, base_of
from echo_notes.vault.transcript_file import TranscriptFile
from echo_notes.vault.transcript_format import is_unfinished

# The id ends in the state that was written, so that a box which differs from it is the user's.
BOX = re.compile(
    r"^\s*[-*+] +\[(?P<mark>.?)\](?P<text>.*)\^(?P<key>\w+-\d+-\w+)-(?P<state>open|done)\b",
    re.MULTILINE,
)
_DAY = re.compile(r"^\d{4}-\d\d-\d\d · ")
MOST_DONE = 200
_SAME_SPOT_S = 10
_STATE_QUERY = "SELECT signature FROM memos WHERE name = 'actions'"


@dataclass
class Addition:
    mark: str = " "
    text: str = ""
    notes: list[str] = field(default_factory=list)

    @property
    def open_mark(self) -> str:
        return " " if closes(self.mark) else self.mark or " "

    def lines_below(self, written: str) -> list[str]:
        """Return the notes, led by the user's wording of the action if it is not the `written`."""
        typed, own = (
            _DAY.sub("", text.rsplit(" — ", 1)[0].strip()) for text in (self.text, written)
        )
        return [
            *([INDENT + typed] if bare_words(typed) not in ("", bare_words(own)) else []),
            *self.notes,
        ]


class Additions(NamedTuple):
    items: dict[str, Addition]
    strays: list[str]


def read_additions(body: str, words: dict[str, str]) -> Additions:
    own = {bare_words(words[key]) for key in ("guide", "open", "done", "empty")}
    lines = [line.rstrip() for line in body.split("\n") if line.strip()]
    found, above = Additions({}, []), None
    for line, following in zip(lines, [*lines[1:], ""], strict=False):
        if box := BOX.match(line):
            above = found.items[box["key"]] = Addition(box["mark"], box["text"])
        elif above and line[0].isspace():
            above.notes.append(line)
        else:
            above, is_owner = None, line.startswith("### ") and BOX.match(following)
            found.strays.extend([] if is_owner or bare_words(line) in own else [line])
    return found


class _Action(NamedTuple):
    key: str
    """Codes for its recording and its words, and between them the second at which it was said."""
    owner: str
    day: str
    done: bool
    text: str
    transcript: str
    recording: str
    due_date: str | None

    @property
    def is_overdue(self) -> bool:
        return not self.done and is_past(self.due_date)

    @property
    def second(self) -> int:
        return int(self.key.split("-")[1])


class ActionsPage:
    def __init__(self, store: MemoryStore) -> None:
        self._store, self._workspace = store, store.workspace
        self._vault, self._path = store.workspace.vault, store.workspace.path("actions")
        self._by_transcript: dict[str, list[_Action]] = {}
        self._has_changed, self._read_with = False, ""

    def take_ticks(self) -> bool:
        """Carry ticks from the page to the minutes and back, and say whether there were any."""
        self._load()
        file = self._vault.path(self._path)
        with about(file):
            ticks = self._ticks(read_text(file) if file.exists() else "")
        for action, is_done in ticks.items():
            with self._store.noting_damage():
                path = action.transcript
                self._by_transcript[path] = list(self._read(path, {action.key: is_done}))
        return self._has_changed

    def owners(self) -> list[str]:
        """List the owner of each action."""
        self._load()
        return [action.owner for action in self._actions()]

    @property
    def is_behind(self) -> bool:
        """Whether the minutes or the page have changed since it was written."""
        return self._state != column(self._store.cache, _STATE_QUERY)

    @property
    def _state(self) -> list[str]:
        actions = [[*action, action.is_overdue] for action in self._actions()]
        return [fingerprint(actions, signature(self._vault, [self._path]))]

    def write(self) -> None:
        if self._read_with != self._store.setting:  # an owner may have been renamed since
            self._load()
        words, actions = self._workspace.words["actions"], self._actions()
        title = self._workspace.words["titles"]["actions"]
        page = GeneratedPage(self._path, ACTIONS_BLOCK, title, has_manual_notes=False)
        overdue = LABELS[self._workspace.manifest.language]["overdue"]
        by_date = sorted(actions, key=lambda action: (action.day, action.transcript, action.second))
        done = [action for action in reversed(by_date) if action.done][:MOST_DONE]
        still_open = [action for action in by_date if not action.done]
        still_open.sort(key=lambda action: (not action.owner, action.owner.casefold()))
        private = any(
            not self._store.private.isdisjoint((action.transcript, action.recording))
            for action in actions
        )

        def change(text: str) -> str:
            ticks = self._ticks(text)  # made in the moment since they were taken
            typed = read_additions(ACTIONS_BLOCK.read(text) or "", words)
            _follow_rewording(typed.items, actions)

            def box(action: _Action) -> str:
                own = typed.items.pop(action.key, Addition())
                mark = "x" if ticks.get(action, action.done) else own.open_mark
                shown = f"{action.text} · **{overdue}**" if action.is_overdue else action.text
                line = f"- [{mark}] {shown} ^{action.key}-{'done' if action.done else 'open'}"
                return "\n".join([line, *own.lines_below(action.text)])

            parts = [words["guide"], words["open"], *([] if still_open else [words["empty"]])]
            for _, found in groupby(still_open, key=lambda action: action.owner.casefold()):
                group = list(found)
                parts += [f"### {escape(group[0].owner) or words['no_owner']}"]
                parts += ["\n".join(map(box, group))]
            parts += [words["done"], "\n".join(map(box, done))] if done else []
            text = page.filled(self._workspace, text, "\n\n".join(parts), private)
            return with_strays(
                text, [*typed.strays, *(n for a in typed.items.values() for n in a.notes)]
            )

        update(self._vault.path(self._path), change)
        self._store.cache.execute("REPLACE INTO memos VALUES ('actions', ?, '')", self._state)

    def _load(self) -> None:
        self._read_with = self._store.setting
        for path in self._store.transcripts:
            with self._store.noting_damage():
                self._by_transcript[path] = self._cached(path)

    def _actions(self) -> list[_Action]:
        found = (action for actions in self._by_transcript.values() for action in actions)
        return list({action.key: action for action in found}.values())

    def _ticks(self, text: str) -> dict[_Action, bool]:
        changed = {
            box["key"]: is_ticked
            for box in BOX.finditer(ACTIONS_BLOCK.read(text) or "")
            if (is_ticked := closes(box["mark"])) != (box["state"] == "done")
        }
        actions = self._actions() if changed else []
        found = ((_find(key, actions), is_done) for key, is_done in changed.items())
        return {action: is_done for action, is_done in found if action and action.done != is_done}

    def _cached(self, path: str) -> list[_Action]:
        file = TranscriptFile(self._vault, path)
        watched = [path, base_of(path) + ANALYSIS_SUFFIX, closed_path(file)]
        made_from = f"{self._store.setting} {signature(self._vault, watched)}"
        rows = memoised(
            self._store.cache, f"actions {path}", made_from, lambda: list(self._read(path, {}))
        )
        return list(map(_Action._make, rows))

    def _read(self, path: str, changes: dict[str, bool]) -> Iterator[_Action]:
        file = TranscriptFile(self._vault, path)
        if is_unfinished(file.properties()):
            return
        follow_corrections(file)
        if not (shown := ShownMinutes.read(file)).by_template:
            return
        by_template, transcript = shown.lines("actions"), shown.transcript
        lines = distinct(by_template.values())
        keys = {line: _key(transcript.recording_id, line) for line in lines}
        before = signature(self._vault, [closed_path(file)])
        wanted = {line: changes[key] for line, key in keys.items() if key in changes}
        closed = sync_ticks(file, wanted)
        self._has_changed |= before != signature(self._vault, [closed_path(file)])
        done = {line for own in by_template.values() for line in closed_among(own, closed)}
        workspace, formatter = self._workspace, EntryFormatter(self._workspace, self._path)
        recording, day = file.recording_path(), (transcript.recorded_at or "")[:10]
        for line in lines:
            if owner := transcript.speaker_name(line.owner_id) or line.owner or "":
                subject = speaker_subject(workspace, owner, file.name, transcript.recording_id)
                owner = resolve(workspace, self._store.aliases, subject).name
            deadline = line.deadline or ""
            due = deadline and workspace.words["actions"]["due"].format(due=escape(deadline))
            sources = [
                formatter.cited(
                    transcript.speaker_name(said.speaker_id),
                    Moment(path, said.utterance_id, recording, said.start_s),
                )
                for said in line.evidence[:1]
            ]
            sources.append(formatter.link(path, file.title))
            sources += [LABELS[workspace.manifest.language]["unverified"]] if line.doubts else []
            text = f"{day} · {escape(line.text)}{due} — {' · '.join(sources)}".removeprefix(" · ")
            yield _Action(
                keys[line], owner, day, line in done, text, path, recording, line.due_date
            )


def _key(recording_id: str, line: Line) -> str:
    second = int(line.evidence[0].start_s) if line.evidence else 0
    words = fingerprint(line.text, line.owner, *filter(None, [line.deadline]))
    return f"{fingerprint(recording_id)[:8]}-{second}-{words[:6]}"


def _follow_rewording(typed: dict[str, Addition], actions: list[_Action]) -> None:
    """Move the user's notes to the new key of an action that was reworded in the minutes."""
    new = [action.key for action in actions if action.key not in typed]
    for key in typed.keys() - {action.key for action in actions}:
        spot = key.rpartition("-")[0]
        if len(alike := [own for own in new if own.rpartition("-")[0] == spot]) == 1:
            new.remove(alike[0])
            typed[alike[0]] = replace(typed.pop(key), text="")


def _find(key: str, actions: list[_Action]) -> _Action | None:
    """Find a ticked action by its words or else its time, in case the minutes were rewritten."""
    recording, second, code = key.split("-")
    own = [action for action in actions if action.key.startswith(f"{recording}-")]
    distance = {action: abs(action.second - int(second)) for action in own}
    same = [action for action in own if action.key.endswith(f"-{code}")]
    near = [action for action in own if distance[action] < _SAME_SPOT_S]
    return min(same or near, key=distance.__getitem__, default=None)
