"""Reading each kind of source, and choosing the passages that stand alone."""

import gzip
import io
import json
import textwrap

import pyperclip
import pytest
from hypothesis import given
from hypothesis import strategies as st

from echo_notes.core.errors import EchoNotesError
from echo_notes.core.progress import listening
from echo_notes.notes.atomic.from_passages import select_notes
from echo_notes.notes.atomic.sources import fetching, intake
from echo_notes.notes.atomic.sources.documents import read_content
from tests.support.zettel import BEES, BREAD, LEANING, TEA, TIDES, Site, article, pdf


def texts(source):
    return [paragraph.text for paragraph in source.paragraphs]


def selected(content, suffix=".md", most=200):
    source = read_content(content.encode(), suffix)
    return select_notes(source, set(range(len(source.paragraphs))), most)


@pytest.fixture
def site():
    with Site() as server:
        yield server


@pytest.mark.parametrize(
    "content",
    [
        f"{BEES}\n\n{BREAD}\n\n{TEA}\n".encode(),
        f"{BEES}\r\n{BREAD}\r\n\u3000\u3000{TEA}".encode("utf-8-sig"),
        f"{BEES}\r\r{BREAD}\r\r{TEA}".encode("utf-16"),
        "\n\n".join(
            textwrap.fill(t, 30, initial_indent="    ") for t in (BEES, BREAD, TEA)
        ).encode(),
        f"---\na: b\n---\n# T\n- {BEES} ^id\n\n%% x %%\n> *{BREAD}*[^1]\n\n[[a|{TEA}]]".encode(),
    ],
)
def test_text_is_the_same_however_it_was_saved(content):
    assert texts(read_content(content, ".txt")) == [BEES, BREAD, TEA]


@pytest.mark.parametrize(
    ("text", "encoding", "declared"),
    [
        ("😀😀🎉🎉 ★★ →→ ok", "utf-8", ""),
        ("Le café coûte 5 €.", "utf-8", "iso-8859-1"),
        ("Le café coûte 5 €, “vraiment”.", "cp1252", "ISO-8859-1"),
        (f"{TEA}喆", "gb18030", "gb2312"),
        (TEA, "utf-8", "nonsense"),
    ],
)
def test_a_declared_encoding_is_only_a_hint(text, encoding, declared):
    assert texts(read_content(text.encode(encoding), ".txt", declared)) == [text]


def test_a_pdf_paragraph_goes_on_past_a_page_head():
    first, second = textwrap.wrap(BREAD, 50)
    pages = [["Bees", *textwrap.wrap(BEES, 55), first], [second], textwrap.wrap(TIDES, 55), []]
    content = pdf(*(own and ["Field notes", *own, str(n)] for n, own in enumerate(pages, 1)))
    heard = []
    with listening(heard.append):
        source = read_content(content)
    assert [(p.text, p.place) for p in source.paragraphs[1:]] == [
        (BEES, "page 1"),
        (BREAD, "page 1"),
        (TIDES, "page 3"),
    ]
    assert "No text on 1 of 4 pages" in heard[0].text


def test_a_pdfs_type_tells_headings_listings_and_footnotes_from_its_text():
    first, second = textwrap.wrap(BREAD, 50)
    listing, footnote = "Every hive of the apiary was counted twice by the program.", f"1 {TIDES}"
    one = [("Bees", "F", 14), *textwrap.wrap(BEES, 55), (listing, "M", 10), ("Bread", "F", 14)]
    source = read_content(
        pdf([*one, first, (footnote, "F", 6)], [second, *textwrap.wrap(BEES, 55)])
    )
    assert [(p.text, p.kind, p.heading) for p in source.paragraphs[:6]] == [
        ("Bees", "heading", "Bees"),
        (BEES, "prose", "Bees"),
        (listing, "code", "Bees"),
        ("Bread", "heading", "Bread"),
        (BREAD, "prose", "Bread"),
        (footnote, "footnote", "Bread"),
    ]
    assert {draft.content for draft in select_notes(source, range(6), 9)} == {BEES, BREAD}


