"""The proof that an ONNX model is the same model."""

import numpy as np
import onnx
import onnxruntime

from hepnets.data.rows import Columns
from hepnets.errors import InputError

TOLERANCE = 1e-4
_SINGLE_ROWS = 32  # run one at a time as well, as a trigger would
_ONLY_FATAL_MESSAGES = 4


def check(model: onnx.ModelProto, examples: Columns, expected: Columns) -> float:
    """The largest difference of ONNX Runtime's outputs from `expected`, if it is tolerable."""
    count = len(next(iter(examples.values())))
    batches = [slice(0, count), *(slice(row, row + 1) for row in range(min(count, _SINGLE_ROWS)))]
    results = _run(model, [{n: x[rows] for n, x in examples.items()} for rows in batches])
    largest = 0.0
    for place, output in enumerate(model.graph.output):
        wanted = np.array(expected[output.name], np.float64, ndmin=1)
        if not np.isfinite(wanted).any():
            raise _failure(
                f"the model's own {output.name} is never finite on the test vectors; "
                "check its weights, or pass examples= to to_onnx"
            )
        # Single precision cannot hold 1e-4 GeV at a TeV, so above 1 the difference is relative.
        typical = np.median(np.abs(wanted[np.isfinite(wanted)]))
        for rows, result in zip(batches, results, strict=True):
            got = result[place]
            if got.shape != wanted[rows].shape:
                raise _failure(f"{output.name} has shape {got.shape}, not {wanted[rows].shape}")
            errors = _differences(got, wanted[rows], max(1.0, typical))
            worst = np.unravel_index(errors.argmax(), errors.shape)
            if errors[worst] > TOLERANCE:
                raise _failure(
                    f"{output.name} of test vector {rows.start + worst[0]} is {got[worst]:.7g} "
                    f"in ONNX Runtime, but {wanted[rows][worst]:.7g} in the original"
                )
            largest = max(largest, float(errors[worst]))
    return largest


def _differences(got: np.ndarray, wanted: np.ndarray, least_scale: float) -> np.ndarray:
    """NaN and infinities must be in the same places."""
    same = (got == wanted) | (np.isnan(got) & np.isnan(wanted))
    with np.errstate(invalid="ignore"):
        errors = np.abs(got - wanted) / np.maximum(np.abs(wanted), least_scale)
    return np.where(same, 0, np.nan_to_num(errors, nan=np.inf))


def _run(model: onnx.ModelProto, batches: list[Columns]) -> list[list[np.ndarray]]:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    options.log_severity_level = _ONLY_FATAL_MESSAGES
    try:
        onnx.checker.check_model(model)
        session = onnxruntime.InferenceSession(
            model.SerializeToString(), options, providers=["CPUExecutionProvider"]
        )
        return [session.run(None, batch) for batch in batches]
    except Exception as error:  # the runtime's errors have no other common base
        raise _failure(f"ONNX Runtime cannot run it ({str(error).splitlines()[0]})") from error


def _failure(reason: str) -> InputError:
    return InputError(f"the export failed its check, and nothing was written: {reason}")
