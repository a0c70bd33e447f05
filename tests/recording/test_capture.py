"""The parts of a recording under way: its file, guards, local recogniser and growing page."""

import errno
import re
from itertools import groupby
from threading import Thread

import av
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from echo_notes.audio.decode import Decoding, probe
from echo_notes.core.settings.loading import load_settings
from echo_notes.core.stored import DamagedError
from echo_notes.core.transcript import Phrase, Word, spread
from echo_notes.recording.capture.control import new_session
from echo_notes.recording.capture.file_tracking import link_both
from echo_notes.recording.capture.live_transcript import LiveTranscript, close_recording
from echo_notes.recording.capture.session import Segment
from echo_notes.recording.capture.webm import RATE, Spool, WebmWriter, make_seekable
from echo_notes.speech.local import LocalRecogniser
from echo_notes.speech.recogniser import Recognised
from live.local import LocalLiveRecogniser
from live.recogniser import AudioStream, Interim
from live.recorder import Recorder
from tests.support import speech
from tests.support.command import wait_for
from tests.support.memory import edit
from tests.support.notes import write
from tests.support.stages import completed_live
from tests.support.systems import IS_WINDOWS
from tests.support.voices import PLANNING, speaker_settings

SECOND = speech.tone(3)[:, None]  # at the recorder's rate


class Given:
    def __init__(self, blocks):
        self.blocks, self.lost, self.close = lambda: iter(blocks), list, lambda: None


def seconds(file):
    return sum(map(len, Decoding(probe(file)))) / speech.RATE


def said(start_s, text, speaker=None, side=0):
    phrase = Phrase(words=spread(text, start_s, start_s + 0.9), speaker=speaker)
    return Segment(side=side, start_s=start_s, end_s=start_s + 1, phrases=(phrase,))


def new_page(vault, note=None, samples=SECOND):
    session = new_session(vault, load_settings(), note, None)
    writer = WebmWriter(spool := Spool(vault.path(session.audio)), samples.shape[1])
    session.sides = samples.shape[1]
    writer.write(samples)
    writer.close()
    spool.close()
    session.inode = spool.inode
    session.save()
    return LiveTranscript(session, vault)


def add(page, *segments, guess=""):
    page.segments += segments
    page.show(["Recording"], [guess])


def finished(page):
    close_recording(page.session, page.vault)
    (page := LiveTranscript(page.session, page.vault)).finish()
    return [utterance.text for utterance in page.file.read().utterances]


def test_a_file_that_is_cut_anywhere_plays_and_can_be_made_seekable(tmp_path):
    writer = WebmWriter(Spool(whole := tmp_path / "whole.webm"), 1)
    for _ in range(4):
        writer.write(SECOND)
    assert seconds(whole) > 3.7
    for share in 0.3, 0.55, 0.999:
        (cut := tmp_path / "cut.webm").write_bytes(
            whole.read_bytes()[: int(share * whole.stat().st_size)]
        )
        before = seconds(cut)
        assert make_seekable(cut) == pytest.approx(before, abs=0.05) and before > 4 * share - 0.7
    with av.open(cut) as container:
        container.seek(3 * av.time_base)
        assert next(container.decode(audio=0)).time == pytest.approx(3, abs=0.3)


def test_neither_a_full_disk_nor_a_deletion_costs_audio(tmp_path, monkeypatch):
    class FullDisk:
        def write(self, _):
            raise OSError(errno.ENOSPC, "No space left on device")

        def fileno(self):
            return disk.fileno()

    def blocks():
        yield SECOND
        with monkeypatch.context() as patch:
            patch.setattr(recorder.spool, "_file", FullDisk())
            yield SECOND
            warned.extend(recorder.warnings(tmp_path, 0))
        if not IS_WINDOWS:  # where nobody can delete it
            file.unlink()
        yield SECOND

    warned, file = [], tmp_path / "a.webm"
    recorder = Recorder(Given(blocks()), file, 1, lambda block: None)
    disk = recorder.spool._file
    recorder.run()
    assert seconds(file) == pytest.approx(3, abs=0.05)
    assert ["held in memory" in warning for warning in warned] == [True]


