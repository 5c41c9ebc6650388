"""Random preferences round-trip through every layout, and no mutation changes their meaning."""

import csv
import io
import json
from collections import Counter
from itertools import combinations, product

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from relagg import InputError, OrdersProblem, load
from relagg.core.errors import AmbiguityError, parse_flags

NAMES = ["Plum", "Fig", "Crème brûlée", "New York", "7 Up", "gpt-4o", "Zoë", "Ωmega"]
ORDINALS = ["1st", "2nd", "3rd", "4th", "5th", "6th"]


@st.composite
def preference_profiles(draw):
    """Draw a linear order per respondent, best option first."""
    rng = np.random.default_rng(draw(st.integers(0, 10**6)))
    options = rng.permutation(NAMES)[: draw(st.integers(3, 6))].tolist()
    return [rng.permutation(options).tolist() for _ in range(draw(st.integers(7, 12)))]


def count_wins(orders):
    return dict(Counter(pair for order in orders for pair in combinations(order, 2)))


def iterate_comparisons(orders):
    """Yield the respondent, two options in alphabetical order, and whether the first won."""
    for i, order in enumerate(orders):
        for a, b in combinations(sorted(order), 2):
            yield f"p{i}", a, b, order.index(a) < order.index(b)


def build_grid(orders, format_rank, leading_cells=lambda i: [f"p{i}"]):
    """Return a row per respondent, with a cell for each option's zero-based rank."""
    return [
        [*leading_cells(i), *(format_rank(order.index(name)) for name in sorted(order))]
        for i, order in enumerate(orders)
    ]


def count_distinct_orders(orders):
    return [(count, order) for order, count in Counter(map(tuple, orders)).items()]


def number_options(orders):
    """Return the sorted names, and each distinct order's count and one-based option numbers."""
    names = sorted(orders[0])
    return names, [
        (count, [str(names.index(name) + 1) for name in order])
        for count, order in count_distinct_orders(orders)
    ]


def write_preflib(orders):
    names, lines = number_options(orders)
    header = "".join(f"# ALTERNATIVE NAME {i}: {name}\n" for i, name in enumerate(names, 1))
    return header + "".join(f"{n}: {','.join(order)}\n" for n, order in lines)


def write_legacy_preflib(orders):
    names, lines = number_options(orders)
    header = f"{len(names)}\n" + "".join(f"{i},{name}\n" for i, name in enumerate(names, 1))
    totals = f"{len(orders)},{len(orders)},{len(lines)}\n"
    return header + totals + "".join(f"{n},{','.join(order)}\n" for n, order in lines)


def write_blt(orders):
    names, lines = number_options(orders)
    ballots = "".join(f"{n} {' '.join(order)} 0\n" for n, order in lines)
    return f"{len(names)} 1\n{ballots}0\n" + "".join(f'"{n}"\n' for n in [*names, "A vote"])


def make_timestamp(i):
    return f"2024-03-{i + 10} 10:00:00"


def write_qualtrics(orders):
    metadata_names, names = ["StartDate", "Status", "Progress", "ResponseId"], sorted(orders[0])
    codes = [f"Q7_{j + 1}" for j in range(len(names))]
    return [
        metadata_names + codes,
        ["Start Date", "Response Type", "Progress", "Response ID", *(f"Rank - {n}" for n in names)],
        [json.dumps({"ImportId": name}) for name in metadata_names + codes],
        *build_grid(
            orders, lambda rank: rank + 1, lambda i: [make_timestamp(i), 0, 100, f"R_{i}x"]
        ),
    ]


def write_surveymonkey(orders):
    names = sorted(orders[0])
    return [
        ["Respondent ID", "Collector ID", "Rank these", *[""] * (len(names) - 1)],
        ["", "", *names],
        *build_grid(orders, lambda rank: rank + 1, lambda i: [1000 + 7 * i, 4]),
    ]


