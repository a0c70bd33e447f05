"""Sources for atomic notes, a site that serves them, and a model that rewrites them."""

import json
import re

from echo_notes.core.plans import run_directly
from echo_notes.core.settings.loading import environment_overrides, load_settings, merge
from echo_notes.models.gate import Gate
from echo_notes.notes.atomic.plan import open_addition
from echo_notes.vault.properties import read_properties
from tests.support.loopback import LoopbackServer, Response
from tests.support.notes import write

BEES = "Honey bees tell their nest mates where flowers grow by dancing on the comb of the hive."
MORE_BEES = "Honey bees in a hive judge the distance to flowers by the length of a waggle dance."
BREAD = "Sourdough bread rises because wild yeast and lactic bacteria ferment flour for 12 hours."
TIDES = "Ocean tides are highest when the sun and the moon pull along one line, twice a month."
TEA = "绿茶在采摘后立即经过高温杀青，茶叶中的氧化酶失去活性，茶汤保持清澈的绿色。"
LEANING = "However, this does not hold for the larger colonies that live through a long winter."


def article(*paragraphs, head=""):
    body = "".join(f"<p>{paragraph}</p>" for paragraph in paragraphs)
    return (
        f"<!doctype html><html><head>{head}<title>Field notes</title></head><body><nav>"
        '<a href="/about">About our wonderful magazine</a></nav><article><h1>Field notes</h1>'
        f'{body}<img src="/pixel.png"></article><script src="/app.js"></script></body></html>'
    )


def pdf(*pages):
    """Each page is a list of lines. A line may be a tuple with its font, F or M, and its size."""
    kids = " ".join(f"{4 + 2 * number} 0 R" for number in range(len(pages)))
    objects = [
        "<< /Type /Catalog /Pages 2 0 R >>",
        f"<< /Type /Pages /Kids [{kids}] /Count {len(pages)} /MediaBox [0 0 612 792] >>",
        "<< /F << /Subtype /Type1 /BaseFont /Helvetica >> "
        "/M << /Subtype /Type1 /BaseFont /Courier >> >>",
    ]
    for lines in pages:
        styled = ((line, "F", 10) if isinstance(line, str) else line for line in lines)
        shown = " ".join(f"/{font} {size} Tf ({text}) Tj T*" for text, font, size in styled)
        drawn = f"BT 14 TL 50 750 Td {shown} ET"
        objects += [
            f"<< /Type /Page /Parent 2 0 R /Contents {len(objects) + 2} 0 R "
            "/Resources << /Font 3 0 R >> >>",
            f"<< /Length {len(drawn)} >>\nstream\n{drawn}\nendstream",
        ]
    text, table = "%PDF-1.4\n", f"xref\n0 {len(objects) + 1}\n0000000000 65535 f \n"
    for number, content in enumerate(objects, 1):
        table += f"{len(text):010} 00000 n \n"
        text += f"{number} 0 obj\n{content}\nendobj\n"
    trailer = f"trailer\n<< /Size {len(objects) + 1} /Root 1 0 R >>\nstartxref\n{len(text)}\n%%EOF"
    return (text + table + trailer).encode()


class Site(LoopbackServer):
    def __init__(self):
        self.pages = {}
        super().__init__()

    def serve(self, path, content, kind="text/html; charset=utf-8", status=200, **headers):
        body = content.encode() if isinstance(content, str) else content
        self.pages[path] = Response(body, status, {"Content-Type": kind, **headers})
        return self.url + path

    def respond(self, request):
        return self.pages.get(request.path, Response(status=404))


def faithful(instructions, material):
    """A note for each paragraph, and a new context for each older note."""
    if material.startswith("{"):
        asked = json.loads(material)
        context = f"Compare: {asked['new_note']['content']}"
        older = asked["older_notes"]
        return {"updates": [{"id": n["id"], "context": context, "tags": ["nature"]} for n in older]}
    return {"notes": [written(line) for line in material.splitlines() if line[0] != "#"]}


def written(line, **changes):
    return {
        "quote": line,
        "title": " ".join(re.findall(r"\w+", line)[:6]),
        "content": f"In short: {line}",
        "context": "A finding.",
        "keywords": ["finding"],
        "category": "Science",
        "note_type": "fact",
    } | changes


def added(vault, path, content=None, again=False, **sections):
    """Adds a file without the engine."""
    if content is not None:
        write(vault, path, content)
    settings = load_settings(merge(environment_overrides(), sections))
    with open_addition(vault, path, settings, Gate(settings.privacy)) as addition:
        _finish(addition)
        run_directly(plan := addition.plan_notes(again))
        addition.choose_notes(plan)
        _finish(addition)
        addition.write_map()
    return addition.added


def _finish(addition):
    for key in addition.unfinished():
        addition.link_notes(key)
        with addition.plan_evolution(key) as plan:
            run_directly(plan)
        addition.evolve_neighbours(key, plan)


def atomic_notes(vault):
    """The properties of each by its path, with its whole text under `text`."""
    texts = {vault.relative(p): p.read_bytes().decode() for p in sorted(vault.root.rglob("*.md"))}
    notes = {path: read_properties(text) | {"text": text} for path, text in texts.items()}
    return {path: note for path, note in notes.items() if note.get("amem") == "true"}


def note_with(vault, words):
    """The one whose own words, above its context, hold these."""
    found = atomic_notes(vault).items()
    (note,) = [n | {"path": p} for p, n in found if words in _own_words(n["text"])]
    return note


def _own_words(text):
    return text.partition("\n# ")[2].partition("## Context")[0]