def test_silence_a_low_disk_and_a_broken_input_are_warned_of(tmp_path):
    def blocks():
        for block in SECOND, *[0 * SECOND] * 11, SECOND:
            yield block
            warned.append(" ".join(recorder.warnings(tmp_path, 0)))
        raise OSError(errno.EIO, "Input/output error")

    warned, file = [], tmp_path / "a.webm"
    recorder = Recorder(Given(blocks()), file, 1, lambda block: None)
    recorder.run()
    assert [bool(text) for text in warned] == [False] * 11 + [True, False]
    assert "microphone is silent" in warned[11] and seconds(file) == pytest.approx(13, abs=0.05)
    low, broken = recorder.warnings(tmp_path, 10**12)
    assert "Free some space" in low and "broke off" in broken


def test_the_local_recogniser_guesses_first_and_confirms_at_a_pause():
    events, stream = [], AudioStream(0, 100)
    thread = Thread(
        target=LocalLiveRecogniser("tiny", "auto").recognise, args=(stream, events.append)
    )
    thread.start()
    samples = speech.speak("We decided to move the launch to the second week of June.")
    try:
        stream.put(samples[: 2 * speech.RATE])
        assert "decided" in wait_for(lambda: [e for e in events if isinstance(e, Interim)])[0].text
        stream.put(speech.join(samples[2 * speech.RATE :], speech.silence(1)))
        [segment] = wait_for(lambda: [e for e in events if isinstance(e, Segment)])
        stream.put(speech.hiss(3))
    finally:
        stream.close()
        thread.join()
    [phrase] = [phrase for e in events if isinstance(e, Segment) for phrase in e.phrases]
    assert "second week of June" in "".join(word.text for word in phrase.words)
    assert 100 <= phrase.words[0].start_s < 101 and events[-1].end_s == round(stream.end_s, 3)
    assert segment.phrases == (phrase,) and phrase.language == "en"