def write_pair_columns(orders, header, cell):
    pairs = list(combinations(sorted(orders[0]), 2))
    rows = [[cell(a, b, order.index(a) < order.index(b)) for a, b in pairs] for order in orders]
    return [[header.format(a, b) for a, b in pairs], *rows]


def make_comparison_writer(header, row):
    return lambda orders: [
        header.split(","),
        *(row(*comparison) for comparison in iterate_comparisons(orders)),
    ]


def write_matrix(orders):
    names, wins = sorted(orders[0]), count_wins(orders)
    return [["", *names], *([a, *(wins.get((a, b), 0) for b in names)] for a in names)]


HIGH_IS_BETTER = {"better": "high"}
# Each entry has a function from orders to rows or text, and the read options that it needs.
LAYOUTS = {
    "ranks": (
        lambda orders: [["judge", *sorted(orders[0])], *build_grid(orders, lambda rank: rank + 1)],
        {},
    ),
    "scores": (
        lambda orders: [
            ["judge", *sorted(orders[0])],
            *build_grid(orders, lambda rank: 90 - 7 * rank),
        ],
        HIGH_IS_BETTER,
    ),
    "times": (
        lambda orders: [["race", *sorted(orders[0])], *build_grid(orders, lambda rank: 9.5 + rank)],
        {"better": "low"},
    ),
    "leaderboard": (
        lambda orders: list(
            zip(
                ["model", *sorted(orders[0])],
                *build_grid(orders, lambda rank: 0.9 - rank / 8),
                strict=True,
            )
        ),
        {"options": "rows", **HIGH_IS_BETTER},
    ),
    "long": (
        lambda orders: (
            [["user", "item", "rating"]]
            + [
                [f"p{i}", a, 20 - 2 * rank]
                for i, order in enumerate(orders)
                for rank, a in enumerate(order)
            ]
        ),
        HIGH_IS_BETTER,
    ),
    "long ranks": (
        lambda orders: (
            [["Platz", "Kandidat", "Wähler"]]
            + [[rank + 1, a, i] for i, order in enumerate(orders) for rank, a in enumerate(order)]
        ),
        {},
    ),
    "google forms": (
        lambda orders: [
            ["Timestamp", *(f"Rank these [{name}]" for name in sorted(orders[0]))],
            *build_grid(
                orders, lambda rank: f"{ORDINALS[rank]} choice", lambda i: [make_timestamp(i)]
            ),
        ],
        {},
    ),
    "microsoft forms": (
        lambda orders: (
            [["Id", "Start time", "Completion time", "Which?"]]
            + [
                [i + 1, make_timestamp(i), make_timestamp(i), ";".join(order) + ";"]
                for i, order in enumerate(orders)
            ]
        ),
        {},
    ),
    "qualtrics": (write_qualtrics, {}),
    "surveymonkey": (write_surveymonkey, {}),
    "orderings": (
        lambda orders: [[f"Choice {rank + 1}" for rank in range(len(orders[0]))], *orders],
        {},
    ),
    "orderings with no header": (lambda orders: orders, {"header": False}),
    "lists in columns": (
        lambda orders: list(
            zip(*([f"Judge {i}", *order] for i, order in enumerate(orders)), strict=True)
        ),
        {},
    ),
    "chains": (
        lambda orders: [
            ["ranking", "count"],
            *([" > ".join(r), n] for n, r in count_distinct_orders(orders)),
        ],
        {},
    ),
    "count before": (
        lambda orders: "".join(
            f"{n} * {' > '.join(r)}\n" for n, r in count_distinct_orders(orders)
        ),
        {},
    ),
    "count after": (
        lambda orders: "".join(
            f"{' > '.join(r)} ({n})\n" for n, r in count_distinct_orders(orders)
        ),
        {},
    ),
    "count and commas": (
        lambda orders: "".join(f"{n}: {', '.join(r)}\n" for n, r in count_distinct_orders(orders)),
        {},
    ),
    "json lists": (
        lambda orders: "".join(json.dumps({"order": order}) + "\n" for order in orders),
        {},
    ),
    "preflib": (write_preflib, {}),
    "old preflib": (write_legacy_preflib, {}),
    "blt": (write_blt, {}),
    "signs": (
        lambda orders: write_pair_columns(
            orders, "{}>{}", lambda a, b, first_won: 1 if first_won else -1
        ),
        {},
    ),
    "versus": (
        lambda orders: write_pair_columns(
            orders, "{} vs {}", lambda a, b, first_won: a if first_won else b
        ),
        {},
    ),
    "matrix": (write_matrix, {}),
    "winner and loser": (
        make_comparison_writer(
            "rater,winner,loser",
            lambda respondent, a, b, first_won: [respondent, *([a, b] if first_won else [b, a])],
        ),
        {},
    ),
    "Sieger": (
        make_comparison_writer(
            "Verlierer,Sieger", lambda _, a, b, first_won: [b, a] if first_won else [a, b]
        ),
        {},
    ),
    "by name": (
        make_comparison_writer(
            "x,y,chosen", lambda _, a, b, first_won: [a, b, a if first_won else b]
        ),
        {},
    ),
    "by column": (
        make_comparison_writer(
            "model_b,model_a,winner",
            lambda _, a, b, first_won: [a, b, "model_b" if first_won else "model_a"],
        ),
        {},
    ),
    "by letter": (
        make_comparison_writer(
            "Home,Away,Result", lambda _, a, b, first_won: [a, b, "H" if first_won else "A"]
        ),
        {},
    ),
    "by number": (
        make_comparison_writer(
            "item1,item2,choice", lambda _, a, b, first_won: [a, b, 2 - first_won]
        ),
        {},
    ),
    "by 0 and 1": (
        make_comparison_writer(
            "left,right,label", lambda _, a, b, first_won: [a, b, int(first_won)]
        ),
        {"zero": "second"},
    ),
    "by score": (
        make_comparison_writer(
            "team1,score1,team2,score2", lambda _, a, b, first_won: [a, 3 * first_won, b, 1]
        ),
        HIGH_IS_BETTER,
    ),
    "by result": (
        make_comparison_writer(
            "Heim,Gast,Ergebnis", lambda _, a, b, first_won: [a, b, "2:1" if first_won else "0:3"]
        ),
        HIGH_IS_BETTER,
    ),
    "explicit roles": (
        make_comparison_writer(
            "甲,乙,丙", lambda _, a, b, first_won: [a, b, a if first_won else b]
        ),
        {"column": {"first": "甲", "second": "乙", "outcome": "丙"}},
    ),
}
TABULAR_LAYOUTS = [
    name for name, (write, _) in LAYOUTS.items() if not isinstance(write([NAMES[:3]]), str)
]


