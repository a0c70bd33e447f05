"""After any reviews, relations and revocations, the views equal a rebuild from scratch."""

import random
import shutil
from contextlib import suppress

import pytest

from echo_notes.core.errors import UsageError
from echo_notes.memory.pages import views as views_module
from tests.support.memory import Fact, meeting, new_memory, page, tick, views

TYPES = ["supersedes", "invalidates", "conflicts", "supplements"]
SUBJECTS = [("Atlas", "project"), ("Atlas", "project"), ("Priya", "person"), ("Ana", "person")]


class Expected:
    """What the user decided, kept apart from the product's own books."""

    def __init__(self, entries):
        self.original = {entry.id: entry.value for entry in entries}
        self.values, self.approved, self.relations = dict(self.original), set(), {}

    def shown(self):
        hidden = {
            target
            for type, (source, target), values in self.relations.values()
            if type in TYPES[:2]
            and {source, target} <= self.approved
            and values == (self.values[source], self.values[target])
        }
        return {self.values[entry_id] for entry_id in self.approved - hidden}


def act(chance, vault, memory, expected, step):
    one, other = chance.sample(sorted(expected.values), 2)
    move = chance.choice(
        ["approve", "tick", "correct", "reject", "reset", "revoke", *["relate"] * 4]
    )
    if move == "tick" and f" ^{one}\n" in page(vault, "inbox").read_text():
        tick(page(vault, "inbox"), f" ^{one}\n")
        memory.entries()
        expected.approved.add(one)
    elif move == "approve":
        memory.approve(one, other)
        expected.approved |= {one, other}
    elif move == "correct":
        expected.values[one] = memory.correct(one, f"Correction {step} holds").value
        expected.approved.add(one)
    elif move in ("reject", "reset"):
        getattr(memory, move)(one)
        expected.approved.discard(one)
        if move == "reset":
            expected.values[one] = expected.original[one]
    elif move == "revoke" and expected.relations:
        del expected.relations[memory.revoke(chance.choice(sorted(expected.relations)))]
    elif move == "relate" and len(expected.approved) > 1:
        ends, type = chance.sample(sorted(expected.approved), 2), chance.choice(TYPES)
        with suppress(UsageError):
            relation = memory.relate(ends[0], type, ends[1])
            expected.relations[relation] = type, ends, tuple(map(expected.values.get, ends))


@pytest.mark.parametrize("seed", range(4))
def test_views_equal_a_rebuild_and_hold_nothing_unapproved(vault, home, monkeypatch, seed):
    monkeypatch.setattr(views_module, "ENTRIES_A_PAGE", 4)
    chance, memory = random.Random(seed), new_memory(vault, ["en", "zh"][seed % 2])
    for month in chance.sample(range(1, 6), 5):
        facts = {
            # Few numbers, so that some statements are repeats.
            Fact(name, "rule", f"Statement {place}{chance.randrange(3)} holds", type)
            for place, (name, type) in enumerate(SUBJECTS)
            if chance.random() < 0.7
        }
        meeting(vault, f"2026-0{month}-01", *sorted(facts))
    expected = Expected(memory.entries("all"))
    memory.approve(*(first := chance.sample(sorted(expected.values), len(expected.values) // 2)))
    expected.approved.update(first)
    for step in range(1, 41):
        act(chance, vault, memory, expected, step)
        text = "".join(views(vault).values())
        values = {*expected.values.values(), *expected.original.values()}
        assert {v for v in values if f"**: {v}" in text or f"**：{v}" in text} == expected.shown()
        if step % 10 == 0:
            kept, inbox = views(vault), page(vault, "inbox").read_text()
            shutil.rmtree(home / "memory")
            for path in [*kept, page(vault, "inbox").name]:
                vault.path(f"Echo Memory/{path}").unlink()
            memory.rebuild()
            assert (views(vault), page(vault, "inbox").read_text()) == (kept, inbox)
    pages = views(vault).values()
    assert expected.shown() <= {v for v in expected.values.values() if any(v in p for p in pages)}
