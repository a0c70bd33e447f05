"""A conversation as Markdown. What a model or a tool wrote stays text."""

import re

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
    """Write a conversation into its page's text. If it is deleted, only the user's text stays."""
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
        heading = f"## {escape(turn.at[:16].replace('T', ' '))}"
        parts += [heading, said, answer_of(vault, page, turn.reply)]
        for step in turn.reply.steps:
            parts.append("\n".join(f"- {escape(line)}" for line in step_lines(vault, step)))
        parts += [f"_{escape(remark)}_" for remark in remarks(vault, turn.reply)]
    return "\n\n".join(filter(None, parts))


def answer_of(vault: Vault, page: str, reply: Reply) -> str:
    if reply.answer:
        return as_markdown(vault, reply.answer, page).strip()
    return "\n\n".join(filter(None, [escape_reply(reply.text), footnotes(vault, page, reply)]))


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
    """Describe in plain text all that a step would do, or what came of it."""
    words, work = wording("chat", vault.notes.label_language), step.work
    status = words["steps"][step.status]
    if work.kind == "memory":
        lines = [
            f"{number}. {words['changes'][change.action].format_map(dict(change))}"
            + (f" ({words['steps']['declined']})" if number in step.left_out else "")
            for number, change in enumerate(work.changes, 1)
        ]
        head = words["dated_correction" if work.day else "correction"].format(day=work.day)
    elif work.kind == "note":
        head = words["new_note" if work.is_new else "longer_note"].format(path=work.path)
        lines = work.text.splitlines() if step.status == "waiting" else []
    else:
        head = words["tool"].format(server=work.server, tool=work.tool)
        lines = [orjson.dumps(work.arguments).decode()]
    if step.status == "failed":
        lines.append(step.result)
    return [f"{head} ({status})", *lines]


def remarks(vault: Vault, reply: Reply) -> list[str]:
    """The lines under a reply: how it ended, its error, and what it proposed to memory."""
    words = wording("chat", vault.notes.label_language)
    status = "" if reply.status == "done" else words["replies"][reply.status]
    proposed = words["proposed"].format(count=len(reply.proposed)) if reply.proposed else ""
    return list(filter(None, [status, reply.error, proposed]))


def escape_reply(markdown: str, marker: str = "({})") -> str:
    """Escape links, pictures, HTML, tags and markers. Lists, bold and code stay."""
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
    return "\n".join([*lines, "~~~"] if is_code else lines).strip()
