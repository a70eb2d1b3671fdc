"""Call a function, an estimator, a booster or a torch module, and get one number per row."""

import sys
from collections.abc import Callable, Sequence
from functools import partial
from itertools import chain
from numbers import Integral
from typing import Any

import numpy as np

from tnshap_edu._support.common import as_numpy, is_a
from tnshap_edu._support.torch_call import evaluating, module_of
from tnshap_edu.tabular.estimators import fitted_labels, steps_of
from tnshap_edu.tabular.rows import in_form_of, is_foreign, labels_of

RAW = "raw score"  # before any link function, such as the log-odds
SCALES = {
    "predict": "prediction",
    "predict_proba": "probability",
    "predict_log_proba": "log-probability",
    "decision_function": RAW,
}


class Predictor:
    """A model behind one interface: a table goes in, and an array of shape (rows,) comes out.

    ``example`` is the caller's own input. If it is a tensor, a sparse matrix or a polars frame,
    the model gets that form too. After a call, ``description`` says what is explained, which is
    ``sign`` times the column ``position`` of the model's outputs.

    >>> Predictor(lambda rows: 10 * rows, output=1)(np.array([[1, 2], [3, 4]]))
    array([20., 40.])
    """

    def __init__(self, model: Any, output: Any = None) -> None:
        self.function, self.output = _function(model), output
        self.example: Any = None
        method = getattr(self.function, "func", self.function)  # behind functools.partial
        self.owner = getattr(method, "__self__", model)  # the estimator behind model.predict
        is_function = callable(model) and self.owner is model
        self.verb = "" if is_function else getattr(method, "__name__", "")
        self.scale = RAW if _asks_raw(self.function) else SCALES.get(self.verb, "model's output")
        self.description, self.position, self.sign = self.scale, 0, 1
        self.keeps_form: bool | None = None  # whether the model takes a foreign form, once tried
        self.dtype: Any = float  # of the model's answers

    def __call__(self, table: Any, given: Any = None) -> np.ndarray:
        """The explained output for each row. ``given`` is the table as the caller holds it."""
        if is_foreign(self.example) and self.keeps_form is not False:
            try:
                result = self._run(in_form_of(self.example, table) if given is None else given)
                chosen, self.keeps_form = self._one_output(result, len(table)), True
                return chosen
            except Exception as error:
                if self.keeps_form or isinstance(error, OSError):  # such as a lost connection
                    raise
                self.keeps_form = False
        table = self.ordinary(table)
        is_torch = module_of(self.function) is not None or is_a(self.example, "torch", "Tensor")
        if is_torch and not hasattr(self.owner, "n_features_in_"):
            result = through_torch(self.function, np.asarray(table), self.example)
        else:
            result = self._run(table)
        return self._one_output(result, len(table))

    def ordinary(self, table: Any) -> Any:
        """The table for a model that takes no foreign form: an array if it was fitted on one."""
        if is_foreign(self.example) and labels_of(table):
            table = table.mask(table.isna(), np.nan).infer_objects()
        named = fitted_labels(self.owner, labels_of(table) or [])
        return np.asarray(table) if hasattr(self.owner, "n_features_in_") and not named else table

    def rounded(self, values: np.ndarray) -> Any:
        """Numbers in the type of the model's answers, which tells how precise they are."""
        if is_a(self.dtype, "torch", "dtype"):
            return sys.modules["torch"].tensor(values, dtype=self.dtype)
        return values.astype(self.dtype)

    def _run(self, table: Any) -> Any:
        try:
            if is_a(self.owner, "xgboost", "Booster") and self.verb == "predict":
                return self.function(sys.modules["xgboost"].DMatrix(table, enable_categorical=True))
            return self.function(table)
        except Exception as error:
            error.add_note(f"The model got a {type(table).__name__} of shape {table.shape}.")
            if labels_of(table):
                error.add_note("A row keeps its dtypes as table.iloc[[i]], not as table.iloc[i].")
            raise

    def _one_output(self, result: Any, n_rows: int) -> np.ndarray:
        names = list(getattr(result, "columns", []))
        if is_a(result, "torch", "Tensor"):
            self.dtype = result.dtype if result.is_floating_point() else float
        elif isinstance(result, list) and self.verb in ("predict_proba", "predict_log_proba"):
            if any(np.shape(label)[1:] != (2,) for label in result):
                raise ValueError(
                    "this classifier has several labels with many classes. Choose one, as in "
                    "lambda rows: model.predict_proba(rows)[label][:, position]."
                )
            result = np.column_stack([label[:, 1] for label in result])
        values = _as_columns(result, n_rows)
        if values.dtype in (np.float16, np.float32):
            self.dtype = values.dtype
        self.choose(values.shape[1], names)
        chosen = values[:, self.position]
        if chosen.dtype.kind not in "biufO" or isinstance(chosen[0], str):
            raise ValueError(
                f"the model must return real numbers, such as a class's probability, but it "
                f"returned {chosen[:1].tolist()[0]!r}"
            )
        return self.sign * chosen.astype(float)

    def choose(self, count: int, names: Sequence[Any] = ()) -> None:
        """Find the explained output among the model's ``count``, which may have names."""
        classes = self._classes()
        if self.scale == RAW and len(classes) == 2 and count == 1:
            # One score speaks for the second class, and so against the first.
            position = 1 if self.output is None else _position(self.output, 2, classes)
            self.sign, self.description = 2 * position - 1, f"{RAW} of {_quoted(classes[position])}"
            return
        labels = classes if len(classes) == count else list(names)
        self.position = _position(self.output, count, labels)
        if count > 1:
            self.description = f"{self.scale} in column {self.position}"
        if count > 1 and labels:
            self.description = f"{self.scale} of {_quoted(labels[self.position])}"

    def _classes(self) -> list[Any]:
        """The classes that the outputs stand for, if they do."""
        classes = getattr(self.owner, "classes_", None)
        last_step = steps_of(self.owner)[-1]
        by_pairs = self.scale == RAW and getattr(last_step, "decision_function_shape", "") == "ovo"
        by_class = self.scale in ("probability", "log-probability", RAW)
        if not by_class or classes is None or any(map(np.ndim, classes)):  # a list per label
            return []
        return [] if by_pairs and len(classes) > 2 else np.asarray(classes).tolist()


