"""The commands as a user types them, and through them the workflows."""

import json
import re
import shutil
import subprocess
import sys

import numpy as np
import pyarrow.csv
import pyarrow.parquet
import pytest
import uproot
from sklearn.metrics import r2_score, roc_auc_score

from hepnets import jets, muons, workflows
from hepnets.cli import main
from hepnets.jets.features import observables
from hepnets.workflows.tasks import find_task


def succeeds(*words):
    with pytest.raises(SystemExit) as stop:
        main([str(word) for word in words])
    assert not stop.value.code


def refusal(capsys, *words):
    capsys.readouterr()
    with pytest.raises(SystemExit) as stop:
        main([str(word) for word in words])
    assert stop.value.code
    (line,) = capsys.readouterr().err.splitlines()
    return line


def content(path):
    return json.loads(path.read_text())


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    folder = tmp_path_factory.mktemp("jets")
    sample = np.load(jets.DEMO_SAMPLE)
    x, y = sample["X"], sample["y"]
    np.savez(folder / "train.npz", X=x[:900], y=y[:900])
    np.savez(folder / "other.npz", X=x[900:1200], y=y[900:1200])
    np.savez(folder / "unlabelled.npz", X=x[900:1200][::-1])
    return folder


@pytest.fixture(scope="module")
def run(files):
    succeeds("jets", "train", files / "train.npz", "--model", "linear", "--out", files / "run")
    return files / "run"


def test_help_imports_nothing_heavy():
    command = [sys.executable, "-X", "importtime", "-m", "hepnets", "jets", "train", "--help"]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    assert "--model" in done.stdout
    assert not any(name in done.stderr for name in ("numpy", "keras", "matplotlib"))


@pytest.mark.parametrize("name", ["jets", "muons"])
def test_help_names_every_model(name, capsys):
    succeeds(name, "train", "--help")
    option = re.search(r"--model +NAME(.*?)--\w", capsys.readouterr().out, re.S)[1]
    unwrapped = re.sub(r"-[\s│]+", "-", option)
    assert set(find_task(name).models()) <= set(re.findall(r"[\w-]+", unwrapped))


def test_the_run_folder(run):
    assert {entry.name for entry in run.iterdir()} == {
        "run.json",
        "metrics.json",
        "report.html",
        "figures",
        "config.toml",
        "model",
    }
    record = content(run / "run.json")
    assert (record["format_version"], record["task"], record["model"]) == (2, "jets", "linear")
    assert sum(record["split"]["rows"].values()) == record["data"][0]["rows"] == 900
    assert content(run / "metrics.json")["auc"] > 0.7
    page = (run / "report.html").read_text()
    assert "://" not in page
    assert set(re.findall(r'src="(.{5})', page)) == {"data:"}
    assert all((run / link).is_file() for link in re.findall(r'href="(?!data:)(.*?)"', page))


def test_predict_keeps_the_order_in_every_format_and_agrees_with_evaluate(run, files, tmp_path):
    inputs = (files / "other.npz", files / "unlabelled.npz")
    for suffix in ("csv", "parquet", "root"):
        succeeds("predict", run, *inputs, "--out", tmp_path / f"out.{suffix}")
    assert (tmp_path / "out.csv").read_text().startswith("score_0,score_1\n")
    scores = pyarrow.parquet.read_table(tmp_path / "out.parquet")["score_1"].to_numpy()
    np.testing.assert_allclose(scores[:300], scores[:299:-1], atol=1e-6)
    np.testing.assert_allclose(pyarrow.csv.read_csv(tmp_path / "out.csv")["score_1"], scores, 1e-6)
    with uproot.open(tmp_path / "out.root") as file:
        assert file["predictions"].classname == "TTree"
        np.testing.assert_array_equal(file["predictions/score_1"].array(library="np"), scores)

    succeeds("evaluate", run, files / "other.npz", "--out", tmp_path / "judged")
    expected = roc_auc_score(np.load(files / "other.npz")["y"], scores[:300])
    assert content(tmp_path / "judged" / "metrics.json")["auc"] == pytest.approx(expected)


@pytest.mark.filterwarnings("default")
def test_evaluating_on_training_data_says_so(run, files, tmp_path, capsys):
    succeeds("evaluate", run, files / "train.npz", "--out", tmp_path)
    assert "warning: train.npz was used in training" in capsys.readouterr().err


def test_a_run_is_replaced_only_when_asked(run, files, tmp_path, capsys):
    copy = shutil.copytree(run, tmp_path / "run")
    (copy / "notes.txt").write_text("mine")
    command = ["jets", "train", files / "other.npz", "--model", "linear", "--out", copy]
    assert "--overwrite" in refusal(capsys, *command)
    assert "holds a run" in refusal(
        capsys, "evaluate", run, files / "other.npz", "--out", copy, "--overwrite"
    )
    assert content(copy / "run.json") == content(run / "run.json")
    succeeds(*command, "--overwrite")
    assert content(copy / "run.json")["data"][0]["file"] == "other.npz"
    assert (copy / "notes.txt").read_text() == "mine"


