"""Fills a template's sections, from the digest or with the `builtin` highlights."""

from echo_notes.core.lines import Section
from echo_notes.core.transcript import Transcript
from echo_notes.minutes.builtin import select_lines
from echo_notes.minutes.digest.queries import own_query
from echo_notes.minutes.digest.stored import Digest
from echo_notes.minutes.template import Template


def digest_sections(digest: Digest, template: Template) -> tuple[Section, ...]:
    return tuple(
        Section(
            heading=section.heading,
            kind=section.kind,
            lines=digest.lines(key),
            possible=digest.possible(key),
        )
        for section in template.sections
        for key in [section.kind or own_query(template, section).key]
    )


def select_sections(transcript: Transcript, template: Template) -> tuple[Section, ...]:
    """Those of a kind that it selects. The others need a language model."""
    by_kind = select_lines(transcript)
    return tuple(
        Section(heading=section.heading, kind=section.kind, lines=tuple(by_kind[section.kind]))
        for section in template.sections
        if section.kind in by_kind
    )