def through_torch(function: Callable[[Any], Any], values: np.ndarray, example: Any) -> Any:
    """Call with a tensor of the module's own dtype and device, or else of the example's."""
    torch, owner = sys.modules["torch"], module_of(function)
    modules = [] if owner is None else list(owner.modules())
    held = [[*m.parameters(False), *m.buffers(False), *vars(m).values()] for m in modules]
    tensors = [tensor for tensor in [*chain(*held), example] if torch.is_tensor(tensor)]
    like = next((tensor for tensor in tensors if tensor.is_floating_point()), None)
    looks_up = any(isinstance(m, torch.nn.Embedding | torch.nn.EmbeddingBag) for m in modules)
    frozen = like is None and isinstance(owner, torch.jit.ScriptModule)  # it hides its weights
    if values.dtype.kind in "iu" and (looks_up or not modules or frozen and tensors):
        dtype = torch.int64
    else:
        usual = torch.get_default_dtype() if frozen else torch.float64
        values, dtype = values.astype(float), usual if like is None else like.dtype
    device = like.device if like is not None else tensors[0].device if tensors else "cpu"
    with evaluating(function):
        return function(torch.tensor(np.ascontiguousarray(values), dtype=dtype, device=device))


def _function(model: Any) -> Callable[[Any], Any]:
    """What to call. A classifier's labels are never explained, only its probabilities."""
    if isinstance(model, type):
        raise TypeError(f"model is the class {model.__name__}; pass a fitted instance of it")
    if isinstance(model, partial) and not _asks_raw(model):
        return partial(_function(model.func), *model.args, **model.keywords)
    owner = getattr(model, "__self__", model)
    if callable(model) and (owner is model or getattr(model, "__name__", "") != "predict"):
        return model
    if hasattr(owner, "predict_proba"):
        return owner.predict_proba
    softmax = is_a(owner, "xgboost", "Booster") and '"multi:softmax"' in owner.save_config()
    classes = getattr(owner, "classes_", None)  # CatBoost's regressor has an empty list
    if softmax or hasattr(owner, "fit_predict") or classes is not None and len(classes):
        raise TypeError(
            f"this {type(owner).__name__} gives labels but no probabilities. Pass a function "
            "that returns its scores, such as its decision_function if it has one."
        )
    if hasattr(owner, "predict"):
        return owner.predict
    raise TypeError(
        f"model must be a function, a fitted estimator or a torch module, "
        f"got {type(model).__name__}"
    )


def _asks_raw(function: Any) -> bool:
    options = getattr(function, "keywords", {})
    return bool(options.get("output_margin") or options.get("raw_score"))


def _as_columns(result: Any, n_rows: int) -> np.ndarray:
    """A model's answer with shape (row, output)."""
    if isinstance(result, tuple | dict):
        raise TypeError(
            f"the model returned a {type(result).__name__}; wrap it in a function that "
            "returns the one array to explain"
        )
    values = as_numpy(result)
    if n_rows == 1 and values.shape[:1] != (1,):  # the model squeezed its batch away
        values = values[None]
    if values.shape[:1] != (n_rows,) or sum(size > 1 for size in values.shape[1:]) > 1:
        raise ValueError(
            f"the model must return one number, or one row of outputs, for each input row: for "
            f"{n_rows} rows it returned shape {values.shape}. Join outputs with np.column_stack."
        )
    return values.reshape(n_rows, -1)


def _quoted(label: Any) -> str:
    """A class's name as it was typed. ``repr`` would escape a backslash or a no-break space."""
    return f"'{label}'" if isinstance(label, str) else str(label)


def _position(output: Any, count: int, labels: list[Any]) -> int:
    """The column that ``output`` means, as a position or as the name of a class."""
    choices = f"a position from 0 to {count - 1}" + (f" or one of {labels}" if labels else "")
    if output is None:
        if count > 1:
            raise ValueError(f"the model has {count} outputs; choose one with output=, {choices}")
        return 0
    meanings = {i for i, label in enumerate(labels) if output in (label, str(label))}
    if isinstance(output, Integral) and not isinstance(output, bool):
        meanings |= {int(output) % count} if -count <= int(output) < count else set()
    if not meanings:
        raise ValueError(f"output must be {choices}, got {output!r}")
    if len(meanings) > 1:
        raise ValueError(
            f"output={output} could be the class {output} or the class in that position, "
            f"{labels[output]}. Name it in quotes: output='{output}' or output='{labels[output]}'."
        )
    return meanings.pop()
