from relagg.harness.storage.digests import find_source_files


def test_find_source_files_follows_transitive_imports():
    source_files = find_source_files("relagg.solvers.condorcet.exact")
    assert "relagg.solvers.branch_and_cut.relaxation" in source_files


def test_find_source_files_follows_nested_local_packages(tmp_path):
    package_directory = tmp_path / "a/b/c/d"
    package_directory.mkdir(parents=True)
    (package_directory / "e.py").write_text("import relagg.problems.orders.packed")
    (tmp_path / "top.py").write_text("from a.b.c.d.e import f")
    source_files = find_source_files("top", tmp_path)
    assert {"a.b.c.d.e", "relagg.problems.orders.packed"} < source_files.keys()
