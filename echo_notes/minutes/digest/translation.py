"""Puts checked lines into the language that the user set. Their quotes stay as they were said."""

from concurrent.futures import ThreadPoolExecutor

from echo_notes.core.lines import Line
from echo_notes.minutes.digest.queries import prompts
from echo_notes.minutes.digest.synthesis import Synthesis
from echo_notes.models.llm.client import ChatModel
from echo_notes.text.figures import figures


def translated(model: ChatModel, synthesis: Synthesis, language: str) -> Synthesis:
    own = prompts("en")["translation"]
    name = own["languages"].get(language, own["other"].format(code=language))

    def translate(text: str) -> str:
        """A translation that changes a figure is not used."""
        with model.interview(own["instructions"], "") as interview:
            question = own["question"].format(language=name, text=text)
            new = "".join(interview.lines(question, 1, or_none=False))
        is_faithful = figures(new) <= figures(text, generous=True)
        return new if new and is_faithful else text

    def line(old: Line) -> Line:
        topic = old.topic and new[old.topic].rstrip(".。")
        return old.model_copy(update={"text": new[old.text], "topic": topic})

    lines = [line for lines in synthesis.notes.values() for line in lines]
    texts = [synthesis.title, *(text for line in lines for text in (line.text, line.topic))]
    old = list(dict.fromkeys(filter(None, texts)))
    with ThreadPoolExecutor(model.interviews_at_once) as pool:
        new = dict(zip(old, pool.map(translate, old), strict=True))
    notes = {key: tuple(map(line, lines)) for key, lines in synthesis.notes.items()}
    title = new.get(synthesis.title, "").rstrip(".。")
    return synthesis.model_copy(update={"title": title, "notes": notes})
