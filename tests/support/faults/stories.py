"""What the user does in a round, and what must be true after each part of it."""

import json
import os
import re
from functools import partial
from unittest.mock import patch

from echo_notes.audio.decode import probe
from echo_notes.core.home import home_folder
from echo_notes.core.settings.loading import load_settings
from echo_notes.memory.store.cache import cache_file
from echo_notes.vault.properties import read_properties
from echo_notes.vault.transcript_format import TRANSCRIPT_BLOCK
from tests.support.faults.comparing import differences, index_state, vault_state
from tests.support.faults.saboteur import FULL_DISK
from tests.support.loopback import KEY
from tests.support.meeting import six_sentences
from tests.support.memory import MYSQL, POSTGRES, PRIYA, approved, meeting, new_memory, page, tick
from tests.support.notes import write
from tests.support.speech import RATE, speak, write_audio
from tests.support.stages import OPEN_GATE, index_vault

_CALL = "Call 2026-06-01"
_SENTENCE = re.compile(r"We agreed to ship item \d+\.")
_MOST_TRIES = 3
_AUDIO_AT_RISK_S = 0.5


def furnish(vault):
    """Two earlier meetings in memory, and a note with a recording that is still to do."""
    memory = new_memory(vault)
    meeting(vault, "2026-05-04", POSTGRES, PRIYA)
    meeting(vault, "2026-05-11", MYSQL)
    approved(memory, PRIYA)
    write(
        vault,
        "Day.md",
        f"# Monday\n\n![[{six_sentences(vault, f'{_CALL}.flac')}]]\n\n# Later\n\nMore.\n",
    )
    for number in range(30):
        write(vault, f"Notes/Idea {number}.md", f"Idea {number} is about wombats.\n")


def process(trial):
    trial.begin("process")
    trial.persist("process", "Day.md")


def review(trial):
    """Decisions by command, and ticks that are made while those commands run."""
    vault, inbox = trial.vault, page(trial.vault, "inbox")
    pending = re.findall(r"(?m)^- \[ \] (.*) \^(\w+)$", inbox.read_text())
    first, second, *ticked = [entry for entry in pending if "quokka" in entry[0]]
    mysql, postgres = (id for f in (MYSQL, POSTGRES) for text, id in pending if f.value in text)
    minutes = vault.path(f"{_CALL}/{_CALL}.transcript.md")
    actions = re.findall(r"(?m)^- \[ \] (Send the report on \w+)", minutes.read_text())
    trial.editor.errands += [
        partial(tick, inbox, ticked[0][0]),
        partial(tick, minutes, actions[0]),
        partial(tick, inbox, ticked[1][0], "Reject"),
        partial(tick, page(vault, "actions"), actions[1]),
    ]
    trial.begin("review")
    trial.persist("memory", "approve", first[1], mysql, postgres, "--note", "Checked")
    trial.persist("memory", "correct", second[1], "We ship two quokkas")
    trial.persist("memory", "relate", mysql, "conflicts", postgres)
    trial.editor.finish_errands()
    tick(inbox, ticked[2][0])
    trial.persist("memory", "list")


def rebuild(trial):
    """From nothing: without the cache and the views."""
    cache_file(trial.vault).unlink()
    for view in trial.vault.path("Echo Memory").glob("0[1345] */**/*.md"):
        trial.editor.delete(view)
    trial.begin("rebuild")
    trial.persist("memory", "rebuild")


def index(trial):
    """Notes change only at a fault, so that the last run can leave the index current."""
    trial.begin("indexing", edit_chance=0)
    trial.persist("index")
    trial.begin(None)
    trial.check("indexing", trial.providers.waste(trial.saboteur.landed))
    recovered = index_state(trial.vault)
    settings = load_settings({"embedding": trial.providers.by_stage["indexing"].settings()})
    with patch.dict(os.environ, ECHO_NOTES_EMBEDDING__API_KEY=KEY):
        index_vault(trial.vault, settings, OPEN_GATE, afresh=True)
    if recovered != index_state(trial.vault):
        trial.problems.append("The index differs from one that is made afresh.")


def from_recording_to_memory(trial, expected):
    """`expected` has the vault after each part. An undisturbed trial fills it."""
    for part in process, review, rebuild:
        part(trial)
        state = vault_state(trial.vault.root)
        trial.check(part.__name__, differences(expected.setdefault(part, state), state))


def capture(trial):
    """A kill ends the recording, so no other run can be its model: what it had shown must stay."""
    vault, saboteur = trial.vault, trial.saboteur
    speech = speak("We decided to move the launch to the second week of June, after the audit.")
    source = write_audio(vault.root.with_suffix(".wav"), speech)
    note = write(vault, "Standup.md", "# Standup\n")
    trial.environment["ECHO_NOTES_ANALYSIS__PROVIDER"] = "builtin"
    assert trial.attempt("live", "start", "Standup", "--source", source) == 0, trial.errors
    started = json.loads(trial.output)
    audio, transcript = vault.path(started["audio"]), vault.path(started["transcript"])
    status = max(home_folder("live").glob("*/status.json"))
    shown, recorded_s = set(), []

    def note_promises():
        shown.update(_SENTENCE.findall(transcript.read_text()))
        recorded_s.append(json.loads(status.read_bytes())["elapsed_s"])

    saboteur.before_strike = note_promises
    trial.begin("capture")
    _finish_recording(trial, status.with_name("unfinished"))
    vault.register()  # any write, which tidies after a kill in the job's very last one
    if all(fault.kind == FULL_DISK for fault in saboteur.landed):
        recorded_s.append(len(speech) / RATE)
    text, length_s = transcript.read_text(), probe(audio).duration_s or 0
    beside = [
        transcript.with_name(audio.stem + end) for end in (".transcript.json", ".analysis.json")
    ]
    files = {path for path in vault.root.rglob("*") if path.is_file()}
    said = _SENTENCE.findall(TRANSCRIPT_BLOCK.read(text))
    stands_at = [read_properties(text).get(key) for key in ("status", "analysis_status")]
    truths = {
        f"It is {length_s} s of {recorded_s}.": length_s > max(recorded_s) - _AUDIO_AT_RISK_S,
        "Confirmed text is gone.": shown <= set(said),
        "Text is doubled.": len(said) == len(set(said)),
        f"It stands at {stands_at}.": stands_at == ["done", "analysis_done"],
        "The note lacks a link, or has one twice.": note.read_text().count("[[") == 2,
        f"The vault holds {sorted(files)}.": files == {note, audio, transcript, *beside},
        "Its words are left in the home folder.": not status.with_name("steps.jsonl").exists(),
    }
    trial.check("capture", [problem for problem, holds in truths.items() if not holds])


def _finish_recording(trial, unfinished):
    """Any command recovers it. A run that stopped is retried, as its message says."""
    failures = 0
    trial.settle()
    while True:
        if unfinished.exists():
            trial.attempt("live", "status")
        else:
            runs = trial.persist("tasks", "--vault", trial.vault.root)
            if runs[0]["state"] == "completed":
                return
            trial.attempt("tasks", "retry", runs[0]["id"])
        failures = 0 if trial.settle() else failures + 1
        assert failures <= _MOST_TRIES, f"It cannot be finished: {trial.errors}"
