"""Fisher's linear discriminant and logistic regression."""

import inspect
import json
import warnings
import zipfile
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np

from hepnets.archs.archbase import ArchBase
from hepnets.archs.fitting.feeds import numbers, require_finite
from hepnets.archs.saving import model_files
from hepnets.core.files import PathLike, atomic_path
from hepnets.errors import InputError, unknown_name

__all__ = ["LinearClassifier"]

# A file may be older than scikit-learn 1.10, which has no `penalty`.
_SAME_PENALTY = {"l1": {"l1_ratio": 1.0}, "l2": {"l1_ratio": 0.0}, None: {"C": np.inf}}


@dataclass
class LinearOptions:
    linclass_type: str = "lda"
    LR_hps: dict[str, Any] = field(default_factory=dict)


class LinearClassifier(ArchBase):
    """scikit-learn's `LinearDiscriminantAnalysis` ('lda') or `LogisticRegression` ('lr').

    Hyperparameters other than `linclass_type` and `LR_hps` go to that class.
    """

    options: LinearOptions

    def _construct(self, given: list[Mapping[str, Any]]) -> None:
        # scikit-learn takes a second to import, which the neural architectures need not pay.
        from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
        from sklearn.linear_model import LogisticRegression

        settings = {name: value for mapping in given for name, value in mapping.items()}
        kind, for_lr = settings.pop("linclass_type", "lda"), settings.pop("LR_hps", {})
        if kind == "lda":
            estimator, settings = LinearDiscriminantAnalysis, {"tol": 1e-12, **settings}
            if for_lr:
                warnings.warn("LR_hps has no effect unless linclass_type is 'lr'", stacklevel=3)
        elif kind == "lr":
            estimator, settings = LogisticRegression, {**for_lr, **settings}
        else:
            raise unknown_name("linclass_type", kind, ("lda", "lr"))
        known = ["linclass_type", "LR_hps", *inspect.signature(estimator).parameters]
        for name in settings.keys() - known:
            if name in inspect.signature(LogisticRegression).parameters:
                raise InputError(f"the hyperparameter {name!r} needs linclass_type='lr'")
            raise unknown_name("hyperparameter", name, known)
        self.options = LinearOptions(kind, dict(for_lr))
        self.model = estimator(**settings)

    def fit(self, X: Any, y: Any, **kwargs: Any) -> Any:
        """Train on class labels or one-hot rows. Returns the scikit-learn model."""
        return self.model.fit(_checked(X, "X"), _classes(y), **kwargs)

    def predict(self, X_test: Any, *, logits: bool = False) -> np.ndarray:
        """The probability of each class, or with `logits` numbers whose softmax that is."""
        rows = _checked(X_test, "X_test")
        if not logits:
            return self.model.predict_proba(rows)
        scores = self.model.decision_function(rows)
        return np.stack([-scores, scores], axis=1) / 2 if scores.ndim == 1 else scores

    def save(self, filepath: PathLike) -> None:
        """Write the settings and the fitted arrays to one file, for `hepnets.load_model`."""
        model_files.check_writable(filepath)
        settings = {
            name: list(value.items()) if isinstance(value, dict) else value
            for name, value in self.model.get_params().items()
        }
        plain = json.loads(json.dumps(settings, default=lambda value: value.tolist()))
        with atomic_path(filepath) as scratch, zipfile.ZipFile(scratch, "w") as archive:
            kind = self.options.linclass_type
            model_files.write_manifest(
                archive, model_files.Kind.LINEAR, linclass_type=kind, settings=plain
            )
            for name, value in vars(self.model).items():
                if name not in settings and value is not None:
                    array = np.asarray(value)
                    with archive.open(f"{name}.npy", "w") as entry:
                        np.save(entry, array.astype(str) if array.dtype == object else array)

    @classmethod
    def load(cls, filepath: PathLike) -> Self:
        with np.load(filepath, allow_pickle=False) as archive:
            manifest = json.loads(archive[model_files.MANIFEST])
            settings = manifest["settings"]
            if isinstance(settings.get("class_weight"), list):
                settings["class_weight"] = dict(settings["class_weight"])
            kind = manifest["linclass_type"]
            known = cls(linclass_type=kind).model.get_params()
            if "penalty" not in known:
                settings |= _SAME_PENALTY.get(settings.get("penalty", ""), {})
            self = cls({n: v for n, v in settings.items() if n in known}, linclass_type=kind)
            for name in set(archive.files) - {model_files.MANIFEST}:
                setattr(self.model, name, archive[name][()])
        return self


def _checked(given: Any, name: str) -> np.ndarray:
    values = numbers(given, name)
    require_finite(values, name)
    return values


def _classes(y: Any) -> np.ndarray:
    labels = np.asarray(y)
    require_finite(labels, "y")
    if labels.ndim == 1 or labels.shape[1] == 1:
        return labels.ravel()
    one_hot = ((labels == 1).sum(axis=1) == 1) & ((labels != 0).sum(axis=1) == 1)
    if not one_hot.all():
        row = one_hot.argmin()
        raise InputError(f"y[{row}] is {labels[row]}, which is not one-hot")
    if not labels.any(axis=0).all():  # the columns of `predict` would shift
        raise InputError(f"y has no row of class {labels.any(axis=0).argmin()}")
    return labels.argmax(axis=1)
