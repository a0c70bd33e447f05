"""Errors on rare names and on all other words, with a glossary and with its changes undone.

python benchmarks/glossary.py [--decoys 10000] [readers] [ljspeech] [mandarin]
"""

import argparse
import re
from collections import Counter
from typing import NamedTuple

import jiwer
from commands import spoken_text, workspace
from corpus import DATA, SETS, join, normalise, reference_of

from echo_notes.core.strings import HAN, tokens

# Model-labelled: the people, places and bodies in the references that are not household names.
NAMES = re.split(
    r",\s+",
    """Hale, Thornton, Helstone, Zau al-Makan, Nuzhat al-Zaman, Merneptah, Ephraim, Manasseh,
    Newberg, Delmonico, Gutenberg, Maintz, Schoeffer, Strasburg, Basle, Lubeck, Sweynheim,
    Pannartz, Subiaco, 左小蕾, 浑水公司, 证监会, 火鸟, 读卖新闻, 奥组委, 佐野, 卓阳, 武隆,
    上坎镇, 马龙, 蔡康永""",
)


class Errors(NamedTuple):
    names_said: int
    names_missed: int
    other_words: int
    other_errors: int


def decoys(count: int, unsaid_in: str) -> list[str]:
    """What a large vault's titles would add: names and words from other people's meetings."""
    files = sorted([*(DATA / "meetings").rglob("*.json"), *(DATA / "locomo").glob("*.json")])
    text = " ".join(file.read_text(encoding="utf-8") for file in files)
    found = Counter(word.title() for word in re.findall(r"\b[A-Za-z]{4,14}\b", text))
    if re.search(f"[{HAN}]", unsaid_in):
        import rjieba

        found = Counter(word for word in rjieba.cut(text) if re.fullmatch(f"[{HAN}]{{2,4}}", word))
    return [word for word in found if word.lower() not in unsaid_in.lower()][:count]


def count_errors(reference: str, text: str) -> Errors:
    """A Chinese character counts as a word. A word added beside a missed name counts with it."""
    said, heard = _words(reference), _words(text)
    names = [
        range(start, start + len(name))
        for name in map(_words, NAMES)
        for start in range(len(said))
        if said[start : start + len(name)] == name
    ]
    wrong: list[int] = []
    added: list[int] = []
    for chunk in jiwer.process_words(" ".join(said), " ".join(heard)).alignments[0]:
        if chunk.type == "insert":
            added += [chunk.ref_start_idx] * (chunk.hyp_end_idx - chunk.hyp_start_idx)
        elif chunk.type != "equal":
            wrong += range(chunk.ref_start_idx, chunk.ref_end_idx)
    missed = [name for name in names if set(name) & set(wrong)]
    in_names = {place for name in names for place in name}
    beside = {place for name in missed for place in (*name, name.stop)}
    others = len(set(wrong) - in_names) + sum(place not in beside for place in added)
    return Errors(len(names), len(missed), len(said) - len(in_names), others)


def _words(text: str) -> list[str]:
    return [token.strip() for token in tokens(normalise(text)) if token.strip().isalnum()]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sets", nargs="*", default=["readers", "ljspeech", "mandarin"])
    parser.add_argument("--decoys", type=int, default=0)
    options = parser.parse_args()
    for name in options.sets:
        with workspace() as space:
            join(clips := SETS[name](), audio := space.vault / f"{name}.wav")
            reference = reference_of(clips)
            terms = [*NAMES, *decoys(options.decoys, reference)]
            (space.vault / "Terms.md").write_text("".join(f"- {t}\n" for t in terms), "utf-8")
            _, guided = space.transcribe(audio, glossary__file="Terms.md")
            (transcript,) = space.vault.rglob("*.transcript.md")
            print(space.run("glossary", "undo", transcript).data)
            plain = space.run("export", transcript).data
            print(f"{name}, {len(terms)} terms")
            for side, exported in ("without", plain), ("with", guided):
                print(f"  {side:8}", count_errors(reference, spoken_text(exported)))


if __name__ == "__main__":
    main()
