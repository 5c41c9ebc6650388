"""Escape users' text for Markdown and LaTeX, so that it is never interpreted as markup."""

import re
import unicodedata
from functools import cache

_GREEK_LETTERS = (
    "alpha beta gamma delta epsilon eta theta kappa lambda mu nu pi rho sigma tau phi chi omega"
)
# The non-ASCII characters that pdfLaTeX typesets without a package.
_PDFLATEX_CHARACTERS = "ÀÁÂÃÄÅÆÇÈÉÊËÌÍÎÏÑÒÓÔÕÖØÙÚÛÜÝßàáâãäåæçèéêëìíîïñòóôõöøùúûüýÿ"
_PDFLATEX_CHARACTERS += "ĆćČčĚěĞğİıŁłŃńŇňŐőŒœŘřŚśŞşŠšŮůŰűŹźŻżŽž–—‘’“”…°×£€"
_LATEX_ESCAPES = {
    **{character: f"\\{character}" for character in "&%$#_{}"},
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "[": "{[}",
    "]": "{]}",
    "*": "{*}",
    **{chr(code): " " for code in [*range(32), 127]},
    **{
        unicodedata.lookup(f"GREEK SMALL LETTER {name.replace('mb', 'm')}"): f"$\\{name}$"
        for name in _GREEK_LETTERS.split()
    },
    "≤": r"$\le$",
    "≥": r"$\ge$",
    "²": r"$^2$",
    "±": r"$\pm$",
    "′": "$'$",
    "−": "$-$",
}


def escape_markdown(text: str) -> str:
    return re.sub(r"([\\`*\[\]<>|$&~#]|(?<!\w)_|_(?!\w))", r"\\\1", " ".join(text.split()))


def escape_latex(text: str) -> str:
    return "".join(map(_escape_latex_character, text)).replace("--", "-{}-")


@cache
def _escape_latex_character(character: str) -> str:
    if character in _LATEX_ESCAPES or character.isascii() or character in _PDFLATEX_CHARACTERS:
        return _LATEX_ESCAPES.get(character, character)
    # pdfLaTeX would fail on the character, so it prints the code point. XeLaTeX and LuaLaTeX
    # typeset the character itself.
    return rf"\ifdefined\Umathcode {character}\else{{[U+{ord(character):04X}]}}\fi{{}}"
