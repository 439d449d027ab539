"""`metrics.json` and `report.html`, for one model or a comparison."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from hepnets.core.files import Json, write_json
from hepnets.reporting.content import Plot, Section, Table
from hepnets.reporting.cut_flow import cut_flow_sections
from hepnets.training.protocols import Outcome, Samples, Task
from hepnets.workflows.ranges import shift_table
from hepnets.workflows.run import METRICS, REPORT, Run, conditions, headline

_COSTS = {
    "parameters": "parameters",
    "training_seconds": "training (s)",
    "latency_microseconds": "one row (µs)",
    "rows_per_second": "rows/s",
}


def write_results(
    folder: Path,
    runs: Mapping[str, Run],
    outcomes: Mapping[str, Outcome],
    digest: Any,
    samples: Samples,
    files: list[Json],
    ranks: Mapping[str, Mapping[str, str]] | None = None,
    notes: Sequence[str] = (),
) -> Table:
    """Write both files and return the main figures. No `files` means the runs' own test split.

    A comparison has `ranks`: the models from the best down, each with the figures that say so.
    """
    from hepnets.reporting.page import write_page  # Matplotlib is slow to import
    from hepnets.reporting.style import plot_style

    label, first = next(iter(runs.items()))
    metrics = {name: outcome.metrics for name, outcome in outcomes.items()}
    write_json(folder / METRICS, metrics if ranks else metrics[label])
    task = first.task
    summary = (
        _side_by_side(task, metrics, ranks, notes) if ranks else headline(task, metrics[label])
    )
    is_wide = len(summary.header) > len(summary.rows) + 1
    source = ", ".join(map(_file_name, files)) or "the test split"
    with plot_style():
        sections = [
            Section(
                "Results",
                [summary.transposed() if is_wide else summary],
                f"Measured on {len(digest):,} {task.NAME}: {source}.",
            ),
            *(part for run in runs.values() for part in run.predictor.sections(run.record)),
            *task.sections(digest, outcomes, samples),
            *cut_flow_sections(metrics[label].get("cut_flow", {}), task.NAME),
            *_shifts(metrics),
            Section("Training", [*_learning_curves(runs), *_provenance(runs)]),
        ]
        title = f"{task.NAME.capitalize()}: {'comparison' if ranks else label}"
        write_page(folder / REPORT, title, sections)
    return summary


def _side_by_side(
    task: Task,
    metrics: Mapping[str, Json],
    ranks: Mapping[str, Mapping[str, str]],
    notes: Sequence[str],
) -> Table:
    figures = {}
    for label, rank in ranks.items():
        costs = {name: f"{metrics[label]['cost'][key]:,}" for key, name in _COSTS.items()}
        figures[label] = {**rank, **task.headline(metrics[label]), **costs}
    quality = dict.fromkeys(n for row in figures.values() for n in row if n not in _COSTS.values())
    names = [*quality, *_COSTS.values()]
    rows = [[label, *(row.get(name, "") for name in names)] for label, row in figures.items()]
    return Table("", ["model", *names], rows, [*conditions(task, metrics), *notes])


def _shifts(metrics: Mapping[str, Json]) -> list[Section]:
    found = {name: one for own in metrics.values() for name, one in own.get("inputs", {}).items()}
    text = (
        "The median of each input, and in brackets its central 68%, half of which is its spread. "
        "They are unweighted, and come from a few thousand rows. A model may do worse on data that "
        "have shifted, and another mixture of classes or momenta shifts them too."
    )
    return [Section("Inputs beside the training's", [shift_table(found)], text)] if found else []


def _file_name(file: Json) -> str:
    return file["file"] + (" (used in training)" if file.get("used_in_training") else "")


def _learning_curves(runs: Mapping[str, Run]) -> list[Plot]:
    from hepnets.reporting.style import literal, new_plot

    plots = []
    for label, run in runs.items():
        history = run.record["history"]
        folds = [key.removesuffix("val_loss") for key in history if key.endswith("val_loss")]
        if not folds:
            continue
        figure, axes = new_plot("epoch", "loss")
        for color, (key, name) in enumerate((("loss", "training"), ("val_loss", "validation"))):
            for fold in folds:
                values, shown = history[fold + key], name if fold == folds[0] else None
                axes.plot(range(1, len(values) + 1), values, f"C{color}o-", label=shown)
        axes.xaxis.get_major_locator().set_params(integer=True)  # type: ignore[call-arg]
        axes.legend(title=literal(label))
        caption = f"{label}: the epoch of lowest validation loss is the one kept."
        plots.append(Plot(figure, caption, f"loss {label}"))
    return plots


def _provenance(runs: Mapping[str, Run]) -> list[Table]:
    def listed(values: Json) -> str:
        return ", ".join(
            f"{name} {value}" for name, value in values.items() if value not in (None, "", [])
        )

    records = {label: run.record for label, run in runs.items()}
    first = next(iter(records.values()))
    models = [
        [
            label,
            f"{record['parameters']:,}",
            f"{record['training_seconds']:,}",
            listed({**record["settings"], **record["options"], "seed": record["seed"]}),
        ]
        for label, record in records.items()
    ]
    files = [[file["file"], f"{file['rows']:,}", file["sha256"][:16]] for file in first["data"]]
    facts = [["rows", listed(first["split"]["rows"])], ["versions", listed(first["versions"])]]
    return [
        Table("Models", ["model", "parameters", "training (s)", "settings"], models),
        Table("Training files", ["file", "rows", "SHA-256"], files),
        Table("", [], facts),
    ]
