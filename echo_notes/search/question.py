"""What a query asks for: its words, and the speakers, project and time that it names."""

import re
import unicodedata
from collections.abc import Mapping
from datetime import date
from typing import NamedTuple

from echo_notes.core.errors import UsageError
from echo_notes.core.strings import one_line, well_formed
from echo_notes.search.keywords import folded, query_terms, vocabulary
from echo_notes.search.periods import Period, find_period
from echo_notes.text.words import capitalised

MAX_QUERY_CHARACTERS = 4_000


class ParsedQuery(NamedTuple):
    text: str
    """Without an "as of"."""
    terms: list[str]
    side_terms: list[str]
    """Of the names and dates, which may as well stand in the text."""
    gist: str
    """What its vector is made of."""
    speakers: list[int]
    projects: list[int]
    project_names: list[str]
    topic: str
    """The text without its project, which seldom stands in the answer."""
    period: Period | None
    as_of: date | None
    asks_when: bool
    has_topic: bool
    """Otherwise it asks for whatever its speakers or its period hold."""


def understand(
    query: str, speakers: Mapping[int, str], projects: Mapping[int, str], today: date
) -> ParsedQuery:
    """Split a query into its words, speakers, projects and period. The names are folded."""
    if len(query) > MAX_QUERY_CHARACTERS:
        raise UsageError(f"A query may have {MAX_QUERY_CHARACTERS:,} characters. Shorten it.")
    text = one_line(unicodedata.normalize("NFKC", well_formed(query)))
    text = rest = "".join(filter(str.isprintable, text))
    if named := find_period(text, today):
        rest = f"{text[: named.start]} {text[named.end :]}"
        text = rest if named.is_as_of else text
    topic, asked_of = text, []
    for number, name in sorted(projects.items(), key=lambda project: -len(project[1])):
        mention = vocabulary()["project"].format(name=re.escape(name))
        if re.search(mention, rest):
            asked_of.append(number)
            rest, topic = (one_line(re.sub(mention, " ", own)) for own in (rest, topic))
    said = folded(rest)
    own = {number: found for number, name in speakers.items() if (found := _mention(name, said))}
    for name in own.values():
        rest = re.sub(rf"(?i)(?<![a-z]){re.escape(name)}(?:['’]s)?(?![a-z])", " ", rest)
    terms, every = query_terms(rest, or_all=False), query_terms(text)
    return ParsedQuery(
        text=text,
        terms=terms or every,
        side_terms=[term for term in every if terms and term not in terms],
        gist=one_line(rest) if terms else text,
        speakers=list(own),
        projects=asked_of,
        project_names=[projects[number] for number in asked_of],
        topic=capitalised(topic) if terms else text,
        period=named.period if named and not named.is_as_of else None,
        as_of=named.period.last if named and named.is_as_of else None,
        has_topic=bool(terms) or not (own or named or asked_of),
        asks_when=bool(re.search(vocabulary()["when"], said.strip())),
    )


def _mention(name: str, said: str) -> str | None:
    """Find a speaker's whole name in the text, or the first name if the label has no number."""
    first = name.partition(" ")[0]
    if first not in said or len(first) < 2:
        return None
    for spelling in name, *([] if name[-1].isdigit() else [first]):
        is_telling = spelling != first or not first.isascii() or query_terms(first, or_all=False)
        if is_telling and re.search(rf"(?<![a-z]){re.escape(spelling)}(?![a-z\d])", said):
            return spelling
    return None
