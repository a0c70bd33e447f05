"""The catalogues of the web app's messages, against the sentences in the source."""

import ast
import json
import re
from collections.abc import Iterator
from functools import cache
from pathlib import Path

import pytest

from echo_notes.core.resources import packaged_toml
from echo_notes.core.wording import LABELS
from echo_notes.web.messages import in_app_words

ROOT = Path(__file__).parents[2]
NOT_IN_THE_APP = (
    "echo_notes/cli/",
    "echo_notes/mcp/",
    "echo_notes/web/messages/",
    # Only a command or the MCP server calls these.
    "echo_notes/automation/worker.py",
    "echo_notes/core/supported.py",
    "echo_notes/memory/extract/from_agent.py",
    "echo_notes/recording/dictation/entry.py",
    "echo_notes/setup/model_bundle.py",
    "echo_notes/setup/plugin_import.py",
    # Only a model reads these, or a command that names a code folder.
    "echo_notes/recording/meeting/code.py",
    # These hold no message that is shown.
    "live/agentplan_frames.py",
    "echo_notes/text/",
    "echo_notes/recording/dictation/builtin/",
)
# A phrase without a full stop counts only in these calls, variables and files.
PHRASE_HOLDERS = re.compile(
    r"report|step|holding|about|admit|problem|_unusable|converted|require_model|ChatModel|Embedder"
    r"|Endpoint|_writer|_selection_translator|_?[A-Z]\w*Error|cause|what|subject|name|title|decoding|found"
    r"|restart|trace|remade|_ERRORS|_INPUTS"
)
PHRASE_FILES = ("setup/doctor.py", "providers/replies.py")
UNSHOWN_HOLDERS = {"log", "compile", "notify_if_wanted", "_WARM_UP", "Field"}


def texts(node: ast.AST, holder: str = "") -> Iterator[tuple[str, str]]:
    """Each string with `{}` for its values, and the call or variable that takes it."""
    match node:
        case ast.Expr(value=ast.Constant()) | ast.Compare() | ast.Name():
            return
        case ast.Constant(value=str(text)):
            yield text, holder
            return
        case ast.JoinedStr(values=parts):
            yield (
                "".join(str(p.value) if isinstance(p, ast.Constant) else "{}" for p in parts),
                holder,
            )
            for part in parts:
                if isinstance(part, ast.FormattedValue):
                    yield from texts(part.value, holder)
            return
        case ast.Call(func=ast.Name(id=name) | ast.Attribute(attr=name)):
            holder = name
        case ast.Assign(targets=[ast.Name(id=name) | ast.Tuple(elts=[ast.Name(id=name), *_])]):
            holder = name
    for child in ast.iter_child_nodes(node):
        yield from texts(child, holder)


def sentences(text: str) -> list[str]:
    """Without the paths and other messages that come before a sentence."""
    return [
        re.sub(r"^(\{\}: )*(\{\} (?=[A-Z]))?", "", sentence)
        for sentence in re.split(r"(?<=[.?])(?<! \?) ", text.strip())
    ]


def is_shown(text: str, holder: str, path: str) -> bool:
    if holder in UNSHOWN_HOLDERS or re.search(r"\n|\(\?|\.webm$", text):
        return False
    if holder == "ValueError":
        return "core/settings/" in path
    if (
        re.search(r"[\w}`)\]”][.?]( \{\})*$|\w\. [A-Z]|^[A-Z][a-z]+ .*[a-z][a-z:] \{\}$", text)
        and " " in text
    ):
        return True
    is_phrase = re.search(r"[A-Za-z]{2},? [\w{]|\} [a-z]|^[A-Z][a-z]+ing$", text)
    return bool(is_phrase and (PHRASE_HOLDERS.fullmatch(holder) or path.endswith(PHRASE_FILES)))


@cache
def source() -> tuple[set[str], dict[str, str]]:
    """Every string's sentences, and those that can reach the app with the file of each."""
    every: set[str] = set()
    shown: dict[str, str] = {}
    for package in "echo_notes", "flows", "live", "tasks":
        for file in sorted((ROOT / package).rglob("*.py")):
            path = file.relative_to(ROOT).as_posix()
            if path.startswith(NOT_IN_THE_APP):
                continue
            for text, holder in texts(ast.parse(file.read_bytes())):
                every.update(own := sentences(text))
                if is_shown(text, holder, path):
                    shown |= {
                        s: path for s in own if s not in shown and re.search("[A-Za-z]{2}", s)
                    }
    rows = (ROOT / "echo_notes/core/settings/providers.toml").read_text("utf-8")
    for note in re.findall(r'(?m)^note = "(.*)"$', rows):
        shown |= dict.fromkeys(sentences(note), "providers.toml")
    return every | shown.keys(), shown


def catalogue(language: str, *tables: str) -> dict[str, str]:
    found = packaged_toml("echo_notes.web.messages", f"{language}.toml")
    return {key: entry for table in tables for key, entry in found.get(table, {}).items()}


def places(entry: str) -> set[int]:
    given = re.findall(r"\{(\d?)(?::\w+)?\}", entry)
    return {int(index) for index in given if index} | set(range(given.count("")))


def quoted(key: str) -> str:
    return json.dumps(key, ensure_ascii=False)


def require_none(lines: list[str], what_to_do: str) -> None:
    if lines:
        pytest.fail("\n".join([what_to_do, *lines]), pytrace=False)


