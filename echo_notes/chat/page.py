"""A conversation as Markdown. What a model or a tool wrote stays text."""

import re
from collections.abc import Iterator

import orjson

from echo_notes.chat.conversation import Conversation, Reply, Step
from echo_notes.core.wording import LABELS, wording
from echo_notes.search.rendering import as_markdown, cited_lines
from echo_notes.vault.blocks import Block, escape
from echo_notes.vault.folder import Vault
from echo_notes.vault.privacy import HOLDS_PRIVATE_KEY
from echo_notes.vault.properties import Bare, write_properties

# Search passes over a block of this name, so that no answer becomes the source of another.
BLOCK = Block("echo-memory-conversation")
_FENCE = re.compile(r"\s*(```|~~~)")
_OPENING = re.compile(r"\s*(?:(?:[-*+]|\d{1,4}[.)]) +)?")
_HEADING = re.compile(r"^#{1,6} +(.*)")
_KEPT = re.compile(r"\\\*\\\*(?=\S)(.+?)\\\*\\\*")
_CITED = re.compile(r"\\`.*?\\`|\\\[(\d+|\?)\\\]")
_BARE = re.compile(rf"\s*(?:---\s*(?:{HOLDS_PRIVATE_KEY}: true\s*)?---\s*)?")


def page_of(vault: Vault, page: str, conversation: Conversation, text: str) -> str:
    """The user's text outside the block stays. Of a deleted conversation, nothing else does."""
    if conversation.state == "deleted":
        start, end = BLOCK.span(text) or (0, 0)
        return "" if _BARE.fullmatch(rest := text[:start] + text[end:]) else rest
    text = BLOCK.write(text, as_page(vault, page, conversation))
    is_private = any(turn.reply.private for turn in conversation.turns)
    return write_properties(text, {HOLDS_PRIVATE_KEY: Bare("true") if is_private else None})


def as_page(vault: Vault, page: str, conversation: Conversation) -> str:
    parts = [f"# {escape(conversation.title)}"]
    for turn in conversation.turns:
        said = "\n".join(f"> {escape(line)}" for line in turn.text.splitlines())
        reply = "\n\n".join(filter(None, reply_parts(vault, page, turn.reply)))
        parts += [f"## {escape(turn.at[:16].replace('T', ' '))}", said, reply]
    return "\n\n".join(filter(None, parts))


def reply_parts(vault: Vault, page: str, reply: Reply) -> Iterator[str]:
    yield answer_of(vault, page, reply)
    for step in reply.steps:
        yield "\n".join(f"- {escape(line)}" for line in step_lines(vault, step))
    yield from (f"_{escape(remark)}_" for remark in remarks(vault, reply))


def answer_of(vault: Vault, page: str, reply: Reply) -> str:
    if reply.answer:
        return as_markdown(vault, reply.answer, page).strip()
    return "\n\n".join(filter(None, [inert(reply.text), footnotes(vault, page, reply)]))


def footnotes(vault: Vault, page: str, reply: Reply) -> str:
    labels = LABELS[vault.notes.label_language]
    lines = [
        f"{number}. {line}"
        for number, line in enumerate(cited_lines(vault, reply.citations, page), 1)
    ]
    lines += [
        f"- **{labels['unverified']}**{labels['colon']}“{escape(claim.text)}”"
        + labels["details"].format(
            details=labels["between"].join(labels[f"doubt_{doubt}"] for doubt in claim.doubts)
        )
        for claim in reply.doubted
    ]
    return "\n".join(lines)


def step_lines(vault: Vault, step: Step) -> list[str]:
    """As plain text: all that a yes would do, or what came of it."""
    words, work = wording("chat", vault.notes.label_language), step.work
    status = words["steps"][step.status]
    if work.kind == "memory":
        lines = [
            f"{number}. {words['changes'][change.action].format_map(dict(change))}"
            + f" ({words['steps']['declined']})" * (number in step.left_out)
            for number, change in enumerate(work.changes, 1)
        ]
        head = words["dated_correction" if work.day else "correction"].format(day=work.day)
    elif work.kind == "note":
        head = words["new_note" if work.is_new else "longer_note"].format(path=work.path)
        lines = work.text.splitlines() if step.status == "waiting" else []
    else:
        head = words["tool"].format(server=work.server, tool=work.tool)
        lines = [orjson.dumps(work.arguments).decode()]
    return [f"{head} ({status})", *lines, *[step.result] * (step.status == "failed")]


def remarks(vault: Vault, reply: Reply) -> list[str]:
    words = wording("chat", vault.notes.label_language)
    found = [] if reply.status == "done" else [words["replies"][reply.status]]
    found += [reply.error] if reply.error else []
    return found + [words["proposed"].format(count=len(reply.proposed))] * bool(reply.proposed)


def inert(markdown: str, marker: str = "({})") -> str:
    """Lists, bold and code stay. Links, pictures, HTML, tags and markers become text."""
    lines, is_code = [], False
    for line in markdown.splitlines():
        if _FENCE.match(line):
            is_code = not is_code
            lines.append("~~~")  # with no language, since plugins run some of them
        elif is_code:
            lines.append(re.sub("(?<=<)!(?=--)|(?<=~)~", r"\\\g<0>", line))
        else:
            line = _HEADING.sub(r"**\1**", line)
            opening = match[0] if (match := _OPENING.match(line)) else ""
            text = _KEPT.sub(r"**\1**", escape(line[len(opening) :]))
            text = _CITED.sub(lambda found: marker.format(found[1]) if found[1] else found[0], text)
            lines.append((opening + text).rstrip())
    return "\n".join([*lines, *["~~~"] * is_code]).strip()
