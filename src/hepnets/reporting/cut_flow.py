"""A selection's cut flow as tables and as a line of text."""

from hepnets.data.cut_flow import NO_NAME, READ, CutFlow, row_counts, summed
from hepnets.reporting.content import Section, Table

_MOST_CLASSES = 12  # more are shown as one


def cut_note(flow: CutFlow) -> str:
    """'pt > 300; abs(eta) < 2.4 (64 of 120 kept)', or nothing without cuts."""
    removed = row_counts(flow)
    read = removed.pop(READ, 0)
    kept = read - sum(removed.values())
    return f"{'; '.join(removed)} ({kept:,} of {read:,} kept)" if removed else ""


def cut_flow_sections(flow: CutFlow, rows_are: str) -> list[Section]:
    if not flow:
        return []
    if len(flow[READ]) > _MOST_CLASSES:
        flow = summed(
            {cut: {NO_NAME: sums}} for cut in flow for sums in [[0, 0.0], *flow[cut].values()]
        )
    tables = [_table(flow, f"Number of {rows_are}", 0, ",.0f")]
    if any(rows != weight for rows, weight in flow[READ].values()):
        tables.append(_table(flow, "Sum of weights, in pb if files have cross sections", 1, ",.6g"))
    text = "What is left after each cut, in all the files, and its share of what was read."
    return [Section("Cut flow", tables, text)]


def _table(flow: CutFlow, title: str, place: int, form: str) -> Table:
    read = {name: sums[place] for name, sums in flow[READ].items()}
    left, rows = dict(read), []
    for cut, removed in flow.items():
        if cut != READ:
            left = {name: n - removed.get(name, (0, 0))[place] for name, n in left.items()}
        shares = {name: left[name] / total if total else 0 for name, total in read.items()}
        # Rounded, or a class that is all gone would keep the residue of the subtractions.
        cells = (
            f"{round(share, 12) * read[n]:{form}} ({share:z.1%})" for n, share in shares.items()
        )
        rows.append([cut, *cells])
    heads = [name or ("others" if len(read) > 1 else "all") for name in read]
    return Table(title, ["cut", *heads], rows)
