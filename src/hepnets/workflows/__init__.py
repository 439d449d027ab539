"""What the commands do, as functions. Each is written once, for jets and muons alike."""

from hepnets.training.cluster import Hosts
from hepnets.training.protocols import TrainingOptions
from hepnets.workflows.alignment import align
from hepnets.workflows.comparison import compare
from hepnets.workflows.demonstration import demo
from hepnets.workflows.evaluation import evaluate
from hepnets.workflows.exporting import export
from hepnets.workflows.prediction import predict
from hepnets.workflows.quantization import quantize
from hepnets.workflows.run import Run, open_run
from hepnets.workflows.samples import Division
from hepnets.workflows.tasks import inspect
from hepnets.workflows.training import train

__all__ = [
    "Division",
    "Hosts",
    "Run",
    "TrainingOptions",
    "align",
    "compare",
    "demo",
    "evaluate",
    "export",
    "inspect",
    "open_run",
    "predict",
    "quantize",
    "train",
]
