"""Takes clips and voice prints from a recording, for the speakers that its transcript shows."""

import warnings
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from echo_notes.audio.decode import SAMPLE_RATE, Samples, excerpts
from echo_notes.audio.formats import is_text
from echo_notes.core.errors import EchoNotesError
from echo_notes.core.files import delete_file
from echo_notes.core.progress import report
from echo_notes.core.settings import SpeakerSettings
from echo_notes.core.stored import write_stored
from echo_notes.core.strings import fingerprint
from echo_notes.core.transcript import Transcript, Utterance
from echo_notes.speech.corrections import Span, given_names
from echo_notes.speech.speakers.encoder import (
    PIECE_S,
    SpeakerModelError,
    load_voice_encoder,
    sample_spans,
)
from echo_notes.speech.speakers.paths import prints_file, voices_folder
from echo_notes.speech.speakers.prints import MIN_SPEECH_S, RecordingPrints, VoicePrint, read_prints
from echo_notes.speech.speakers.vectors import packed, unit
from echo_notes.vault.recording import Recording
from echo_notes.vault.transcript_file import TranscriptFile

CLIP_S = 6.0
_PIECES_A_PRINT = 40


def update_prints(file: TranscriptFile, transcript: Transcript, settings: SpeakerSettings) -> None:
    """Update a recording's voice prints to match the names that the user has given in it."""
    given, stored = given_names(file.raw(), transcript), prints_file(transcript.recording_id)
    spans = {name: _spans_of(transcript, name) for name in sorted(given)}
    before = read_prints(stored)
    known = {own.name: own for own in before.prints} if before else {}
    made_from = {name: fingerprint(own) for name, own in spans.items()}
    settled = {name for name in spans if before and before.made_from.get(name) == made_from[name]}
    prints = [known[name] for name in sorted(settled & known.keys())]
    due = {name: own for name, own in spans.items() if name not in settled}
    if due and (taken := _prints(file, transcript, due, settings)) is not None:
        prints += taken
        settled |= due.keys()
    if settled:
        made_from = {name: made_from[name] for name in sorted(settled)}
        write_stored(
            stored, RecordingPrints(transcript=file.path, prints=prints, made_from=made_from)
        )
    else:
        delete_file(stored)


def sample_of(turns: Sequence[Utterance]) -> Utterance:
    """Cut a short sample from the start of the longest turn."""
    turn = max(map(_without_marks, turns), key=lambda turn: turn.end_s - turn.start_s)
    words = tuple(word for word in turn.words if word.end_s <= turn.start_s + CLIP_S)
    words = words or turn.words[:1]
    end_s = min(words[-1].end_s, turn.start_s + CLIP_S)
    return turn.model_copy(update={"words": words, "end_s": end_s})


def write_clips(
    file: TranscriptFile, transcript: Transcript, samples: Sequence[Utterance]
) -> list[Path]:
    """Write each sample as a WAV file in the home folder, or none if the audio is missing."""
    with warnings.catch_warnings(action="ignore"):  # it looks for ffmpeg, which WAV does not need
        from pydub import AudioSegment

    if not (audio := _audio(file, transcript)):
        return []
    folder = voices_folder(transcript.recording_id) / "clips"
    folder.mkdir(parents=True, exist_ok=True)
    clips = [folder / f"{sample.speaker_id}.wav" for sample in samples]
    for place, sound in excerpts(audio, [(s.start_s - 0.1, s.end_s + 0.1) for s in samples]):
        data = (sound * 32767).astype("<i2").tobytes()
        clip = AudioSegment(data, sample_width=2, frame_rate=SAMPLE_RATE, channels=1)
        with clips[place].open("wb") as target:
            clip.normalize(3).fade_in(20).fade_out(20).export(target, "wav")
    return clips


def _without_marks(turn: Utterance) -> Utterance:
    """At a mark the voice is unclear or mixed with another. A turn of only marks has no length."""
    words = tuple(word for word in turn.words if not word.is_mark)
    span = (words[0].start_s, words[-1].end_s) if words else (turn.start_s, turn.start_s)
    return turn.model_copy(
        update={"words": words or turn.words, "start_s": span[0], "end_s": span[1]}
    )


def _spans_of(transcript: Transcript, name: str) -> list[Span]:
    """Choose spans for a speaker's print, spread evenly over their turns."""
    turns = (u for u in transcript.utterances if transcript.speaker_name(u.speaker_id) == name)
    spans = [
        s
        for turn in turns
        for s in sample_spans([word for word in turn.words if not word.is_mark])
        if s[1] - s[0] > PIECE_S / 2
    ]
    return spans[:: max(1, -(-len(spans) // _PIECES_A_PRINT))]


def _prints(
    file: TranscriptFile,
    transcript: Transcript,
    due: dict[str, list[Span]],
    settings: SpeakerSettings,
) -> list[VoicePrint] | None:
    """Take a print of each named voice. Returns None if that cannot be done now."""
    if not (settings.enabled and (audio := _audio(file, transcript))):
        return None
    try:
        encoder = load_voice_encoder(settings.model)
    except SpeakerModelError as error:
        report(f"{file.path}: Its named voices are not learned. {error}")
        return None
    jobs = [(name, span) for name, spans in due.items() for span in spans]
    vectors = {name: list[Samples]() for name in due}
    for place, sound in excerpts(audio, [span for _, span in jobs]):
        if len(sound) > PIECE_S / 3 * SAMPLE_RATE:
            vectors[jobs[place][0]].append(encoder.embed(sound) * (len(sound) / SAMPLE_RATE))
    prints = []
    for name, own in vectors.items():
        if (speech_s := round(float(sum(map(np.linalg.norm, own))), 1)) >= MIN_SPEECH_S:
            vector = packed(unit(np.sum(own, axis=0)))
            prints.append(VoicePrint(name=name, model=encoder.id, speech_s=speech_s, vector=vector))
    if len(prints) < len(due):
        report(f"{file.path}: A voice with under {MIN_SPEECH_S:.0f} s of speech is not learned.")
    return prints


def _audio(file: TranscriptFile, transcript: Transcript) -> Path | None:
    if not (path := file.recording_path()) or is_text(path):
        return None
    try:
        recording = Recording.read(file.vault, path)
        if not file.raw() or recording.id == transcript.recording_id:
            return recording.file
    except (EchoNotesError, OSError):
        pass
    report(f"{file.path}: Its recording {path} is gone or has changed, so voices cannot be heard.")
    return None
