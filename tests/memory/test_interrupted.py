"""Memory's work, cut short before each of its writes in turn."""

import os
import shutil
from itertools import count
from unittest.mock import patch

from echo_notes.memory.api import Memory
from echo_notes.memory.store.cache import cache_file
from tests.support.faults.comparing import differences, vault_state
from tests.support.memory import extracted, new_memory, page, tick
from tests.support.notes import saved_transcript
from tests.support.stages import analysed

SAID = "Ana: We decided to store the invoices in Postgres.", "Ben: I'll send the quote by Friday."


class Killed(BaseException):
    pass


def is_cut_short(work, after_writes):
    writes, replace = count(), os.replace

    def replace_or_die(source, target):
        if next(writes) == after_writes:
            raise Killed
        replace(source, target)

    with patch.object(os, "replace", replace_or_die):
        try:
            work()
        except Killed:
            return True
    return False


def assert_recovers(vault, prepare, work):
    states, start = [], shutil.copytree(vault.root, vault.root.with_name("start"))
    for after_writes in count():
        shutil.rmtree(vault.root)
        shutil.copytree(start, vault.root)
        cache_file(vault).unlink()
        Memory(vault.root).entries()
        prepare()
        if not is_cut_short(work, after_writes):
            break
        work()
        states.append(vault_state(vault.root))
    undisturbed = vault_state(vault.root)
    assert len(states) > 3
    assert [problem for state in states for problem in differences(undisturbed, state)] == []


def test_an_extraction_is_completed_by_the_next(vault):
    new_memory(vault)
    file = saved_transcript(vault, *SAID)
    assert_recovers(vault, lambda: None, lambda: extracted(file))


def test_ticks_reach_every_page_with_the_next_look(vault):
    memory, file = new_memory(vault), saved_transcript(vault, *SAID)
    analysed(file), analysed(file, "project-manager-minutes"), extracted(file)

    def make_ticks():
        tick(page(vault, "inbox"), "Postgres")
        tick(file.file, "send the quote")

    assert_recovers(vault, make_ticks, memory.entries)
