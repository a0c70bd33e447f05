"""Decodes text that comes from outside the vault."""

from echo_notes.core.errors import EchoNotesError

# As browsers do, since pages name the narrower set and use the wider.
_WIDER = {"gb2312": "gb18030", "gbk": "gb18030", "latin_1": "cp1252"}


def decode(content: bytes, declared: str = "") -> str:
    """Decode UTF-8, UTF-16 with a byte order mark, or the encoding that the source declares.

    No other encoding is a candidate: short UTF-8 text with emoji would pass for GB18030.
    """
    from charset_normalizer import from_bytes
    from charset_normalizer.utils import iana_name

    name = iana_name(declared or "utf_8", strict=False)
    candidates = ["utf_8", "utf_16", _WIDER.get(name, name)]
    match = from_bytes(content, cp_isolation=candidates, preemptive_behaviour=False).best()
    if match is None or "\0" in str(match):
        raise EchoNotesError("Not UTF-8 text. Save it as UTF-8 text and try again.")
    return str(match)
