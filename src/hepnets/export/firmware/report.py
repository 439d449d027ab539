"""What reports say about firmware. It needs no extra."""

from hepnets.core.files import Json
from hepnets.export.firmware.words import Ports
from hepnets.reporting.content import Plot, Section, Table

_COUNTS = {"luts": "LUTs", "flip_flops": "flip-flops", "dsps": "DSPs"}


def size_table(figures: Json) -> Table:
    if "luts" in figures:
        rows = [[title, f"{figures[name]:,}"] for name, title in _COUNTS.items()]
        source = f"{figures['synthesis']} for UltraScale+"
    else:
        rows = [["LUTs", f"about {figures['estimated_luts']:,}"]]
        source = "alkaid's cost model; install Yosys for a count"
    stages, clock_mhz = figures["stages"], figures["clock_mhz"]
    rows += [
        ["stages", f"{stages} ({1000 * stages / clock_mhz:.1f} ns at {clock_mhz} MHz)"],
        ["sizes from", source],
        ["note", figures["note"]],
    ]
    if "checked_with" in figures:
        rows.append(
            ["bit-exact", f"on {figures['vectors']:,} inputs, by {figures['checked_with']}"]
        )
    return Table("", [], rows)


def port_tables(ports: Ports) -> list[Table]:
    return [
        Table(
            title,
            ["port", "bits", "range", "meaning"],
            [[w.name, str(w.bits), f"{w.lowest} to {w.highest}", w.meaning] for w in words],
        )
        for title, words in (("Inputs", ports.inputs), ("Outputs", ports.outputs))
    ]


def firmware_section(figures: Json, trade_off: Json) -> Section:
    # Muons whose spectrum gives no rate have no quality to plot.
    is_measured = any(point["quality"] is not None for point in trade_off["points"])
    plots = [_trade_off_plot(figures, trade_off)] if is_measured else []
    return Section("Firmware", [size_table(figures), *plots])


def _trade_off_plot(figures: Json, trade_off: Json) -> Plot:
    from hepnets.reporting.style import new_plot  # Matplotlib is slow to import

    luts = [point["estimated_luts"] for point in trade_off["points"]]
    quality = [point["quality"] for point in trade_off["points"]]
    figure, axes = new_plot("LUTs", trade_off["quality"])
    axes.plot(luts, quality, "o-", label="along the training (estimated LUTs)")
    axes.plot(figures.get("luts", luts[-1]), quality[-1:], "*", markersize=14, label="this model")
    if trade_off["teacher"] is not None:
        axes.axhline(trade_off["teacher"], color="grey", linestyle="--", label="teacher")
    axes.axvline(trade_off["max_luts"], color="grey", linestyle=":", label="budget")
    axes.set_xlim(left=0)
    axes.legend()
    return Plot(
        figure,
        "On validation rows. Training runs from right to left. Only the last point has settled, "
        "so a model made for another size (--max-luts) usually does better than its point here.",
    )