def test_a_manual_gives_the_opening_of_a_section_before_what_explains_a_listing():
    def section(title, body):
        return f'<div class="titlepage"><h2>{title}</h2></div>{body}'

    listing = (
        "<pre>$ count hives\nEvery hive of the apiary was counted twice by the program.\n</pre>"
    )
    page = section("Loaves", f"<p>{BREAD}</p>{listing}<p>{TIDES}</p>")
    page = f"<html><body><div>{page}{section('Dances', f'<p>{BEES}</p>')}</div></body></html>"
    assert [draft.content for draft in selected(page, ".html")] == [BREAD, TIDES, BEES]
    best = selected(page, ".html", most=2)
    assert [(d.content, d.paragraph.heading) for d in best] == [(BREAD, "Loaves"), (BEES, "Dances")]


def _node(parent, role, text):
    return {"parent": parent, "message": {"author": {"role": role}, "content": {"parts": [text]}}}


_TREE = {
    "root": {"parent": None, "message": None},
    "s": _node("root", "system", "Be brief."),
    "q": _node("s", "user", "Why?"),
    "a": _node("q", "assistant", BREAD),
    "old": _node("q", "assistant", "An answer that was regenerated."),
}
_BLOCKS = [{"type": "thinking", "text": "Hm."}, {"type": "text", "text": BREAD}]
_TURNS = [{"role": "user", "content": "Why?"}, {"role": "assistant", "content": _BLOCKS}]
_SENT = [{"sender": "user", "text": "Why?"}, {"sender": "assistant", "text": BREAD}]


@pytest.mark.parametrize(
    "content",
    [
        json.dumps([{"title": "Bread", "mapping": _TREE, "current_node": "a"}]),
        json.dumps([{"name": "Bread", "chat_messages": _SENT}]),
        json.dumps({"messages": _TURNS}),
        "\n".join(map(json.dumps, _TURNS)),
    ],
)
def test_an_exported_conversation_is_what_its_user_saw(content):
    source = read_content(content.encode())
    assert source.type == "conversation"
    said = [(paragraph.speaker, paragraph.text) for paragraph in source.paragraphs]
    assert said == [("user", "Why?"), ("assistant", BREAD)]


def test_a_pasted_conversation_has_speakers():
    source = read_content(f"**You:** Why?\nBot: {BREAD}\n\n{BEES}\n\nYou: Oh.\nBot: Yes.".encode())
    assert [p.speaker for p in source.paragraphs] == ["You", "Bot", "Bot", "You", "Bot"]


