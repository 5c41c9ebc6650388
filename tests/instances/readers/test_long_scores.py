"""A long file with repeated rows needs a task column."""

import pytest

from relagg import InputError, load


@pytest.mark.parametrize("metric_count", [1, 2])
def test_load_names_repeated_row_without_index_column(tmp_path, metric_count):
    rows = [
        ("dataset,method", "rmse", "mae"),
        ("iris,svm", "0.31", "0.21"),
        ("iris,knn", "0.41", "0.30"),
        ("wine,svm", "0.51", "0.40"),
        ("wine,knn", "0.61", "0.50"),
        ("wine,knn", "0.66", "0.52"),
    ]
    path = tmp_path / "results.csv"
    path.write_text("\n".join(",".join(row[: 1 + metric_count]) for row in rows))
    with pytest.raises(InputError, match=r"Row 4: 'wine' gives 'knn' another score.*task column"):
        load(path, problem="orders", better="low")
