"""Decodes text that comes from outside the vault."""

from echo_notes.core.errors import EchoNotesError

_UNICODE = "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"
# With rarer candidates, a short text with one accent would pass for one of them.
_LEGACY = "cp1252", "mac-roman", "gb18030", "big5", "cp932", "cp949", "cp1251"
# As browsers do, since pages name the narrower set and use the wider.
_WIDER = {"iso8859-1": "cp1252", "ascii": "cp1252"}


def decode(content: bytes, declared: str = "") -> str:
    """Decode Unicode, the `declared` encoding, or else the usual ones of Windows and the Mac."""
    import chardet
    from chardet.registry import lookup_encoding

    named = lookup_encoding(declared)
    candidates = _UNICODE + ((_WIDER.get(named, named),) if named else _LEGACY)
    found = chardet.detect(content, max_bytes=len(content) + 1, include_encodings=candidates)
    try:
        return content.decode(found["encoding"] or "utf-8")
    except UnicodeDecodeError:
        raise EchoNotesError("Not text that can be read. Save it as UTF-8 and try again.") from None