@pytest.mark.parametrize(
    ("suffix", "content"),
    [
        (".csv", f'topic,finding\r\nTides,"{TIDES}"\r\n'),
        (".csv", f"\ufefftopic;finding\nTides;{TIDES}\n;\n"),
        (".json", json.dumps({"rows": [{"topic": "Tides", "finding": TIDES}]})),
        (".md", f"| topic | finding |\n|---|---|\n| Tides | {TIDES} |"),
    ],
)
def test_a_row_keeps_its_column_names(suffix, content):
    (draft,) = selected(content, suffix)
    assert (draft.title, draft.quote) == ("Tides", TIDES)
    assert draft.content == f"topic: Tides\nfinding: {TIDES}"


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("scan.pdf", pdf([], []), "scanned"),
        ("cut.pdf", pdf([BEES])[:200], "damaged"),
        ("report.docx", b"PK\x03\x04\0\0", "Not text"),
        ("cut.json", b'{"a": [1,\n', "Not valid JSON"),
        ("cut.csv", b'a,b\n1,"2', "Not valid CSV"),
        ("deep.json", b'{"a":' * 1000 + b"1" + b"}" * 1000, "nested too deeply"),
        ("empty.md", b"# Title\n", "empty"),
        ("atom.md", b"---\nid: a\namem: true\n---\n" + BEES.encode(), "atomic note"),
        ("talk.mp3", b"", "echo-notes process"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_file_is_named_with_its_cause(tmp_path, name, content, message):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(EchoNotesError, match=f"{name}: .*{message}"):
        intake.from_file(tmp_path / name)


def test_the_clipboard_is_a_source_unless_empty(monkeypatch):
    monkeypatch.setattr(pyperclip, "paste", lambda: " \n")
    with pytest.raises(EchoNotesError, match="clipboard is empty"):
        intake.from_clipboard()
    monkeypatch.setattr(pyperclip, "paste", lambda: TEA)
    assert (intake.from_clipboard().type, texts(intake.from_clipboard())) == ("clipboard", [TEA])


def test_only_the_given_page_is_fetched(site):
    page = article(TEA, BEES, BREAD, head='<meta charset="gb2312">').encode("gbk")
    site.serve("/a/", page, "text/html")
    address = site.serve("/a", "", status=301, Location="/a/")
    source = fetching.fetch(address.replace("//", "//me:secret@") + "#part")
    assert (source.title, source.url, texts(source)) == ("Field notes", address, [TEA, BEES, BREAD])
    assert [request.path for request in site.requests] == ["/a", "/a/"]


def test_a_redirect_to_another_site_is_not_followed(site):
    with Site() as other:
        address = site.serve("/a", "", status=302, Location=other.serve("/b", article(BEES)))
        with pytest.raises(EchoNotesError, match=f"another site, {other.url}/b"):
            fetching.fetch(address)
        assert not other.requests


def test_a_page_that_is_no_article_is_refused(site):
    bomb = gzip.compress(b" " * (fetching.MAX_PAGE_BYTES + 1), 1)
    refused = {
        site.serve("/app", "<html><body><div id=app>Loading</div></body></html>"): "not an article",
        site.serve("/photo", b"\x89PNG", "image/png"): "not an article",
        site.serve("/bomb", bomb, Content_Encoding="gzip"): "Too large",
        site.serve("/loop", "", status=302, Location="/loop"): "again and again",
        site.url + "/gone": "status 404",
        "http://": "whole web address",
    }
    for address, message in refused.items():
        with pytest.raises(EchoNotesError, match=message):
            fetching.fetch(address)


def test_a_passage_that_leans_on_another_is_no_note():
    leaning = [
        LEANING,
        "They store pollen in the outer cells of the comb, close to the brood.",
        "Worker numbers in summer colonies are plotted against honey yield in Figure 3.",
        "Beekeepers feed weak colonies with sugar syrup using the following recipe:",
        "因此，这种茶叶需要在低温干燥的环境中密封保存，避免阳光直射。",
        "```\nColonies = count(hives) + count(swarms) in every apiary of the district.\n```",
    ]
    kept = "It is wise to inspect a hive for mites every week during the swarming season."
    steps = "Making green tea takes three steps:\n- pick the leaves\n- steam them\n- dry them"
    drafts = selected("\n\n".join([f"{BEES} {LEANING}", *leaning, TEA, kept, steps]))
    contents = [f"{BEES} {LEANING}", TEA, kept, steps.replace("- ", "")]
    assert [draft.content for draft in drafts] == contents
    assert drafts[1].context == "摘自粘贴的文字。"


def test_notes_come_from_the_whole_of_a_long_source():
    drafts = selected("\n\n".join(BREAD.replace("12", str(n)) for n in range(200)), most=10)
    assert [draft.position // 20 for draft in drafts] == list(range(10))


_PIECES = [BEES, TEA, *'\n\n .。:|*`>-#[]<!"{},\0é', "\n\n", "```", "|-|\n", "%%", "A: ", "1. "]


@given(st.lists(st.sampled_from(_PIECES), max_size=25).map("".join))
def test_any_text_is_refused_or_quoted_word_for_word(text):
    try:
        source = intake.from_stream(io.BytesIO(text.encode()))
    except EchoNotesError as error:
        assert str(error).startswith("Standard input: ")
        return
    for draft in select_notes(source, set(range(len(source.paragraphs))), 5):
        assert draft.title and draft.quote in source.paragraphs[draft.position].text
