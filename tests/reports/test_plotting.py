import random
import warnings

from rich.cells import cell_len

from relagg.reports.formats.exports import render_exports
from relagg.reports.parts import ReportFigure
from relagg.reports.plotting import create_axes_grid, format_labels


def test_format_labels_keeps_distinguishing_part():
    names = [f"simulated annealing with restarts rate={rate} and a long suffix" for rate in (1, 25)]
    first, second, short = format_labels([*names, "exact"], 28)
    assert "rate=1 " in first
    assert "rate=25 " in second
    assert first.startswith("simulated")
    assert max(len(first), len(second)) <= 28
    assert short == "exact"


def test_format_labels_gives_different_names_different_labels():
    generator = random.Random(0)
    for _ in range(300):
        names = [
            "".join(generator.choices("ab", [20, 1], k=generator.randint(10, 40))) for _ in range(8)
        ]
        labels = format_labels(names, 12)
        assert len(set(labels)) == len(set(names)) == len(set(zip(names, labels, strict=True)))


def test_format_labels_distinguishes_names_that_differ_at_several_indices():
    names = [f"How satisfied are you with {a} in the region of {b}" for a in "XY" for b in "PQ"]
    assert not any("#" in label for label in format_labels(names, 24))


def test_format_labels_counts_wide_characters_twice():
    labels = format_labels([f"{'東京都' * 9}{suffix}" for suffix in "北南"], 24)
    assert [label[-1] for label in labels] == ["北", "南"]
    assert max(map(cell_len, labels)) <= 24


def test_figure_uses_fallback_font_or_key_without_warnings():
    # matplotlib ships STIX, which has the script g. No font has the unassigned U+0378 and U+0379.
    names = ["\u210a", "a \u0378 x\u0378", "\u0379", "[1]"]
    figure, ((axes,),) = create_axes_grid(1, 1, 1, 2)
    axes.plot(range(4), format_labels(names))
    with warnings.catch_warnings(action="error"):
        part = ReportFigure("names", "Names.", figure)
        render_exports([part])
    labels = [label.get_text() for label in axes.get_yticklabels()]
    assert labels == ["\u210a", "a [2]", "[3]", "[1]"]
    assert part.caption.endswith("[2] \u0378 x\u0378; [3] \u0379.")
