"""Atomic notes, wiki points and translations by the embedded model, and what code keeps of them."""

import pytest

import echo_notes
from echo_notes.core.errors import EchoNotesError
from echo_notes.core.plans import run_directly
from echo_notes.core.progress import listening
from echo_notes.core.settings.loading import load_settings
from echo_notes.notes.atomic.plan import open_addition
from echo_notes.notes.wiki.drafting import DraftPlan, PageFinder
from echo_notes.notes.wiki.pages import Pages
from echo_notes.notes.wiki.raw import RawNote
from tests.support.embedded import embedded_model, use_local
from tests.support.notes import write
from tests.support.stages import OPEN_GATE

BATTERIES = "Kinetic batteries charge when the device is moved. They work well in wrist watches."
CELLS = (
    "Solar cells do not charge a remote in a dark room. A second battery has to cover the night."
)


def atomic_notes(vault):
    write(vault, "Power.md", f"{BATTERIES}\n\n{CELLS}")
    with open_addition(vault, "Power.md", load_settings(), OPEN_GATE) as addition:
        run_directly(plan := addition.plan_notes(again=False))
        addition.choose_notes(plan)
        [key] = addition.unfinished()
        addition.link_notes(key)
    vault.clear_listing()
    return "".join(vault.path(path).read_text() for path in vault.files if "A-mem/2" in path)


def test_atomic_notes_keep_their_words_and_only_a_sound_title(vault, home, monkeypatch):
    def title(_, material):
        is_kinetic = "Kinetic" in material
        return (
            "Kinetic batteries charge when moved"
            if is_kinetic
            else "Solar cells charge a remote in a dark room"
        )

    with embedded_model(home, monkeypatch, title):
        text = atomic_notes(vault)
    assert BATTERIES in text and "# Kinetic batteries charge when moved\n" in text
    assert CELLS in text and "# Solar cells do not charge a remote in a dark room\n" in text


def test_atomic_notes_are_written_when_the_model_cannot_load(vault, home, monkeypatch):
    use_local(home, monkeypatch)
    heard = []
    with listening(heard.append):
        assert BATTERIES in atomic_notes(vault)
    assert any(own.is_warning and "could not be loaded" in own.text for own in heard)


def test_wiki_points_are_the_notes_own_sentences_on_the_page_of_their_subject(
    vault, home, monkeypatch
):
    decided, price = "We decided to drop teletext from it.", "The remote will sell for 25 euros."
    lunch = "The canteen served cold pumpkin soup."
    asides = [
        "Met with Dana and Ed in the small room on Tuesday.",
        "Maybe a wooden case would look warmer on a shelf.",
        "Remember to book the large room for the demo.",
    ]
    write(vault, "raw/Kickoff.md", "\n\n".join([decided, price, BATTERIES, lunch, *asides]))
    write(vault, "wiki/Kinetic batteries.md", "# Kinetic batteries\n")

    def answer(_, material):
        question = material.rpartition("\n\n")[2]
        return "Remote" if "Which" in question else "No" if "canteen" in question else "Yes"

    with embedded_model(home, monkeypatch, answer):
        settings = load_settings()
        finder = PageFinder(Pages(vault, settings.upkeep), ())
        note = RawNote.read(vault, "raw/Kickoff.md")
        run_directly(plan := DraftPlan(note, (), finder, settings.chat, OPEN_GATE))
    assert [(own.page, own.section, own.text) for own in plan.drafts()[0]] == [
        ("projects/Remote.md", "Decisions", decided),
        ("projects/Remote.md", "Notes", price),
        ("wiki/Kinetic batteries.md", "Notes", BATTERIES),
    ]


def test_chinese_asides_are_no_wiki_points(vault, home, monkeypatch):
    price = "遥控器的零售价格为25欧元，面向年轻用户。"
    asides = "今天上午和市场部的王磊开了个短会。\n\n也许木头外壳摆在客厅更加好看。"
    write(vault, "raw/遥控器.md", f"{asides}\n\n{price}")
    with embedded_model(home, monkeypatch, lambda *_: "是"):
        settings = load_settings()
        finder = PageFinder(Pages(vault, settings.upkeep), ())
        note = RawNote.read(vault, "raw/遥控器.md")
        run_directly(plan := DraftPlan(note, (), finder, settings.chat, OPEN_GATE))
    assert [own.text for own in plan.drafts()[0]] == [price]


def test_a_translation_sees_names_and_leaves_a_passage_that_it_spoils(home, monkeypatch):
    replies = {
        "Actions": "{行动}。",
        "Ask {Ed} by {2026-03-12}.": "在{2026-03-12}前问Ed。",
        "It costs 25 euros.": "要52欧元。",
    }
    heard = []
    with (
        embedded_model(home, monkeypatch, lambda _, text: replies[text.split("\n")[1]]),
        listening(heard.append),
    ):
        text = echo_notes.translate_text(
            "# Actions\nAsk [[Ed]] by 2026-03-12.\n\nIt costs 25 euros.", "zh"
        )
        assert text == "# 行动\n在2026-03-12前问[[Ed]]。\n\nIt costs 25 euros."
        assert any(own.is_warning and own.text.endswith(": 1.") for own in heard)
        with pytest.raises(EchoNotesError, match="nothing was written"):
            echo_notes.translate_text("It costs 25 euros.", "zh")
