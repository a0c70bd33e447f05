"""Finds where a later meeting says that an action was done, moved or dropped."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import combinations

from echo_notes.core.errors import EchoNotesError
from echo_notes.core.lines import Line
from echo_notes.core.strings import fingerprint
from echo_notes.memory.session import reading
from echo_notes.memory.store.formats import normal_name
from echo_notes.memory.store.series import series_name
from echo_notes.memory.store.system_files import Compared, Progress
from echo_notes.memory.store.workspace import Workspace
from echo_notes.minutes.action_status import distinct, done_actions
from echo_notes.minutes.parsing import ShownMinutes
from echo_notes.projects.judge import Judge
from echo_notes.projects.suggestions import given_titles
from echo_notes.search.focus import Records
from echo_notes.search.library import ListedMeeting
from echo_notes.text.sentences import Sentence
from echo_notes.text.speech_acts import is_question
from echo_notes.text.support import SupportFinder
from echo_notes.vault.folder import Vault
from echo_notes.vault.transcript_file import TranscriptFile

_MEETINGS_APART, _MOST_SENTENCES = 4, 2
_LEAST_SHARE = 0.5
_STATES = ("done", "moved", "dropped")


def open_lines(shown: ShownMinutes) -> dict[str, Line]:
    """Return a meeting's open actions by their keys."""
    done, recording_id = done_actions(shown), shown.transcript.recording_id
    lines = distinct(shown.lines("actions").values())
    return {fingerprint(recording_id, line.text): line for line in lines if line not in done}


def compare_actions(workspace: Workspace, records: Records, transcript: str, judge: Judge) -> None:
    """Look for earlier actions in this meeting, and for its own in the meetings after it."""
    with reading(workspace) as store:
        readable = set(judge.readable(store).values())
    paths = [
        path for path in _same_project(workspace.vault, records, transcript) if path in readable
    ]
    for (first, earlier), (second, later) in combinations(enumerate(paths), 2):
        if transcript in (earlier, later) and second - first <= _MEETINGS_APART:
            files = [TranscriptFile(workspace.vault, path) for path in (earlier, later)]
            _compare(workspace, files[0], files[1], judge)


def _same_project(vault: Vault, records: Records, transcript: str) -> list[str]:
    """List the transcripts of a meeting's project, or else of its series, oldest first."""

    def project(meeting: ListedMeeting) -> str:
        titles = () if meeting.project else given_titles(vault, meeting)
        name = meeting.project or next(filter(None, map(series_name, titles)), meeting.transcript)
        return normal_name(records.preferred("project", name))

    projects = {meeting.transcript: project(meeting) for meeting in reversed(records.meetings)}
    return [path for path, name in projects.items() if name == projects.get(transcript)]


def _compare(
    workspace: Workspace, earlier: TranscriptFile, later: TranscriptFile, judge: Judge
) -> None:
    actions: dict[str, Line] = {}
    with suppress(EchoNotesError, OSError):  # whoever lists its actions reports that
        shown, speech = ShownMinutes.read(earlier), later.read_with_chat()
        actions = open_lines(shown)
    if not actions:
        return
    pair = fingerprint(shown.transcript.recording_id, speech.recording_id)
    inputs = fingerprint(judge.name, list(actions), [turn.text for turn in speech.utterances])
    if workspace.read(Compared).meetings.get(pair) == inputs:
        return
    support, found = SupportFinder(speech), {}
    for key, action in actions.items():
        for said in _mentions(support, action):
            verdict = judge.choose("progress", action.text, said.text)
            if verdict is not None and verdict < len(_STATES):
                place = {"recording_id": speech.recording_id, "said": fingerprint(said.text)}
                found[key] = Progress.model_validate(place | {"state": _STATES[verdict]})
                break

    def change(stored: Compared) -> None:
        stored.meetings[pair] = inputs
        for key, new in found.items():
            if all(own.said != new.said for own in stored.actions.setdefault(key, [])):
                stored.actions[key].append(new)

    with workspace.lock:
        workspace.change(Compared, change)


def _mentions(support: SupportFinder, action: Line) -> Sequence[Sentence]:
    """Choose the statements that hold most of an action's words, and of those the last."""
    wanted = support.key_terms(action.text) - support.key_terms(action.due or "")

    def shared() -> Iterator[tuple[int, int, Sentence]]:
        for said in support.sentences:
            count = len(wanted & said.terms)
            if count and count >= _LEAST_SHARE * len(wanted) and not is_question(said.text):
                yield count, said.position, said

    return [said for *_, said in sorted(shared(), reverse=True)[:_MOST_SENTENCES]]
