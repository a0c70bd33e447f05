"""A transcript in the formats that other programs read."""

import html
from collections.abc import Iterator
from typing import Literal

import orjson

from echo_notes.core.strings import clock, fingerprint
from echo_notes.core.transcript import Transcript, Utterance, Word
from echo_notes.core.writer import as_typed, read_bytes, without_commands
from echo_notes.vault.finding import find_all_transcripts, frontmatter_of
from echo_notes.vault.folder import Vault

Format = Literal["json", "srt", "vtt", "txt", "html"]

EXPORTS_KEY = "echo_exports"
"""On a transcript: fingerprints of its exports in the vault, by which `forget` knows them."""
_CUE_BYTES = 84  # two lines of Latin text, or of Chinese at three bytes a character
_CUE_S = 7


def export_code(content: bytes) -> str:
    """What a transcript notes of an export. A sync tool may change the line ends of text."""
    try:
        return fingerprint(as_typed(content.decode()))
    except UnicodeDecodeError:
        return fingerprint(content.hex())


def is_export(vault: Vault, path: str) -> bool:
    """Whether `export` wrote this file, which is then no new source."""
    code = export_code(read_bytes(vault.path(path))).encode()
    return any(code in frontmatter_of(vault, own) for own in find_all_transcripts(vault))


def render(transcript: Transcript, format: Format, title: str, audio_url: str | None) -> str:
    if format == "html":
        from echo_notes.core.templating import Templates

        page = Templates(__package__).get_template("transcript.html")
        text = page.render(transcript=transcript, title=title, audio_url=audio_url, clock=clock)
    else:
        text = {"json": _json, "srt": _srt, "vtt": _vtt, "txt": _txt}[format](transcript)
    return without_commands(text, f".{format}")


def _txt(transcript: Transcript) -> str:
    return "\n".join(
        f"[{clock(u.start_s)}] {_named(transcript.speaker_name(u.speaker_id), u.text)}\n"
        for u in transcript.utterances
    )


def _json(transcript: Transcript) -> str:
    data = transcript.model_dump(exclude={"utterances"})
    data["utterances"] = [
        utterance.model_dump(exclude={"words"})
        | {"speaker": transcript.speaker_name(utterance.speaker_id), "text": utterance.text}
        for utterance in transcript.utterances
    ]
    return orjson.dumps(data, option=orjson.OPT_INDENT_2 | orjson.OPT_APPEND_NEWLINE).decode()


def _srt(transcript: Transcript) -> str:
    return "\n".join(
        f"{number}\n{_timing(cue, ',')}\n{_named(name, cue.text).replace('-->', '→')}\n"
        for number, (name, cue) in enumerate(_cues(transcript), 1)
    )


def _vtt(transcript: Transcript) -> str:
    cues = (
        f"{_timing(cue, '.')}\n{f'<v {html.escape(name, False)}>' if name else ''}"
        f"{html.escape(cue.text, False)}\n"
        for name, cue in _cues(transcript)
    )
    return "\n".join(["WEBVTT\n", *cues])


def _cues(transcript: Transcript) -> list[tuple[str | None, Word]]:
    cues = [
        (transcript.speaker_name(utterance.speaker_id), cue)
        for utterance in transcript.utterances
        for cue in _split_into_cues(utterance)
    ]
    return sorted(cues, key=lambda named: named[1].start_s)


def _split_into_cues(utterance: Utterance) -> Iterator[Word]:
    cue, *rest = utterance.words
    for word in rest:
        if (
            cue.text.endswith(tuple(".!?。！？"))
            or len((cue.text + word.text).encode()) > _CUE_BYTES
            or word.end_s - cue.start_s > _CUE_S
        ):
            yield cue
            cue = word._replace(text=word.text.lstrip())
        else:
            cue = Word(cue.text + word.text, cue.start_s, max(cue.end_s, word.end_s))
    yield cue


def _named(name: str | None, text: str) -> str:
    return f"{name}: {text}" if name else text


def _timing(cue: Word, decimal_mark: str) -> str:
    start_ms = round(cue.start_s * 1000)
    return " --> ".join(
        f"{ms // 3_600_000:02}:{ms // 60_000 % 60:02}:{ms // 1000 % 60:02}"
        f"{decimal_mark}{ms % 1000:03}"
        for ms in (start_ms, max(start_ms + 1, round(cue.end_s * 1000)))
    )