@pytest.mark.parametrize("is_edited", [False, True])
def test_the_job_refines_the_text_but_after_an_edit_only_fills_the_gap(vault, is_edited):
    talk = speech.join(
        speech.speak("Good morning."), speech.speak("The budget is ready."), pause_s=2
    )
    page = new_page(vault, samples=np.repeat(talk, RATE // speech.RATE)[:, None])
    add(page, said(0, "Could warning.").model_copy(update={"end_s": 2}))
    if is_edited:
        edit(page.file.file, "Could warning.", "Hello all.")
    close_recording(page.session, vault)
    options = load_settings({"live": {"language": "en"}})
    completed_live(LiveTranscript(page.session, vault), options)
    text = " ".join(utterance.text for utterance in page.file.read().utterances)
    assert text.lower().startswith("hello all." if is_edited else "good morning")
    assert "budget is ready" in text and not page.session.journal.exists()


def test_the_job_tells_the_other_sides_voices_apart(vault, monkeypatch):
    def recognise(_, chunk):
        """A sentence for each run of speech: the words do not matter here."""
        spoken = chunk.speech_frames(0, len(chunk.frames))
        runs = np.split(spoken, np.flatnonzero(np.diff(chunk.frames[spoken]) > 12) + 1)
        parts = (chunk.part(run[0], run[-1] + 1) for run in runs)
        words = tuple(Word(" Words.", part.start_s, part.end_s) for part in parts)
        return Recognised(phrases=(Phrase(words=words),))

    monkeypatch.setattr(LocalRecogniser, "recognise", recognise)
    speakers = speaker_settings()
    theirs = speech.join(*(speech.speak(text, voice) for voice, text in PLANNING), pause_s=0.6)
    mine = speech.join(np.zeros_like(theirs), speech.speak("Good morning to all of you."))
    both = np.stack([mine, np.pad(theirs, (0, len(mine) - len(theirs)))], axis=1)
    page = new_page(vault, samples=np.repeat(both, RATE // speech.RATE, axis=0))
    close_recording(page.session, vault)
    options = load_settings({"live": {"language": "en"}})
    completed_live(
        LiveTranscript(page.session, vault), options.model_copy(update={"speakers": speakers})
    )
    transcript = page.file.read()
    names = [transcript.speaker_name(turn.speaker_id) for turn in transcript.utterances]
    assert [name for name, _ in groupby(names)] == [*["Participant 1", "Participant 2"] * 2, "You"]


def heard_live(vault, sound, *segments, **session):
    page = new_page(vault, samples=np.repeat(sound, RATE // speech.RATE)[:, None])
    for name, value in session.items():
        setattr(page.session, name, value)
    add(page, *segments)
    close_recording(page.session, vault)
    return LiveTranscript(page.session, vault)


def evenly(text, start_s, end_s, **phrase):
    edges = np.linspace(start_s, end_s, len(text.split()) + 1).round(3).tolist()
    words = tuple(map(Word, (f" {word}" for word in text.split()), edges, edges[1:]))
    return Segment(side=0, start_s=start_s, end_s=end_s, phrases=(Phrase(words=words, **phrase),))


def test_parakeet_confirms_each_word_once_also_in_speech_without_a_pause():
    text = " ".join(text.replace(",", "") for _, text in PLANNING).replace(".", " and")[:-4] + "."
    events, stream, samples = [], AudioStream(0, 0), speech.speak(text)
    pieces = np.split(samples, range(20_480, len(samples), 20_480))
    stream.put(samples)
    stream.close()
    stream.blocks = lambda _: iter(pieces)
    next(AudioStream.blocks(stream, 1))  # so that it spends no time on guesses
    LocalLiveRecogniser("parakeet+tiny", "auto").recognise(stream, events.append)
    phrases = [phrase for e in events if isinstance(e, Segment) for phrase in e.phrases]
    heard = "".join(word.text for phrase in phrases for word in phrase.words)
    assert len(phrases) > 2 and re.findall(r"\w+", heard.lower()) == re.findall(
        r"\w+", text.lower()
    )


def test_the_job_keeps_parakeets_live_text_without_listening_again(vault, monkeypatch):
    monkeypatch.setattr(LocalRecogniser, "recognise", pytest.fail)
    sound = speech.speak(text := PLANNING[0][1])
    opening, rest = text.split(", ")
    first = evenly(f"{opening}.", 0, 2.5, language="en")
    second = evenly(rest, 2.5, len(sound) / speech.RATE, language="en")
    page = heard_live(vault, sound, first, second.model_copy(update={"word_before": " September,"}))
    models = {section: {"model": "parakeet"} for section in ("live", "transcription")}
    completed_live(page, load_settings(models))
    assert [turn.text for turn in page.file.read().utterances] == [text]


def test_a_providers_live_text_gets_speakers_and_loses_no_word(vault):
    sounds = [speech.speak(text, voice) for voice, text in PLANNING]
    ends_s = np.cumsum([len(sound) / speech.RATE + 0.5 for sound in sounds]).tolist()
    said = [
        evenly(text, start_s, end_s - 0.5)
        for (_, text), start_s, end_s in zip(PLANNING, [0, *ends_s], ends_s, strict=False)
    ]
    said.append(evenly("Bye.", ends_s[-1] + 3, ends_s[-1] + 4))  # where nothing is detected
    sound = speech.join(*sounds, speech.silence(4))
    page = heard_live(vault, sound, *said, provider="volcengine-agentplan")
    completed_live(page, load_settings().model_copy(update={"speakers": speaker_settings()}))
    transcript = page.file.read()
    assert [turn.text for turn in transcript.utterances] == [
        *dict.fromkeys(t for _, t in PLANNING),
        "Bye.",
    ]
    assert [turn.speaker_id for turn in transcript.utterances[:4]] == ["s1", "s2"] * 2


@pytest.mark.parametrize("garbled", ["", "Woman gin ten kai hui."])
def test_chinese_that_deepgram_cannot_write_is_written_locally(vault, monkeypatch, garbled):
    local = Phrase(words=(Word("我们开会。", 1, 3),), language="zh")
    monkeypatch.setattr(LocalRecogniser, "recognise", lambda *_: Recognised(phrases=(local,)))
    sound = speech.espeak("我们今天开会讨论这个问题。", "cmn-latn-pinyin")
    segment = evenly(garbled, 0, len(sound) / speech.RATE)
    page = heard_live(vault, sound, segment, provider="deepgram")
    completed_live(page, load_settings())
    assert [turn.text for turn in page.file.read().utterances] == ["我们开会。"]


def test_edits_and_deletions_stay_while_the_page_grows(vault):
    add(page := new_page(vault), said(0, "Teh first.", "a"), said(1, "Noise.", "b"), guess="may")
    edit(page.file.file, "Teh first.", "The first.")
    write(vault, page.file.path, page.file.file.read_text() + "\nMy note.\n")
    add(page, said(2, "Third.", "a"), guess="<!-- echo-notes-transcript:end -->")
    edit(page.file.file, "Noise.", "")
    add(page, said(3, "And more.", "a"))
    assert finished(page) == ["The first.", "Third. And more."]
    assert page.file.file.read_text().endswith("\nMy note.\n")


@pytest.mark.parametrize("typed", ["Hi. ^t0", "Hi.", "^t0 Hi."])
def test_an_edited_turn_grows_and_ends_in_its_id(vault, typed):
    add(page := new_page(vault), said(0, "High.", "a"))
    edit(page.file.file, "High. ^t0", typed)
    add(page, said(1, "More.", "a"))
    assert finished(page) == ["Hi. More."] and "Hi. More. ^t0\n" in page.file.file.read_text()


@settings(max_examples=15)
@given(
    st.lists(
        st.tuples(st.sampled_from("ab"), st.sampled_from(["", "edit", "stale", "crlf"])), max_size=6
    )
)
def test_no_editor_makes_a_sentence_vanish_or_double(vault, moves):
    add(page := new_page(vault), said(0, "Start.", "a"))
    for number, (speaker, move) in enumerate(moves, 1):
        before = page.file.file.read_text()
        add(page, said(number, f"Word{number}.", speaker), guess="maybe")
        now = before if move == "stale" else page.file.file.read_text()
        now = now.replace("Start", "Starts") if move else now
        write(vault, page.file.path, now.replace("\n", "\r\n") if move == "crlf" else now)
    words = " ".join(finished(page)).split()
    assert words[1:] == [f"Word{number}." for number in range(1, len(moves) + 1)]
    assert words[0] == f"Start{'s' * sum(bool(move) for _, move in moves)}."


def test_all_three_files_may_be_moved_and_a_deleted_transcript_comes_back(vault):
    write(vault, "Note.md", "Mine")
    add(page := new_page(vault, "Note.md"), said(0, "First.", "a"))
    link_both(page.session, page.recording())
    page.file.file.unlink()
    add(page, said(1, "Second.", "b"))
    vault.path("Moved").mkdir()
    audio = page.session.audio
    for before, after in [
        (audio, "Moved/call.webm"),
        (page.file.path, "Moved/会议.transcript.md"),
        ("Note.md", "Moved/Day.md"),
    ]:
        vault.path(before).rename(vault.path(after))
    edit(vault.path("Moved/Day.md"), audio, "Moved/call.webm")  # as Obsidian does
    add(page, said(2, "Third.", "a"))
    assert finished(page) == ["First.", "Second.", "Third."]
    assert (page.session.note, page.file.path) == ("Moved/Day.md", "Moved/会议.transcript.md")
    assert page.file.recording_path() == "Moved/call.webm"
    assert len(list(vault.root.rglob("*.md"))) == 2


def test_a_journal_that_a_crash_cut_goes_on_and_a_damaged_one_is_reported(vault):
    add(page := new_page(vault), said(0, "First.", "a"))
    with page.session.journal.open("ab") as journal:
        journal.write(b'{"side":0,"sta')
    add(page := LiveTranscript(page.session, vault), said(1, "Second.", "b"))
    assert len(page.session.segments()) == 2
    page.session.journal.write_text("{}\n")
    with pytest.raises(DamagedError):
        LiveTranscript(page.session, vault)
