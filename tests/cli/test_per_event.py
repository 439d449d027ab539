import json

import awkward as ak
import numpy as np
import pyarrow.parquet
import pytest
import uproot

from hepnets import jets, workflows

CLASSES = {"score_0": "gluon", "score_1": "quark"}
IN_EVENT = {"a": [0, 2, 1, 0, 0, 3, 0], "b": [0, 0], "c": [0, 1, 0, 4, 0, 0]}


@pytest.fixture
def events(hepnets, demo, monkeypatch):
    """Files with events that have no jet at their start, inside and at their end."""
    monkeypatch.setattr("hepnets.data.blocks.BLOCK_BYTES", 1)
    particles = ak.drop_none(
        ak.mask(ak.from_regular(demo[0]), ak.from_regular(demo[0][..., 0] > 0))
    )
    first = 0
    for name, counts in IN_EVENT.items():
        own, numbers = particles[first : first + sum(counts)], np.arange(first, first + sum(counts))
        columns = {role: own[:, :, i] for i, role in enumerate(("pt", "rapidity", "phi"))}
        columns = {n: ak.unflatten(v, counts) for n, v in (columns | {"number": numbers}).items()}
        ak.to_parquet(ak.Array(columns), f"{name}.parquet", row_group_size=2)
        first += sum(counts)
    with open("map.toml", "w") as file:  # noqa: PTH123
        file.write('[particles]\npt = "pt"\nrapidity = "rapidity"\nphi = "phi"')
    return ["[abc].parquet", "--mapping", "map.toml", "--keep", "number", "--per-event"]


@pytest.mark.parametrize("out", ["friend.root", "friend.parquet"])
def test_one_entry_an_event(hepnets, jet_run, events, demo, out):
    warned = hepnets("predict", jet_run, *events, "--select", "number != 4", "--out", out).err
    if out.endswith(".root"):
        with uproot.open(out) as file:
            written, classes = file["predictions"].arrays(), file["predictions"].title
    else:
        written = ak.from_parquet(out)
        classes = pyarrow.parquet.read_schema(out).metadata[b"classes"]
    assert json.loads(classes) == CLASSES
    assert ak.num(written.score_1).tolist() == [n for counts in IN_EVENT.values() for n in counts]
    assert ak.flatten(written.number).tolist() == list(range(11))
    alone = jets.Jets.from_arrays(*demo[0][:11].transpose(2, 0, 1))
    expected = workflows.open_run(jet_run).predict(alone)["score_1"]
    expected[4] = np.nan
    np.testing.assert_allclose(ak.flatten(written.score_1), expected, atol=1e-6)
    assert "fail 'number != 4' (1 of 11) keep their place" in warned


def test_what_has_no_events_is_refused(hepnets, jet_run, events):
    assert "CSV has no lists" in hepnets.refusal("predict", jet_run, *events, "--out", "a.csv")
    words = ("predict", jet_run, jet_run / "train.npz", "--per-event", "--out", "a.root")
    assert "has no entry for each event" in hepnets.refusal(*words)
