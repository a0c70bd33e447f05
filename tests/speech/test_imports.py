"""Transcripts and chats as platforms export them, in text and in Word."""

import docx
import pytest
from hypothesis import given
from hypothesis import strategies as st

from echo_notes.core.errors import EchoNotesError
from echo_notes.speech.imports.chat import from_start
from echo_notes.speech.imports.reading import parse_text, read_export, read_imported

FIRST, SECOND, THIRD = "We start at 10:30", "I will send the plan.", "Good. Note: it is short."
LAYOUTS = {
    "otter": "Ana Ruiz  0:03\n{}\n\nBen  0:20\n{}\n\nAna Ruiz  1:02:10\n{}\n\n"
    "Transcribed by https://otter.ai",
    "otter in Word": "Planning\nTue, Jun 9, 2026 3:00PM • 65:12\nSUMMARY KEYWORDS\nplan, start\n"
    "SPEAKERS\nAna Ruiz, Ben\nAna Ruiz  00:03\n{}\nBen  00:20\n{}\nAna Ruiz  1:02:10\n{}",
    "teams": "Planning-20260609_150000-Meeting Recording\nJune 9, 2026, 3:00PM\n1h 5m 12s\n"
    "Ben started transcription\nAna Ruiz   0:03\n{}\nBen   0:20\n{}\nAna Ruiz   1:02:10\n{}\n"
    "Ben stopped transcription",
    "older teams": "0:0:3.0 --> 0:0:5.120\nAna Ruiz\n{}\n0:0:20.0 --> 0:0:22.5\nBen\n{}\n"
    "1:2:10.0 --> 1:2:12.0\nAna Ruiz\n{}",
    "feishu": "2026年6月9日 下午 3:00|1小时 5分钟 12秒\n\n关键词:\n计划、开始\n\n文字记录:\n"
    "Ana Ruiz 00:03 \n{}\n\nBen 00:20 \n{}\n\nAna Ruiz 01:02:10 \n{}",
    "tencent": "Ana Ruiz(00:00:03): {}\n\nBen(00:00:20): {}\n\nAna Ruiz(01:02:10):\n{}",
    "times first": "[00:03] Ana Ruiz: {}\n[00:20] Ben: {}\n[01:02:10] Ana Ruiz: {}",
}


def turns(read):
    return [(p.speaker, "".join(word.text for word in p.words)) for p in read.phrases]


def srt(*texts):
    cues = (
        f"{n}\n00:00:{n:02},000 --> 00:00:{n:02},900\n{text}\n" for n, text in enumerate(texts, 1)
    )
    return "\n".join(cues)


def saved(folder, name, content):
    (file := folder / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return file


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("suffix", ["txt", "docx"])
def test_each_platforms_layout_gives_speakers_times_and_only_speech(tmp_path, layout, suffix):
    text = LAYOUTS[layout].format(FIRST, SECOND, THIRD)
    file = saved(tmp_path, f"call.{suffix}", text.replace("\n", "\r\n").encode("utf-16"))
    if suffix == "docx":
        word = docx.Document()
        for paragraph in text.split("\n\n"):
            word.add_paragraph(paragraph)
        word.save(file)
    read = read_export(file)
    assert turns(read) == [("Ana Ruiz", FIRST), ("Ben", SECOND), ("Ana Ruiz", THIRD)]
    assert [phrase.words[0].start_s for phrase in read.phrases] == [3, 20, 3730]


def test_a_pasted_transcript_keeps_every_word_and_gets_estimated_times():
    read = parse_text(
        "Date: 2026-06-09\n**Ana:** Hello.\nSee this: a plan.\n王芳：好的。\nAna: Bye."
    )
    assert turns(read) == [("Ana", "Hello. See this: a plan."), ("王芳", "好的。"), ("Ana", "Bye.")]
    assert not read.is_timed and read.heading == "Date: 2026-06-09"


@pytest.mark.parametrize(
    "text",
    ["Dear Ben,\nThe plan is fine.\nRegards", "\n".join(f"Key{n}: {n}" for n in range(9)), ""],
)
def test_other_text_is_unsupported(text):
    with pytest.raises(EchoNotesError, match=r"unsupported.*Export the transcript"):
        parse_text(text)


def test_a_damaged_word_file_is_called_that(tmp_path):
    with pytest.raises(EchoNotesError, match="damaged, or has a password"):
        read_export(saved(tmp_path, "call.docx", b"PK\x03\x04 cut off"))


@given(
    st.lists(
        st.tuples(st.sampled_from(["Ana", "李明"]), st.text("ab 会.:1", min_size=1)), min_size=2
    )
)
def test_no_word_of_a_timed_transcript_is_lost(said):
    said = [(name, f"So {' '.join(text.split())} then.".replace("  ", " ")) for name, text in said]
    text = "\n\n".join(f"{name}  {n}:00\n{words}" for n, (name, words) in enumerate(said))
    assert turns(parse_text(text)) == said


@pytest.mark.parametrize(
    ("texts", "names"),
    [
        (["Ana Ruiz: One.", "Two.", "Three.", "Ben Ode: Four.", "Five.", "Six."], "AAABBB"),
        (["Ana: One.", "Two.", "Ben: Three.", "Four.", "Ben: Five.", "Six."], "AABBBB"),
        (["- [Ana] One.", "[Music] Two.", "- [Ben] Three.", "- [Ana] Four."], "AABA"),
        (["Ana: 1.", "Ana: 2.", "Ben: 3.", "Four.", "Ben: 5.", "Ana: 6."], "AAB?BA"),
    ],
)
def test_a_cue_belongs_to_the_last_name_unless_every_cue_has_one(texts, names):
    assert "".join((name or "?")[0] for name, _ in turns(parse_text(srt(*texts)))) == names


@pytest.mark.parametrize(
    "texts",
    [
        ["we agreed", "we agreed", "we agreed\nto ship", "to ship", "to ship\nin May"],
        ["we agreed", "we agreed to ship", "we agreed to ship in May"],
    ],
)
def test_captions_that_roll_or_grow_give_each_word_once(texts):
    assert [text for _, text in turns(parse_text(srt(*texts)))] == [
        "we agreed",
        "to ship",
        "in May",
    ]


def test_labels_stamps_and_codes_in_the_text_are_no_speech(tmp_path):
    text = srt("<v S01>S01: ", "<v S01>[00:00:02]", "<v S01>{\\an8}We\\Nship\0 \x1b[1mnow.")
    assert turns(read_export(saved(tmp_path, "a.srt", text))) == [("S01", "We ship now.")]


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        ("王芳：发布推迟到十月。", "gbk"),
        ("王芳：發布推遲到十月，我們下週再談。", "big5"),
        ("王芳：发布推迟到十月。", "utf-16-le"),
        ("Renée: It’s £5.", "cp1252"),
        ("Ana: ok 👍🎉", "utf-8"),
    ],
)
def test_any_usual_encoding_reads_as_utf8_does(tmp_path, text, encoding):
    file = saved(tmp_path, "a.srt", srt(text).encode(encoding))
    assert read_export(file) == parse_text(srt(text))


