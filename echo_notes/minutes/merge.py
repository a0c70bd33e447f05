"""Puts new minutes on a page around what its user has added, reworded, deleted or ticked.

A comment on the page lists a code for each item that we wrote, so this needs nothing but the
Markdown. An item with another code is the user's, and a code without an item was taken away.
"""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from echo_notes.core.lines import Line, Section
from echo_notes.core.stored import require_known_format
from echo_notes.core.strings import fingerprint
from echo_notes.minutes.action_status import best_match
from echo_notes.minutes.parsing import PageEntry, ShownMinutes, is_filler, is_nothing, sections_of
from echo_notes.minutes.rendering import without_fields
from echo_notes.minutes.stored import Analysis, item_block
from echo_notes.vault.blocks import bare_words, is_edited, seal, without_seal

_FORMAT_VERSION = 1
_CODES = re.compile(r"<!-- echo-notes-lines:(\d{1,9})((?: \w+\.\w+)*) -->")


class ItemCode(NamedTuple):
    words: str
    role: str
    """Shared by items that other minutes would put in its place: a line's kind and its quote."""


class UserEdits(NamedTuple):
    own: list[Line]
    """The lines in the user's words."""
    removed: set[str]
    """The roles of the lines that they reworded or deleted."""


def merge_minutes(
    shown: ShownMinutes, template_id: str, fresh: str, analysis: Analysis
) -> tuple[str, Analysis]:
    """The sealed Markdown in place of `fresh`, and the analysis with the lines that it shows."""
    fields = fresh[len(without_fields(fresh).rstrip()) :].strip()
    new = shown.entries(template_id, without_fields(fresh), analysis.sections)
    old, known = _on_page(shown, template_id)
    codes, as_written = _codes(old), _codes(new)
    new = _in_users_order(new, as_written, codes)
    new_codes = _codes(new)
    ours = {code.words for code in known}
    is_own = [c.words not in ours or _is_ticked(own) for own, c in zip(old, codes, strict=True)]
    present = {code.words for code, own in zip(codes, is_own, strict=True) if not own}
    removed = [code for code in known if code.words not in present]
    own_entries = [entry for entry, own in zip(old, is_own, strict=True) if own]
    gone = _superseded(new, new_codes, own_entries, removed, present)
    placed = _places(old, codes, is_own, new, new_codes)
    ordered = list(placed[-1])
    for at, entry in enumerate(new):
        ordered += placed[at] if at in gone else [entry, *placed[at]]
    # Our headings that the user has taken away, or that the template has lost.
    lapsed = {
        e.heading for e, c in zip(new, new_codes, strict=True) if e.opens_section and c in removed
    }
    lapsed |= {e.heading for e in ordered if e.opens_section and e not in [*new, *own_entries]}
    entries = _tidied(ordered, lapsed - {e.heading for e in own_entries})
    written = [code for at, code in enumerate(new_codes) if at not in gone]
    body = f"{_joined(entries)}\n\n{fields}\n> {_comment([*written, *removed])}"
    # The seal is of our own text, so edits that are carried along still show as such.
    sealed = seal(f"{fresh}\n> {_comment(as_written)}", analysis.made_from)
    lines = sections_of(entries)
    sections = tuple(
        own.model_copy(update={"lines": tuple(lines[bare_words(own.heading).casefold()])})
        for own in analysis.sections
    )
    return f"{body}\n\n{sealed}", analysis.model_copy(update={"sections": sections})


def recoded(
    shown: ShownMinutes, template_id: str, before: str, after: str, now: Sequence[Section]
) -> str:
    """`after`, which we made from `before`, with the codes of our items renewed."""
    if not (found := _CODES.search(after)):
        return after
    is_saved = template_id in shown.saved.by_template
    was = _codes(shown.entries(template_id, _content(before), shown.saved.sections(template_id)))
    new = _codes(shown.entries(template_id, _content(after), now))
    changed = {a.words: b for a, b in zip(was, new, strict=False) if is_saved or a != b}
    codes = (changed.get(code.words, code) for code in _listed(after) or ())
    return after.replace(found[0], _comment(codes))


def our_entries(shown: ShownMinutes, template_id: str) -> list[PageEntry]:
    """The entries that the user has not changed."""
    entries, known = _on_page(shown, template_id)
    ours = {code.words for code in known}
    return [own for own, code in zip(entries, _codes(entries), strict=True) if code.words in ours]


def users_edits(shown: ShownMinutes) -> UserEdits:
    edits = UserEdits([], set())
    for key in shown.by_template:
        if is_edited(item_block(key).read(shown.text) or ""):
            entries, known = _on_page(shown, key)
            codes, ours = _codes(entries), {code.words for code in known}
            own = (entry for entry, c in zip(entries, codes, strict=True) if c.words not in ours)
            edits.own.extend(e.line for e in own if e.line and e.kind not in ("summary", "topics"))
            present = {code.words for code in codes}
            edits.removed.update(code.role for code in known if code.words not in present)
    return edits


def role_of(kind: str, quote: str) -> str:
    return fingerprint(kind, bare_words(quote).casefold())[:5]


def _on_page(shown: ShownMinutes, template_id: str) -> tuple[list[PageEntry], list[ItemCode]]:
    """A template's entries, and the codes of those that we wrote. The plugin's give none."""
    if template_id not in shown.by_template:
        return [], []
    body, stored = item_block(template_id).read(shown.text) or "", shown.saved.sections(template_id)
    entries = shown.entries(template_id, _content(body), stored)
    if (known := _listed(body)) is not None:
        return entries, known
    return entries, _codes_as_stored(entries, stored) if is_edited(body) else _codes(entries)