def test_test_files_of_one_class_each(files, tmp_path, capsys):
    x, y = (np.load(files / "train.npz")[name] for name in "Xy")
    folder, out = tmp_path / "year=2018", tmp_path / "run"
    folder.mkdir()
    for name, rows in {"g": x[y == 0], "q": x[y == 1]}.items():
        np.savez(folder / f"{name}_train.npz", X=rows[:300])
        np.savez(folder / f"{name}_test.npz", X=rows[300:])
    command = ["jets", "train", "--model", "linear", "--epochs", "1", "--out", out]
    command += [f"--class={name}={folder}/{name}_train.npz" for name in "gq"]
    tests = [f"--test={name}={folder}/{name}_t?st.npz" for name in "qg"]  # in the other order
    assert "did you mean 'q'" in refusal(capsys, *command, f"--test=Q={folder}/q_test.npz")
    assert "has no labels" in refusal(capsys, *command, "--test", folder / "q_test.npz")

    succeeds(*command, *tests)
    run = workflows.open_run(out)
    tested = run.read([folder / "g_test.npz", folder / "q_test.npz"])
    auc = roc_auc_score(tested.origins.file, run.predict(tested)["score_1"])
    assert run.metrics["auc"] == pytest.approx(auc)


def test_an_interrupted_training_says_how_to_go_on(tmp_path, monkeypatch, capsys):
    def train(*_, **__):
        (tmp_path / "checkpoint").mkdir()
        raise KeyboardInterrupt

    monkeypatch.setattr(workflows, "train", train)
    assert "--resume" in refusal(capsys, "muons", "train", "tracks.npz", "--out", tmp_path)


def test_mistakes_get_one_line(run, files, tmp_path, capsys):
    train, out = files / "train.npz", ("--out", tmp_path / "out")
    newer = shutil.copytree(run, tmp_path / "newer")
    (newer / "run.json").write_text(json.dumps({**content(run / "run.json"), "format_version": 99}))
    for words, message in [
        (("jets", "train", train), "--out"),
        (("train", train, *out), "`hepnets jets train` or `hepnets muons train`?"),
        (("jets", "predict", run, train, *out), "did you mean `hepnets predict`?"),
        (("jets", "train", "absent.npz", *out), "absent.npz: no such file"),
        (("jets", "train", train, "--model", "pfm", *out), "did you mean 'pfn'"),
        (("jets", "train", train, "--epochs", "0", *out), "epochs must be positive"),
        (("jets", "train", train, train, *out), "is given twice"),
        (("jets", "train", train, "--test", train, *out), "are the same data"),
        (("jets", "train", train, "--test", "a.npz", "b.npz", *out), "quote a pattern"),
        (("jets", "train", files / "unlabelled.npz", *out), "has no labels"),
        (("jets", "train", "--class", "top", *out), "NAME=FILE"),
        (("jets", "compare", train, "--models", "pfn:epochs=many", *out), "epochs must be"),
        (("muons", "train", train, *out), "train.npz"),
        (("muons", "train", train, "--model", "bdt", "--conv", "mpl", *out), "it is for gnn"),
        (("evaluate", files, train, *out), "not a run folder"),
        (("evaluate", newer, train, *out), "upgrade"),
        (("predict", run, train, "--out", tmp_path / "out.txt"), ".csv"),
    ]:
        assert message in refusal(capsys, *words)
    assert not (tmp_path / "out").exists()


def test_compare_resumes_and_never_mixes_runs(files, tmp_path, capsys):
    command = ["jets", "compare", files / "train.npz", "--out", tmp_path, "--models"]
    succeeds(*command, "linear")
    trained_at = (tmp_path / "linear" / "run.json").stat().st_mtime_ns
    succeeds(*command, "linear,dnn:epochs=1")
    assert (tmp_path / "linear" / "run.json").stat().st_mtime_ns == trained_at
    metrics = content(tmp_path / "metrics.json")
    assert list(metrics) == ["linear", "dnn:epochs=1"]
    assert len(workflows.open_run(tmp_path / "dnn_epochs=1").record["history"]["loss"]) == 1
    assert "other split" in refusal(capsys, *command, "linear", "--split-seed", "5")


