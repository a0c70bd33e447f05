"""Tells speakers' names from speech in text such as `Name: words`."""

import re
from collections import Counter
from collections.abc import Sequence
from itertools import pairwise

from echo_notes.core.strings import HAN

_PREFIX = re.compile(
    r"(?:>> ?|- ?)?(?:\*\*)?\[?(?P<name>[^:：。！？!?\[\]*]{1,60}?)\]?(?:\*\*)? ?"
    r"(?::(?:\*\*)?(?: |$|(?=[^ -~])|(?P<is_tight>(?=[A-Za-z])))|：(?:\*\*)?\s?)"
    r"|(?:>> ?|- ?)?[\[【](?P<bracketed>[^\[\]【】]{1,40})[\]】] ?(?=\S)"
)
_LABELLED_SHARE = 0.8
_HEADINGS = re.compile(
    r"(?:note|decision|action(?: item)?|agenda|summary|question|risk|todo|date|time|title|subject"
    r"|attendee|participant|speaker|duration|keyword|transcript|location|people|project"
    r"|注意|决定|结论|问题|风险|日期|时间|主题|标题|参会人|项目|时长|关键词|文字记录|会议\w{2})s?",
    re.IGNORECASE,
)
_SOUNDS = re.compile(
    r"(?i)music|applau|laugh|silence|noise|inaudible|unintelligible|unclear|crosstalk|cough|sigh"
    r"|音乐|掌声|笑声|听不清|同时说话"
)
_PERSONAL_NAME = re.compile(rf"[{HAN}]{{2,4}}|(?:[^\Wa-z\d_][\w.'’-]*,? ?){{1,4}}\d*")


def looks_like_name(label: str) -> bool:
    words = label.split()
    is_short = "，" not in label and len(words) <= 6 and not _HEADINGS.fullmatch(label)
    return is_short and any(map(str.isalpha, label)) and sum(map(str.islower, words)) <= 2


def is_personal_name(label: str) -> bool:
    """A stricter test than `looks_like_name`, for a label that nothing else speaks for."""
    return looks_like_name(label) and bool(_PERSONAL_NAME.fullmatch(label))


def split_labels(texts: Sequence[str]) -> list[tuple[str | None, str]]:
    """Split each text into its speaker and its speech, if the file as a whole names speakers."""
    labels = _labels(texts)
    names = [label[0] for label in labels if label]
    is_cast = len(set(names)) > 1 and all(map(is_personal_name, names))
    opens_named = bool(names and labels[0]) and (max(Counter(names).values()) > 1 or is_cast)
    if len(names) * 2 <= len(texts) and not opens_named:
        return [(None, text) for text in texts]
    # Zoom names every cue that it can. Others name only the first of a turn or a paragraph.
    marks_changes = all(one != other for one, other in pairwise(names))
    carries_on = marks_changes or len(names) < _LABELLED_SHARE * len(texts)
    spoken, name = [], None
    for text, label in zip(texts, labels, strict=True):
        name = label[0] if label else name if carries_on else None
        spoken.append((name, label[1] if label else text))
    return spoken


def label_of(text: str) -> tuple[str, str] | None:
    """The label that a text begins with, and the rest. It need not be a name."""
    if not (found := _PREFIX.match(text)):
        return None
    if (own := found["bracketed"]) and (_SOUNDS.search(own) or not is_personal_name(own)):
        return None
    name = (found["name"] or own).strip()
    if found["is_tight"] is not None and not is_personal_name(name):
        return None  # as in "mailto:ana"
    return None if _HEADINGS.fullmatch(name) else (name, text[found.end() :])


def _labels(texts: Sequence[str]) -> list[tuple[str, str] | None]:
    found = list(map(label_of, texts))
    likely = [own if own and looks_like_name(own[0]) else None for own in found]
    # Where nearly every text is labelled, a label is a name however it is written.
    is_labelled = any(likely) and sum(map(bool, found)) >= _LABELLED_SHARE * len(texts)
    return found if is_labelled else likely