def _codes_as_stored(entries: list[PageEntry], sections: Sequence[Section]) -> list[ItemCode]:
    """Infer the codes of edited minutes that list none, from their headings and stored lines."""
    stored = {line for section in sections for line in section.lines}
    present = {own.line for own in entries if own.line in stored and "\n" not in own.item.text}
    ours = [
        code
        for own, code in zip(entries, _codes(entries), strict=True)
        if own.line in present or own.opens_section or own.item.level == 2 or is_filler(own.item)
    ]
    return ours + [
        ItemCode(
            "0", role_of(own.kind or bare_words(own.heading).casefold(), line.evidence[0].quote)
        )
        for own in sections
        for line in own.lines
        if line.evidence and line not in present
    ]


def _content(body: str) -> str:
    return without_fields(without_seal(body))


def _listed(body: str) -> list[ItemCode] | None:
    if not (found := _CODES.search(body)):
        return None
    require_known_format(int(found[1]), _FORMAT_VERSION)
    return [ItemCode(*code.split(".")) for code in found[2].split()]


def _comment(codes: Iterable[ItemCode]) -> str:
    listed = "".join(f" {words}.{role}" for words, role in dict.fromkeys(codes))
    return f"<!-- echo-notes-lines:{_FORMAT_VERSION}{listed} -->"


def _codes(entries: Sequence[PageEntry]) -> list[ItemCode]:
    codes: list[ItemCode] = []
    for entry in reversed(entries):
        item, section = entry.item, entry.kind or entry.heading
        is_anywhere = item.form == "other" or (is_filler(item) and not is_nothing(item))
        if entry.line and entry.line.evidence:
            role = role_of(section, entry.line.evidence[0].quote)
        elif entry.opens_section:
            role = role_of("section", section)
        elif item.form == "heading":  # the title, or a topic's, which goes with the line below
            role = role_of("heading", codes[-1].role if entry.heading and codes else "")
        else:
            role = role_of("" if is_anywhere else section, item.words.partition(" ")[0])
        codes.append(
            ItemCode(fingerprint("" if is_anywhere else entry.heading, item.words)[:6], role)
        )
    return codes[::-1]


def _in_users_order(
    new: list[PageEntry], codes: list[ItemCode], shown: list[ItemCode]
) -> list[PageEntry]:
    """Within each list, put the entries that the page has already in the order that it has them."""
    places, ordered = {code.words: at for at, code in enumerate(shown)}, list(new)
    slots = defaultdict[str, list[int]](list)
    for at, entry in enumerate(new):
        if entry.item.form == "entry" and codes[at].words in places:
            slots[entry.heading].append(at)
    for own in slots.values():
        for slot, at in zip(own, sorted(own, key=lambda n: places[codes[n].words]), strict=True):
            ordered[slot] = new[at]
    return ordered


def _is_ticked(entry: PageEntry) -> bool:
    return bool((box := entry.item.box) and box["mark"] != " ")


def _superseded(
    new: list[PageEntry],
    codes: list[ItemCode],
    own: list[PageEntry],
    removed: list[ItemCode],
    present: set[str],
) -> set[int]:
    """The places of new items that the user has taken away, or has in words of their own."""
    words = {code.words for code in removed}
    gone = {at for at, code in enumerate(codes) if code.words in words}
    for entry in own:
        alike = {e.line: at for at, e in enumerate(new) if e.line and e.kind == entry.kind}
        if entry.line and (line := best_match(entry.line, list(alike))):
            gone.add(alike[line])
    for role in {code.role for code in removed} - {codes[at].role for at in gone}:
        same = [at for at, code in enumerate(codes) if code.role == role]
        gone.update([at for at in same if codes[at].words not in present][:1])
    return {at for at in gone if not new[at].opens_section}


def _places(
    old: list[PageEntry],
    codes: list[ItemCode],
    is_own: list[bool],
    new: list[PageEntry],
    new_codes: list[ItemCode],
) -> dict[int, list[PageEntry]]:
    """The user's items, by the place of the new item that they follow. -1 is the very top."""
    placed, at = defaultdict[int, list[PageEntry]](list), -1
    for entry, code, own in zip(old, codes, is_own, strict=True):
        later = range(max(at, 0), len(new))
        same = [n for n in later if new_codes[n].words == code.words]
        same = same or [n for n in later if new_codes[n].role == code.role]
        if entry.opens_section and (own or not same):
            ends = (n for n in later if n > at and new[n].opens_section)
            at = next(ends, _end_of_sections(new)) - 1
        elif same and (entry.line or not own or not entry.heading):
            at = same[0]
        # A section that the template has lost stays for the user's lines in it.
        placed[at] += [entry] if own or (entry.opens_section and not same) else []
    return placed


def _end_of_sections(new: list[PageEntry]) -> int:
    """The place after the last section. Only "Possibly also" and the credit stand below it."""
    lines = [
        at for at, own in enumerate(new) if own.line or own.opens_section or is_nothing(own.item)
    ]
    return max(lines, default=len(new) - 1) + 1


def _tidied(entries: list[PageEntry], lapsed: set[str]) -> list[PageEntry]:
    """Drop each "Nothing was found" beside a line, and the `lapsed` sections that are empty."""
    filled = {own.heading for own in entries if own.line}
    unwanted = lapsed - filled
    return [
        own
        for own in entries
        if not (is_nothing(own.item) and own.heading in filled | unwanted)
        if not (own.opens_section and own.heading in unwanted)
    ]


def _joined(entries: Sequence[PageEntry]) -> str:
    text, before = "", None
    for item in (entry.item for entry in entries):
        is_same_list = item.form == before == "entry"
        text, before = text + ("\n" if is_same_list else "\n\n") + item.text, item.form
    return text.lstrip("\n")