@pytest.fixture(scope="module")
def read_win_counts(tmp_path_factory):
    path = tmp_path_factory.mktemp("layouts") / "answers.txt"

    def write_and_read(content, separator=",", **options):
        if not isinstance(content, str):
            csv.writer(text := io.StringIO(), delimiter=separator).writerows(content)
            content = text.getvalue()
        path.write_text(content, "utf-8")
        problem = OrdersProblem(load(path, problem="orders", **options))
        names = problem.options
        return {(names[a], names[b]): problem.counts[a, b] for a, b in np.argwhere(problem.counts)}

    return write_and_read


@pytest.mark.parametrize("layout", LAYOUTS)
@settings(max_examples=20)
@given(preference_profiles(), st.sampled_from(",;\t"))
def test_load_round_trips_win_counts_in_every_layout(read_win_counts, layout, orders, separator):
    write, options = LAYOUTS[layout]
    assert read_win_counts(write(orders), separator, **options) == count_wins(orders)


def add_flags(options, flags):
    """Return the keywords of `load` that result from appending `flags` to `options`."""
    options = dict(options)
    if "column" in options:
        options["column"] = [f"{role}={name}" for role, name in options["column"].items()]
    for name, values in parse_flags(flags).items():
        is_repeatable = name in ("column", "ignore", "missing", "reverse")
        options[name] = [*options.get(name, []), *values] if is_repeatable else values[-1]
    return options