@pytest.mark.parametrize("language", ["en", "zh"])
def test_every_key_is_still_in_the_source(language: str) -> None:
    require_none(
        [quoted(key) for key in catalogue(language, "source") if key not in source()[0]],
        f"Remove from [source] in echo_notes/web/messages/{language}.toml:",
    )


def test_every_sentence_that_can_reach_the_app_has_a_chinese_entry() -> None:
    chinese = catalogue("zh", "source", "composed")
    needed = dict.fromkeys(catalogue("en", "source", "composed"), "en.toml") | source()[1]
    require_none(
        [f'{quoted(key)} = ""  # {path}' for key, path in needed.items() if key not in chinese],
        "Add to [source] in echo_notes/web/messages/zh.toml:",
    )


def test_both_languages_show_the_same_values() -> None:
    english = catalogue("en", "source", "composed")
    require_none(
        [
            quoted(key)
            for key, entry in catalogue("zh", "source", "composed").items()
            if places(entry) != places(english.get(key, key))
            or not places(entry) <= places(key)
            or bool(entry) != bool(english.get(key, key))
        ],
        "Give these the same placeholders in zh.toml as in en.toml, or else as in the key:",
    )


# What the app has no button for, and what is no command of ours.
TERMINAL_ONLY = re.compile(
    r"`(echo-notes (engine|init|index --force|memory (rebuild|revoke)|meeting screenshot)"
    r"|apt|brew|conda|##|key: value|\{\})[^`]*`|--- |-->"
)


@pytest.mark.parametrize("language", ["en", "zh"])
def test_no_message_sends_people_to_a_terminal(language: str) -> None:
    entries = {key: key for key in source()[1]} | catalogue(language, "source", "composed")
    hint = re.compile(r"`|--\w|ECHO_NOTES_|echo-notes |(?i:run (the|any)( same)? command)|Ctrl-C")
    require_none(
        [
            quoted(key)
            for key, entry in entries.items()
            if hint.search(TERMINAL_ONLY.sub("", entry))
        ],
        f"Say what to press in echo_notes/web/messages/{language}.toml:",
    )


@pytest.mark.parametrize(
    ("message", "english", "chinese"),
    [
        (
            "Another speaker is called Dr. Li. If they are one person, use `speakers merge`.",
            "Another speaker is called Dr. Li. "
            "If they are one person, choose “Same person as …” under Rename.",
            "已有另一位说话人叫 Dr. Li。如果是同一个人，请在“重命名”中选择“与……是同一人”。",
        ),
        (
            "Warning: Recording 1. {0} Try again.m4a: The disk is full. "
            "Free some space and run the command again.",
            "Warning: Recording 1. {0} Try again.m4a: The disk is full. "
            "Free some space and try again.",
            "警告：Recording 1. {0} Try again.m4a: 磁盘已满。请释放一些空间后重试。",
        ),
        (
            "Send Waiting for Mr. Wu to call.m4a to groq (large) at https://host/v1?",
            None,
            "要把 Waiting for Mr. Wu to call.m4a 发送给 groq（large，位于 https://host/v1）吗？",
        ),
        (
            "Transcription: groq refused the key (HTTP 401, trace id a1). Save one with "
            "`echo-notes keys set transcription groq`, or set ECHO_NOTES_TRANSCRIPTION__API_KEY. "
            "Memory: Memory is not searched.",
            "Transcription: groq refused the key (HTTP 401, trace id a1). Enter one in Settings → "
            "Providers, and press “Save the key”. Memory: Memory is not searched.",
            "转写：groq 拒绝了这个密钥（HTTP 401，追踪编号 a1）。"
            "请在“设置 → 服务商”中填写密钥，并点击“保存密钥”。记忆：不会搜索记忆。",
        ),
        (
            "Setting chat.base_url: Give a whole address, such as https://host/v1. Correct it in "
            "the command, in ECHO_NOTES_CHAT__BASE_URL or in /a b/settings.toml.",
            "Setting “Chat and answers → Address”: Give a whole address, such as https://host/v1. "
            "Correct it in Settings or, if it cannot be changed there, in /a b/settings.toml.",
            "设置项“对话与问答 → 地址”：请填写完整的地址，例如 https://host/v1。"
            "请在“设置”中更正；如果那里无法修改，请编辑 /a b/settings.toml。",
        ),
        (
            "There is no voice 'Bo'. `echo-notes speakers voices` lists them.",
            "There is no voice 'Bo'.",
            "没有名为 'Bo' 的声纹。",
        ),
        ("Waiting for the engine to start", None, "正在等待引擎启动"),
        ("local, small, ready", None, "local, small，已就绪"),
        (
            LABELS["en"]["looped"].format(range="0:10"),
            None,
            LABELS["zh"]["looped"].format(range="0:10"),
        ),
        (
            "The sky is blue.  Nobody knows this one.\nTry again.",
            None,
            "The sky is blue.  Nobody knows this one.\n请重试。",
        ),
    ],
)
def test_joined_messages_keep_their_values(message: str, english: str | None, chinese: str) -> None:
    assert in_app_words(message, "en") == (english or message)
    assert in_app_words(message, "zh") == chinese


@pytest.mark.parametrize("unit", ["Send a to ", "a: ", "Xy. ", " "])
def test_long_unknown_text_passes_through(unit: str) -> None:
    assert in_app_words(unit * 500, "zh") == unit * 500