@pytest.mark.parametrize("task", ["jets", "muons"])
@pytest.mark.usefixtures("few_trees")
def test_compare_trains_and_judges_every_model(task, files, tmp_path):
    if task == "jets":
        file, figure = files / "other.npz", "auc"
        small = ["phi_sizes=[4]", "f_sizes=[4]", "dense_sizes=[4]", "filters=[2]", "pixels=8"]
    else:
        file, figure, small = tmp_path / "tracks.csv", "accuracy_20", ["conv=egconv"]
        muons.simulate_to_file(file, 300)
    options = [*(f"--set={one}" for one in small), "--epochs", 1, "--out", tmp_path / "all"]
    succeeds(task, "compare", file, "--models", "all", *options)
    metrics = content(tmp_path / "all" / "metrics.json")
    assert list(metrics) == list(find_task(task).models())
    for model, own in metrics.items():
        assert own[figure] > 0, model
        assert own["cost"]["parameters"] > 0, model
        assert content(tmp_path / "all" / model / "run.json")["model"] == model


@pytest.mark.drawn
def test_several_targets_each_get_their_own_column_and_figures(files, tmp_path):
    sample = jets.read(files / "train.npz")
    # Unrelated and of unlike sizes, so that a mix-up of their columns or their scales shows.
    truth = {"many": 1000.0 * sample.counts, "few": observables(sample)["pt_gev"] / -1000}
    np.savez(file := tmp_path / "targets.npz", X=np.load(files / "train.npz")["X"], **truth)
    options = ["--model", "linear", "--epochs", 40, "--batch-size", 64, "--out", tmp_path / "run"]
    succeeds("jets", "train", file, "--target", "many", "--target", "few", *options)
    succeeds("predict", tmp_path / "run", file, "--out", tmp_path / "out.parquet")
    succeeds("evaluate", tmp_path / "run", file, "--out", tmp_path / "judged")
    predicted = pyarrow.parquet.read_table(tmp_path / "out.parquet")
    assert predicted.column_names == ["predicted_many", "predicted_few"]
    scores = {name: r2_score(truth[name], predicted[f"predicted_{name}"]) for name in truth}
    assert min(scores.values()) > 0.9
    metrics = content(tmp_path / "judged" / "metrics.json")
    assert {name: own["r2"] for name, own in metrics["targets"].items()} == pytest.approx(scores)
    assert metrics["r2"] == pytest.approx(np.mean([*scores.values()]))


def test_a_run_remembers_its_mapping_and_settings(tmp_path):
    sample = jets.read(jets.DEMO_SAMPLE)[:300]
    cuts = sample.offsets[1:-1]
    branches = {"a": sample.pt_gev, "b": sample.rapidity, "c": sample.phi}
    columns = {name: np.split(values, cuts) for name, values in branches.items()}
    file, mapping = tmp_path / "own.parquet", tmp_path / "own.toml"
    pyarrow.parquet.write_table(pyarrow.table({**columns, "kind": sample.labels}), file)
    mapping.write_text('label = "kind"\n[particles]\npt = "a"\nrapidity = "b"\nphi = "c"\n')
    options = ["--model", "dnn", "--set", "dense_sizes=[3,2]", "--epochs", 1, "--mapping", mapping]
    succeeds("jets", "train", file, *options, "--out", tmp_path / "run")
    mapping.unlink()
    run = workflows.open_run(tmp_path / "run")
    assert run.record["settings"]["dense_sizes"] == [3, 2]
    np.testing.assert_allclose(
        run.predict(run.read(file))["score_1"], run.predict(sample)["score_1"]
    )


def test_muons_from_simulation_to_prediction(tmp_path, capsys):
    raw, table, run = tmp_path / "raw.npz", tmp_path / "table.csv", tmp_path / "run"
    succeeds("muons", "simulate", "--tracks", 4000, "--out", raw)
    succeeds("muons", "simulate", "--tracks", 50, "--seed", 1, "--pt-range", 5, 50, "--out", table)
    succeeds("inspect", table)
    assert re.search(r"tracks\W+50\s", capsys.readouterr().out)
    succeeds("muons", "train", raw, "--epochs", 1, "--out", run)
    succeeds("predict", run, table, "--keep", "q/pt", "--out", tmp_path / "pt.csv")
    written = pyarrow.csv.read_csv(tmp_path / "pt.csv")
    assert written.column_names == ["q/pt", "pt", "pt_low", "pt_high", "charge"]
    assert written["q/pt"] == pyarrow.csv.read_csv(table)["q/pt"]


@pytest.mark.usefixtures("few_trees")
def test_demo(files, tmp_path, monkeypatch):
    monkeypatch.setattr("hepnets.jets.task.DEMO_SAMPLE", files / "other.npz")
    monkeypatch.setattr("hepnets.muons.task._DEMO_TRACKS", 1500)
    succeeds("demo", "--out", tmp_path)
    assert "auc" in content(tmp_path / "jets" / "metrics.json")
    assert list(content(tmp_path / "muons" / "metrics.json")) == ["compact", "bdt", "gnn:epochs=5"]
