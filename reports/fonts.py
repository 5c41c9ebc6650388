"""Make a figure's text legible in any script: with installed fonts, or else with a numbered key."""

import re
from functools import cache
from itertools import count

from matplotlib import font_manager
from matplotlib.figure import Figure
from matplotlib.font_manager import FontPath, FontProperties
from matplotlib.ft2font import FT2Font
from matplotlib.text import Text

# This font has a placeholder for every character, which is the same for a whole script.
_PLACEHOLDER_FAMILY = "Last Resort"


def resolve_missing_glyphs(figure: Figure) -> dict[str, str]:
    """Give each text of `figure` the fonts that it needs, and replace what no font has.

    Returns:
        The key: for each placeholder such as `[1]`, the words that it replaces.
    """
    axis_list = [axis for axes in figure.axes for axis in (axes.xaxis, axes.yaxis)]
    # A tick has no text until its label is requested.
    tick_labels = {axis: axis.get_ticklabels() for axis in axis_list}
    texts = [text for text in figure.findobj(Text) if not text.get_text().isascii()]
    missing_characters: set[str] = set()
    for text in texts:
        default_font = font_manager.findfont(text.get_fontproperties())
        characters = {c for c in text.get_text() if c != "\n" and not _has_glyph(default_font, c)}
        families = {character: _find_family(character) for character in characters}
        missing_characters |= {c for c, family in families.items() if family is None}
        text.set_fontfamily([*text.get_fontfamily(), *sorted(filter(None, {*families.values()}))])
    if not missing_characters:
        return {}

    word = rf"\S*[{re.escape(''.join(missing_characters))}]\S*"
    pattern = re.compile(rf"{word}(?: {word})*")
    all_text = "\n".join(text.get_text() for text in figure.findobj(Text))
    unused_placeholders = (f"[{number}]" for number in count(1) if f"[{number}]" not in all_text)
    phrases = dict.fromkeys(pattern.findall(all_text))
    placeholders = dict(zip(phrases, unused_placeholders, strict=False))
    replaced_texts = {text for text in texts if pattern.search(text.get_text())}
    for text in replaced_texts:
        text.set_text(pattern.sub(lambda match: placeholders[match[0]], text.get_text()))
    # An axis rewrites its labels from its formatter whenever it is drawn.
    for axis, labels in tick_labels.items():
        if replaced_texts.intersection(labels):
            axis.set_ticks(axis.get_majorticklocs(), [label.get_text() for label in labels])
    return {key: phrase.replace(r"\$", "$") for phrase, key in placeholders.items()}


def _has_glyph(path: FontPath, character: str) -> bool:
    return font_manager.get_font(path).get_char_index(ord(character)) != 0


@cache
def _find_family(character: str) -> str | None:
    """Return an installed font family whose regular face has `character`, if there is one."""
    for family, code_points in _load_code_points():
        # Several files can have the same family name, and matplotlib selects one of them.
        if ord(character) in code_points and _has_glyph(
            font_manager.findfont(FontProperties(family=[family])), character
        ):
            return family
    return None


@cache
def _load_code_points() -> list[tuple[str, frozenset[int]]]:
    """Return each installed regular face's family and characters, sans-serif families first."""
    faces = []
    for entry in font_manager.fontManager.ttflist:
        is_regular = (entry.style, entry.weight, entry.stretch) == ("normal", 400, "normal")
        if is_regular and not entry.name.startswith(_PLACEHOLDER_FAMILY):
            try:
                font = FT2Font(entry.fname, face_index=entry.index)
            except OSError:  # The font was removed after matplotlib cached its list.
                continue
            faces.append((entry.name, frozenset(font.get_charmap())))
    return sorted(faces, key=lambda face: ("Sans" not in face[0], face[0]))
