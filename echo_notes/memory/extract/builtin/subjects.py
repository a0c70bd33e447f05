"""Who or what a statement is about."""

from collections.abc import Iterable

from echo_notes.memory.extract.builtin.rules import find, has
from echo_notes.text import lexicon
from echo_notes.text.terms import Term, find_terms, terms

_MOST_MATTER_TERMS = 3
_LONGEST_WORDING = 40
# A subject has many of these at once, so they need more words to be told apart.
_MANY_PER_MATTER = ("goal", "background")


def is_name(words: str) -> bool:
    """Whether words in a name's place are more than "Everyone" or "Customers"."""
    if has("nobody", words) or lexicon.has("time", words):
        return False
    if lexicon.is_chinese(words):
        return lexicon.fold(words) not in lexicon.word_list("stop")
    return bool(terms(words.split()[0]) or has("honorific", words))


def named_project(text: str) -> str:
    """The name in "Project Atlas" or "星河项目", if the text has just one."""
    names = {text[slice(*match.span("what"))] for match in find("project", text)}
    names = set(filter(is_name, names))
    return names.pop() if len(names) == 1 else ""


def matter(text: str, subject: str, key: str) -> str:
    """A few words that tell a statement from others of its kind, and outlast a change of value.

    "Use Postgres for the billing database" and "move the billing database to MySQL" both give
    "billing database". What the predicate `key` says already, such as "budget", is left out.
    """
    cues = ["generic", "figure", f"{key}_word"]
    skipped = [match.span() for cue in cues for match in find(cue, text)]
    skipped += [match.span() for match in lexicon.find("moment", text)]
    if subject in text:
        skipped.append((text.index(subject), text.index(subject) + len(subject)))
    reason = min((match.start() for match in find("reason", text)), default=len(text))
    content = [
        term
        for term in find_terms(text[:reason] or text)
        if not any(start <= term.start < end for start, end in skipped)
    ]
    phrases = _phrases(text, content)
    if not phrases:
        # "The budget is $5,000" is about the budget as a whole; "never call me" is not about all.
        return "" if has(f"{key}_word", text) else lexicon.fold(text)[:_LONGEST_WORDING].strip()
    gap = "" if lexicon.is_chinese(text) else " "
    chosen = _whole(phrases) if key in _MANY_PER_MATTER else _head(text, phrases, key)
    return gap.join(term.word for term in chosen)


def _whole(phrases: list[list[Term]]) -> list[Term]:
    return [term for phrase in phrases for term in phrase][: _MOST_MATTER_TERMS + 2]


def _head(text: str, phrases: list[list[Term]], key: str) -> list[Term]:
    head = next((phrase for phrase in phrases if any(term.noun for term in phrase)), phrases[0])
    # A verb of its own tells "translate the app" from "sell the app"; a chosen name does not.
    opening = phrases[0][0]
    is_chosen = opening.start > 0 and text[opening.start].isupper()
    has_verb = phrases[0] is not head and not is_chosen and key in ("decision", "commitment")
    return ([opening] if has_verb else []) + head[:_MOST_MATTER_TERMS]


def _phrases(text: str, found: Iterable[Term]) -> list[list[Term]]:
    phrases: list[list[Term]] = []
    for term in found:
        if phrases and not text[phrases[-1][-1].end : term.start].strip():
            phrases[-1].append(term)
        else:
            phrases.append([term])
    return phrases