def assert_same_counts_or_working_flags(read_win_counts, rows, options, expected_counts):
    try:
        win_counts = read_win_counts(rows, **options)
    except AmbiguityError as error:
        for alternative in error.alternatives:
            read_win_counts(rows, **add_flags(options, alternative.flags))
    except InputError as error:
        assert any(text in str(error) for text in ("--", "Unknown column", "are named")), error
    else:
        assert win_counts == expected_counts


def insert_column(rows, layout, name, get_cell, index):
    header_cells = {
        "qualtrics": [name, name, '{"ImportId":"x"}'],
        "surveymonkey": [name, ""],
        "orderings with no header": [],
    }.get(layout, [name])
    cells = header_cells + [get_cell(i) for i in range(len(rows))]
    for row, cell in zip(rows, cells, strict=False):
        row.insert(index, cell)


UNINFORMATIVE_COLUMNS = {
    "id": ("record", lambda i: f"r{100 + i}"),
    "numeric id": ("entry", lambda i: 7 + i),
    "constant": ("season", lambda i: 2024),
    "constant 1": ("wave", lambda i: 1),
    "text constant": ("site", lambda i: "north"),
    "repeat index": ("rep", lambda i: 1 + i % 3),
    "text": ("remark", lambda i: ["sure", "took a while", "unsure", "quick", "sure"][i % 5]),
}


# Without a header, a constant word in every ordering is an option that all rank first or last.
ADDED_COLUMN_CASES = [
    case
    for case in product(TABULAR_LAYOUTS, UNINFORMATIVE_COLUMNS)
    if case != ("orderings with no header", "text constant")
]


@pytest.mark.parametrize(("layout", "kind"), ADDED_COLUMN_CASES)
def test_load_gives_same_counts_or_working_flags_with_added_column(read_win_counts, layout, kind):
    write, options = LAYOUTS[layout]
    rng = np.random.default_rng(0)
    for option_count, index in ((3, 0), (5, 99)):
        orders = [rng.permutation(NAMES[:option_count]).tolist() for _ in range(9)]
        rows = [list(row) for row in write(orders)]
        insert_column(rows, layout, *UNINFORMATIVE_COLUMNS[kind], index)
        assert_same_counts_or_working_flags(read_win_counts, rows, options, count_wins(orders))


@pytest.mark.parametrize("header", ["source,target,weight", "left,right,kxq"])
@pytest.mark.parametrize("kind", UNINFORMATIVE_COLUMNS)
@pytest.mark.parametrize("index", [0, 3])
def test_load_gives_same_edges_or_working_flags_with_added_column(tmp_path, header, kind, index):
    edges = [[a, b, i * 5 % 7 - 3.5] for i, (a, b) in enumerate(combinations(NAMES[:5], 2))]
    rows = [header.split(","), *map(list, edges)]
    insert_column(rows, "edges", *UNINFORMATIVE_COLUMNS[kind], index)
    path = tmp_path / "edges.csv"
    path.write_text("".join(",".join(map(str, row)) + "\n" for row in rows), "utf-8")
    try:
        matrix = load(path, format="edges")
    except AmbiguityError as error:
        for alternative in error.alternatives:
            load(path, **add_flags({"format": "edges"}, alternative.flags))
    else:
        assert list(matrix.rows) == NAMES[:5]
        for a, b, weight in edges:
            assert matrix.values[NAMES.index(a), NAMES.index(b)] == weight


