import csv
import io

import numpy as np
import pytest

from hepnets.reporting.content import Plot, Section
from hepnets.reporting.numbers import figure_csv
from hepnets.reporting.page import write_page
from hepnets.reporting.style import literal, new_plot


def numbers(figure, *names):
    rows = csv.DictReader(io.StringIO(figure_csv(figure)))
    return [tuple(row[name] for name in names) for row in rows]


def report(folder, *names):
    plots = []
    for name in names:
        figure, axes = new_plot("pT (GeV)", "Rate")
        axes.plot([1, 2], [3, 4])
        plots.append(Plot(figure, "", name))
    write_page(folder / "report.html", "", [Section("", plots)])
    return sorted(path.name for path in folder.glob("figures/[!.]*"))


def test_lines_bands_and_error_bars_are_written_as_drawn_without_guides():
    figure, axes = new_plot("x", "y")
    axes.axhline(1)
    axes.axline((0, 0), slope=1)
    axes.plot([1, 2], [3, np.nan], label="a")
    axes.fill_between([1, 2, 3], [2, np.nan, 4], [5, 6, 7])
    axes.errorbar([1, 2, 3], [np.nan, 5, 6], [1, 0.5, np.nan], label="b", capsize=2)
    axes.stairs([8], [0, 1], gid="c")
    assert numbers(figure, "series", "kind", "x", "y", "y_low", "y_high") == [
        ("a", "line", "1", "3", "", ""),
        ("a", "line", "2", "", "", ""),
        ("a", "band", "1", "", "2", "5"),
        ("a", "band", "3", "", "4", "7"),
        ("b", "points", "1", "", "", ""),
        ("b", "points", "2", "5", "4.5", "5.5"),
        ("b", "points", "3", "6", "", ""),
        ("c", "bins", "0.5", "8", "", ""),
    ]


def test_cells_and_bars_are_written_with_the_names_on_their_axes():
    figure, axes = new_plot("x", "y")
    axes.imshow([[1, 2], [3, 4]])
    axes.set_xticks([0, 1], ["left", "right"])
    axes.set_yticks([0, 1], ["top", "bottom"])
    assert numbers(figure, "x", "y", "value")[1:3] == [
        ("right", "top", "2"),
        ("left", "bottom", "3"),
    ]
    figure, axes = new_plot("x", "y")
    axes.bar(["one", "two"], [5, 6])
    assert numbers(figure, "x", "y_high") == [("one", "5"), ("two", "6")]
    figure, axes = new_plot("x", "y")
    figure.colorbar(axes.pcolormesh([0, 1, 3], [0, 2], [[7, 8]]))
    assert numbers(figure, "x_low", "x_high", "value") == [("0", "1", "7"), ("1", "3", "8")]


def test_a_users_text_stays_text_in_a_spreadsheet():
    figure, axes = new_plot("x", "y")
    for name in ("=1+1", 'a,"b"\n$', "-1"):
        axes.plot([1], [1], label=literal(name))
    assert numbers(figure, "series") == [("'=1+1",), ('a,"b"\n$',), ("-1",)]


@pytest.mark.drawn
def test_figures_are_pdfs_under_safe_and_distinct_names(tmp_path):
    names = report(tmp_path, "", "../W", "w")
    assert names[1::2] == ["rate-vs-pt-gev.pdf", "w-2.pdf", "w.pdf"]
    assert (tmp_path / "figures" / "w.pdf").read_bytes().startswith(b"%PDF")
    assert 'href="figures/w-2.csv"' in (tmp_path / "report.html").read_text()


def test_a_new_report_replaces_its_own_figures_and_nobody_elses(tmp_path):
    report(tmp_path, "old", "kept")
    (mine := tmp_path / "figures" / "new.pdf").write_text("mine")
    found = report(tmp_path, "kept", "new")
    assert found == ["kept.csv", "kept.pdf", "new-2.csv", "new-2.pdf", "new.pdf"]
    assert report(tmp_path) == ["new.pdf"]
    assert mine.read_text() == "mine"


def test_a_report_that_fails_leaves_the_last_one_whole(tmp_path, monkeypatch):
    before = report(tmp_path, "old")
    monkeypatch.setattr("os.fsync", lambda file: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        report(tmp_path, "new")
    assert sorted(path.name for path in tmp_path.glob("*/[!.]*")) == before
    assert sorted(path.name for path in tmp_path.iterdir()) == ["figures", "report.html"]
