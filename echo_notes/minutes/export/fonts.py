"""Makes one small font for a PDF, of the characters that it needs from this machine's fonts.

The PDF library has no fallback between fonts, and cannot embed the outlines of Noto CJK.
"""

import io
import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import reportlab
from fontTools.fontBuilder import FontBuilder
from fontTools.pens.cu2quPen import Cu2QuPen
from fontTools.pens.recordingPen import DecomposingRecordingPen
from fontTools.pens.transformPen import TransformPen
from fontTools.pens.ttGlyphPen import TTGlyphPen
from fontTools.ttLib import TTFont, TTLibError

_UNITS = 1000
_FOLDERS = (
    *("/usr/share/fonts", "/usr/local/share/fonts", "~/.local/share/fonts", "~/.fonts"),
    *("/System/Library/Fonts", "/Library/Fonts", "~/Library/Fonts"),
    *("%WINDIR%/Fonts", "%LOCALAPPDATA%/Microsoft/Windows/Fonts"),
)
# Each with its bold file, and its number in a collection. The first that has a character gives it.
_FONTS = (
    ("segoeui.ttf", "segoeuib.ttf", 0),
    ("arial.ttf", "arial bold.ttf", 0),
    ("notosans-regular.ttf", "notosans-bold.ttf", 0),
    ("liberationsans-regular.ttf", "liberationsans-bold.ttf", 0),
    ("dejavusans.ttf", "dejavusans-bold.ttf", 0),
    ("vera.ttf", "verabd.ttf", 0),
    ("msyh.ttc", "msyhbd.ttc", 0),
    ("hiragino sans gb.ttc", "", 0),
    ("stheiti light.ttc", "stheiti medium.ttc", 1),
    ("notosanscjk-regular.ttc", "notosanscjk-bold.ttc", 2),
    ("notosanscjksc-regular.otf", "notosanscjksc-bold.otf", 0),
    ("notosanscjk-vf.ttc", "", 2),
    ("sourcehansanscn-regular.otf", "sourcehansanscn-bold.otf", 0),
    *((name, "", 0) for name in ("simsun.ttc", "wqy-microhei.ttc", "wqy-zenhei.ttc")),
    *((name, "", 0) for name in ("droidsansfallbackfull.ttf", "malgun.ttf", "arial unicode.ttf")),
    *((name, "", 0) for name in ("seguisym.ttf", "apple symbols.ttf", "symbola.ttf")),
    ("dejavusans.ttf", "", 0),
)


def installed_fonts() -> dict[str, Path]:
    """The font files by their name in lower case. The PDF library brings a Latin one."""
    folders = (Path(os.path.expandvars(own)).expanduser() for own in _FOLDERS)
    own = Path(reportlab.__file__).with_name("fonts")
    return {file.name.lower(): file for folder in (own, *folders) for file in folder.rglob("*.*")}


def font_for(text: str, is_bold: bool, files: dict[str, Path]) -> tuple[bytes, set[str]]:
    """Return a TrueType font, and the characters that no font has."""
    missing, glyphs, widths = {*text, " "}, {".notdef": TTGlyphPen(None).glyph()}, {".notdef": 500}
    for font in _opened(is_bold, files):
        names, outlines = font.getBestCmap() or {}, font.getGlyphSet()
        scale = _UNITS / font["head"].unitsPerEm
        for character in sorted(own for own in missing if ord(own) in names):
            missing.remove(character)
            outline, name = outlines[names[ord(character)]], _glyph_name(character)
            glyphs[name], widths[name] = (
                _scaled(outline, outlines, scale),
                round(outline.width * scale),
            )
        if not missing:
            break
    builder = FontBuilder(_UNITS, isTTF=True)
    builder.setupGlyphOrder(list(glyphs))
    builder.setupCharacterMap({ord(own): _glyph_name(own) for own in {*text, " "} - missing})
    builder.setupGlyf(glyphs)
    builder.setupHorizontalMetrics(
        {n: (widths[n], getattr(own, "xMin", 0)) for n, own in glyphs.items()}
    )
    builder.setupHorizontalHeader(ascent=900, descent=-250)
    style = "Bold" if is_bold else "Regular"
    builder.setupNameTable({"familyName": "Text", "styleName": style, "psName": f"Text-{style}"})
    builder.setupOS2(fsType=0, sTypoAscender=900, sTypoDescender=-250)
    builder.setupPost(keepGlyphNames=False)
    builder.save(content := io.BytesIO())
    return content.getvalue(), missing


def _opened(is_bold: bool, files: dict[str, Path]) -> Iterator[Any]:
    for regular, bold, number in _FONTS:
        if file := (is_bold and files.get(bold)) or files.get(regular):
            try:
                font = TTFont(file, fontNumber=number, lazy=True)
            except (TTLibError, OSError):
                continue
            with font:
                yield font


def _scaled(outline: Any, outlines: Any, scale: float) -> Any:
    outline.draw(drawing := DecomposingRecordingPen(outlines))
    pen = TTGlyphPen(None)
    drawing.replay(TransformPen(Cu2QuPen(pen, max_err=1), (scale, 0, 0, scale, 0, 0)))
    return pen.glyph()


def _glyph_name(character: str) -> str:
    return f"u{ord(character):05X}"