EXTRA_COLUMNS = {
    "id": lambda i: 100 + i,
    "nr": lambda i: i + 1,
    "gender": lambda i: 1 + i % 2,
    "age": lambda i: 20 + i * 7 % 40,
    "Dauer": lambda i: 200 + i * 37 % 300,
    "zeit": lambda i: f"2024-03-01 10:{i % 60:02}:00",
    "comment": lambda i: ["", "fine, thanks", "ok"][i % 3],
    "kxq": lambda i: 4000 + i * 131 % 900,
}


@pytest.mark.parametrize("layout", TABULAR_LAYOUTS)
@settings(max_examples=40)
@given(preference_profiles(), st.data())
def test_load_gives_same_counts_or_working_flags_after_mutation(
    read_win_counts, layout, orders, data
):
    write, options = LAYOUTS[layout]
    rows = [list(row) for row in write(orders)]
    has_header = options.get("header", True)
    # A header cell that names an option is part of the answer, so it is never renamed.
    renamable = [j for j, cell in enumerate(rows[0]) if not any(n in str(cell) for n in NAMES)]
    mutations = ["column", "header", "scale"] if has_header and renamable else ["column", "scale"]
    mutation = data.draw(st.sampled_from(mutations))
    if mutation == "header":
        new_name = data.draw(st.sampled_from(["kxq", "V1", "x"]))
        rows[0][data.draw(st.sampled_from(renamable))] = new_name
    elif mutation == "column":
        names = list(EXTRA_COLUMNS)
        if layout == "leaderboard":
            names.remove("kxq")  # There, an additional numeric column is an additional criterion.
        name = data.draw(st.sampled_from(names))
        index = data.draw(st.sampled_from([0, len(rows[0])]))
        insert_column(rows, layout, name, EXTRA_COLUMNS[name], index)
    elif "better" in options:
        rows[1:] = [[c if isinstance(c, str) else 100 - c for c in row] for row in rows[1:]]
        options = {key: value for key, value in options.items() if key != "better"}
    assert_same_counts_or_working_flags(read_win_counts, rows, options, count_wins(orders))


CORRUPT_FRAGMENTS = [
    *("", ",", "\n", '"', ">", "0", "-1", "1e999"),
    *("?", " ", "{", "=", "²", "9" * 30, "1.200"),
]
EXTRA_OPTIONS = [
    {},
    {"unranked": "last"},
    {"better": "low"},
    {"header": False},
    {"options": "rows"},
]
# About half of the examples detect the format.
ORDERS_FORMATS = [None] * 8 + [
    "scores",
    "orderings",
    "comparisons",
    "long",
    "lists",
    "blt",
    "matrix",
]
CONDORCET_FORMATS = [None, None, "edges", "cplib"]


@settings(max_examples=250)
@given(preference_profiles(), st.sampled_from(list(LAYOUTS)), st.integers(0, 10**6))
def test_load_raises_only_input_error_for_corrupt_file(tmp_path_factory, orders, layout, seed):
    write, options = LAYOUTS[layout]
    if not isinstance(text := write(orders[:4]), str):
        text = "".join(",".join(map(str, row)) + "\n" for row in text)
    rng = np.random.default_rng(seed)
    for _ in range(rng.integers(1, 5)):
        start = rng.integers(len(text) + 1)
        end = start + rng.choice([0, 1, 5, 40, 10**4])
        text = text[:start] + rng.choice(CORRUPT_FRAGMENTS) + text[end:]
    path = tmp_path_factory.getbasetemp() / "corrupt.csv"
    path.write_text(text, "utf-8")
    orders_options = options | rng.choice(EXTRA_OPTIONS)
    orders_options |= {"problem": "orders", "format": rng.choice(ORDERS_FORMATS)}
    condorcet_options = {"problem": "condorcet", "format": rng.choice(CONDORCET_FORMATS)}
    for read_options in (orders_options, condorcet_options):
        try:
            content = load(path, **read_options)
        except InputError as error:
            assert str(error).startswith(str(path))
        else:
            assert content.notes[0].startswith("Read as")
