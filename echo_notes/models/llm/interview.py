"""Short questions in plain text about one piece of material, which a small model answers best."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

import orjson

from echo_notes.core.strings import one_line
from echo_notes.models.llm.messages import ChatResponse

_TOKENS_A_LINE, _TOKENS_A_HEADING = 60, 10
_THINKING = re.compile(r"\A.*</think>", re.DOTALL)
_ITEM = re.compile(r"^[ \t]*(?:[-*•·]|\d{1,2}[.)](?!\d)|\d、)[ \t]*(\S.*)", re.MULTILINE)
_NOTHING = re.compile(r"(?:none|nothing|n/?a|无|没有)\W*$", re.IGNORECASE)
_YES = re.compile(r"\W*(?:yes\b|是)", re.IGNORECASE)
# One sentence: a full stop ends it, unless it stands in a word, a number or an abbreviation.
_SENTENCE = r'sentence ::= [^\n .。] ([^\n.。] | "." [0-9a-z,)] | " vs. " | "e.g. ")* [.。] " "?'
# A token may hold the full stop and the line break after it.
_END = r'end ::= "\n"{0,2}'


@dataclass
class Interview:
    """Asks short questions. `send` takes each with the local model's token limit and grammar.

    A small model ignores a request to be brief, so a grammar ends its reply. The material comes
    before the question, so that a server's prompt cache serves all the questions.
    """

    send: Callable[[str, int, str], ChatResponse]
    is_slow: bool
    """Whether each line of a reply keeps the user waiting."""
    trace_ids: list[str] = field(default_factory=list)

    def lines(self, question: str, most: int, or_none: bool = True) -> list[str]:
        """Ask for a list of at most `most` sentences."""
        none = ' | "None" | "无"' if or_none else ""
        root = rf'root ::= line ("\n" line){{0,{most - 1}}} end{none}'
        text = self._ask(question, most * _TOKENS_A_LINE, root, 'line ::= "- " sentence')
        return _items(text)[:most]

    def begun_lines(self, question: str, openings: Sequence[str]) -> list[str]:
        """Ask for one sentence that starts with each of these openings."""
        begun = (_literal(f"- {opening}") for opening in openings)
        root = r' "\n" '.join(f'{start} " "? sentence' for start in begun)
        text = self._ask(question, len(openings) * _TOKENS_A_LINE, f"root ::= {root} end")
        return _items(text)[: len(openings)]

    def headed_lines(
        self, question: str, most: int, heading: str, line: str
    ) -> list[tuple[str, str]]:
        """Ask for pairs of a heading and a sentence, given after these two labels."""
        root = rf'root ::= pair ("\n" pair){{0,{most - 1}}} end'
        pair = rf'pair ::= "{heading}" [^\n]+ "\n{line}" sentence'
        text = self._ask(question, most * (_TOKENS_A_LINE + _TOKENS_A_HEADING), root, pair)
        first, second = (rf"{label.strip(':： ')} ?[:：]" for label in (heading, line))
        found = re.findall(rf"(?i){first}(.+)\n[\s*-]*{second}(.*\S)", text)
        return [(one_line(name).strip('"“”.。'), one_line(said)) for name, said in found][:most]

    def phrase(self, question: str, label: str) -> str:
        """Ask for a few words, which the reply may give after this label."""
        text = self._ask(question, 3 * _TOKENS_A_HEADING, rf'root ::= "{label}" [^\n]+ end')
        first = text.partition("\n")[0].lstrip("-# ").removeprefix(label.strip())
        return one_line(first).strip('"“”《》.。')

    def sentence(self, question: str, label: str = "") -> str:
        """Ask for one sentence or question, which the reply may give after this label."""
        root = rf'root ::= {_literal(label)} ([^\n.。?？] | "." [0-9a-z,)])+ [.。?？] end'
        text = self._ask(question, _TOKENS_A_LINE, root)
        return one_line(text.partition("\n")[0].removeprefix(label.strip()))

    def choice(self, question: str, options: Sequence[str]) -> int | None:
        """Ask for one of a few words, and return its place among them."""
        reply = self._ask(
            question, _TOKENS_A_HEADING, f"root ::= {' | '.join(map(_literal, options))}"
        )
        named = re.search("|".join(f"({re.escape(own)})" for own in options), reply, re.IGNORECASE)
        return named.lastindex - 1 if named and named.lastindex else None

    def is_yes(self, question: str) -> bool:
        return bool(_YES.match(self._ask(question, 4, 'root ::= "Yes" | "No" | "是" | "否"')))

    def _ask(self, question: str, most_tokens: int, *rules: str) -> str:
        response = self.send(question, most_tokens, "\n".join([*rules, _SENTENCE, _END]))
        self.trace_ids += filter(None, [response.reply.trace_id])
        text = _THINKING.sub("", response.text).replace("**", "").strip()
        return text.rpartition("\n")[0] if response.is_cut_off else text


def _items(reply: str) -> list[str]:
    found = map(one_line, _ITEM.findall(reply) or reply.splitlines())
    return [line for line in found if line and not _NOTHING.match(line)]


def _literal(text: str) -> str:
    """Quote text for a grammar, which quotes as JSON does."""
    return orjson.dumps(text).decode()