def test_a_chat_loses_its_reactions_and_the_quotes_in_its_replies(tmp_path):
    text = (
        '00:06:00\tAna:\tThe plan: see "v2"\r\n00:06:10\tBen:\tReacted to "The plan..." with 👍\r\n'
        '00:06:20\tBen:\tAntwoord verzenden naar "The plan..."\n\nFine by me\r\n'
    )
    chat = read_export(saved(tmp_path, "GMT20260609-150000_RecordingnewChat.txt", text))
    said = [message[:3] for message in chat.messages]
    assert said == [("Ana", 360, 'The plan: see "v2"'), ("Ben", 380, "Fine by me")]


def test_a_saved_chat_has_no_private_message_and_counts_from_the_start(tmp_path):
    text = (
        "15:01:00 From Ana to Everyone:\n\tHello\n\tall\n"
        "15:02:00 From Ben to Ana(Direct Message):\n\tmy salary\n15:03:00\t From  Ben : Bye\n"
    )
    chat = read_export(saved(tmp_path, "meeting_saved_chat.txt", text))
    messages = from_start(chat.messages, "2026-06-09T15:00:05+02:00", 1800)
    assert [own[:3] for own in messages] == [("Ana", 55, "Hello all"), ("Ben", 175, "Bye")]
    assert chat.direct == 1


def test_a_chat_keeps_only_what_went_to_everyone_and_all_of_that(tmp_path):
    own = ['I approve "option B" 👍', 'The title is "Atlas"\n\nand we ship on Friday']
    lines = [
        *(f"10:00:01 From Ana to Everyone: {text}" for text in own),
        "10:00:02 From Ben to Ana: secret",
        "10:00:03 From Ben to Hosts and panelists: secret",
        "10:00:04 Von Ben an Ana (Direktnachricht):\n\tsecret",
        "10:00:05 Od Ben do Ana:\n\tsecret",
        '10:00:06 Von Ben an Alle:\n\tHat auf "I approve "option..." mit 👍 reagiert',
        '10:00:07 From Ben to Everyone: Reacted to cat.jpg with "😂"',
    ]
    chat = read_export(saved(tmp_path, "chat.txt", "\n".join(lines)))
    assert [message.text for message in chat.messages] == [" ".join(text.split()) for text in own]
    assert chat.direct == 4


def test_times_of_day_and_a_round_of_single_turns_are_read(tmp_path):
    text = "[11:59 AM] Ana: We start.\n[12:01 PM] Ben: Good.\n[12:02 PM] Ana: Thanks."
    read = read_imported(saved(tmp_path, "noon.txt", text)).phrases
    assert [(own.speaker, own.words[0].start_s) for own in read][:2] == [("Ana", 0), ("Ben", 120)]
    names = ["Ana", "Ben", "Chen", "Dev", "Eve", "Femi", "Gus"]
    text = "\n".join(f"{name}: I have no blockers." for name in names)
    assert [own.speaker for own in read_imported(saved(tmp_path, "up.txt", text)).phrases] == names


@pytest.mark.parametrize(
    "agenda",
    [
        "Agenda\nBudget 10:00\nReview the figures.\nHiring 10:30\nTwo open roles.",
        "9:00 Welcome: coffee and badges\n9:15 Budget: the figures",
        "Budget 10:00\nReview the figures.",
    ],
)
def test_an_agenda_is_no_transcript(agenda):
    with pytest.raises(EchoNotesError, match="not laid out as a transcript"):
        parse_text(agenda)


def test_speakers_who_return_at_round_times_are_no_agenda():
    read = parse_text("Ana 10:00\nWe start.\nBen 10:05\nGood.\nAna 10:10\nThanks.")
    assert [own.speaker for own in read.phrases] == ["Ana", "Ben", "Ana"]


def test_a_name_needs_no_space_after_its_colon():
    read = parse_text("Ana:We start.\nBen:see\nhttps://example.org\nmailto:ben\nAna:Good.")
    assert turns(read) == [
        ("Ana", "We start."),
        ("Ben", "see https://example.org mailto:ben"),
        ("Ana", "Good."),
    ]
