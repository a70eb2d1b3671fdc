"""Read rows as people hold them, and line them up with a baseline.

A *table* is a two-dimensional NumPy array or, if its columns have labels, a pandas frame.
The rows to explain and the baseline are stacked into one table, the *pool*. Every input
that the model sees is then picked from the pool, so no value is ever converted again.
"""

import sys
from collections import Counter
from collections.abc import Mapping, Sequence
from contextlib import suppress
from numbers import Real
from typing import Any

import numpy as np
from scipy import sparse

from tnshap_edu._support.common import Array, Indices, as_numpy, is_a, needs_extra
from tnshap_edu.tabular.estimators import check_stored_zeros, fitted_labels, restore_categories


def pandas() -> Any:
    """The pandas module, which only labelled input needs."""
    with needs_extra("tabular"):
        import pandas

    return pandas


def is_foreign(given: Any) -> bool:
    """Whether this is a sparse matrix or a frame of polars or Arrow, which no table can hold."""
    frame = is_a(given, "polars", "DataFrame") or is_a(given, "pyarrow", "Table")
    return frame or sparse.issparse(given)


def _as_narwhals(frame: Any) -> Any:
    with needs_extra("tabular"):
        import narwhals

    return narwhals.from_native(frame, eager_only=True)


def untouched_row(given: Any, row: int, table: Any) -> Any:
    """One row of a foreign form, as it came, but with its columns in a table's order."""
    if sparse.issparse(given):
        return given.reshape(-1, table.shape[1]).tocsr()[row : row + 1]
    return _as_narwhals(given)[row : row + 1].select(labels_of(table)).to_native()


def in_form_of(given: Any, table: Any) -> Any:
    """Turn a table into the foreign form that the caller gave. To XGBoost, sparse is missing."""
    if sparse.issparse(given):
        kind = sparse.csr_matrix if sparse.isspmatrix(given) else sparse.csr_array
        return kind(np.asarray(table))
    frame = _as_narwhals(given)
    narwhals, columns = sys.modules["narwhals"], {}
    schema = {label: frame.schema[label] for label in table}
    for label, column in table.items():
        fractions = column.dropna().infer_objects().dtype == float
        if column.dtype == float or fractions and not schema[label].is_float():
            schema[label] = narwhals.Float64  # such as a count beside its mean
        values = column.tolist()
        nulls = [v is pandas().NA for v in values] if schema[label].is_float() else column.isna()
        columns[label] = [None if null else v for v, null in zip(values, nulls, strict=True)]
    return narwhals.from_dict(columns, schema, backend=frame.implementation).to_native()


def _null_as_na(value: Any) -> Any:
    """polars and Arrow tell NaN from null, so a table holds their null as pandas' NA."""
    return pandas().NA if value is None else value


def as_table(given: Any, what: str) -> Any:
    """Turn one row or many into a table, keeping labels and text.

    >>> as_table(["red", 2], "x")
    array([['red', 2]], dtype=object)
    """
    if given is None or isinstance(given, str):
        raise TypeError(f"{what} must hold values of the features, got {given!r}")
    listed = isinstance(given, list | tuple)
    if is_a(given, "pandas", "DataFrame"):
        table = given
    elif is_a(given, "pandas", "Series"):
        table = given.to_frame().T.infer_objects()
    elif is_foreign(given) and not sparse.issparse(given):
        columns = {
            c.name: list(map(_null_as_na, c.to_list())) if c.null_count() else c.to_numpy()
            for c in _as_narwhals(given).iter_columns()
        }
        table = pandas().DataFrame(columns)
    elif isinstance(given, Mapping):
        table = pandas().DataFrame(given if any(map(np.ndim, given.values())) else [given])
    elif listed and given and all(hasattr(row, "keys") for row in given):
        labels, each = list(given[0].keys()), f"a row of {what}"
        table = pandas().concat([aligned(as_table(r, what), labels, 0, each) for r in given])
    elif listed and given and is_a(given[0], "torch", "Tensor"):
        table = as_table(sys.modules["torch"].stack(list(given)), what)
    else:
        table = np.atleast_2d(given.toarray() if sparse.issparse(given) else as_numpy(given))
        if table.dtype.names:
            table = pandas().DataFrame(table.ravel())
        elif table.dtype.kind in "US":  # NumPy would turn the numbers beside a text into text
            table = np.atleast_2d(np.array(given, dtype=object))
    if table.ndim != 2:
        raise ValueError(f"{what} must be one row or a table of rows, got shape {table.shape}")
    if 0 in table.shape:
        raise ValueError(f"{what} has no {'features' if len(table) else 'rows'}")
    repeated = [label for label, count in Counter(labels_of(table) or []).items() if count > 1]
    if repeated:
        raise ValueError(f"{what} repeats the columns {repeated}")
    return table


def labels_of(table: Any) -> list[Any] | None:
    """A table's column labels, if it has any."""
    return list(table.columns) if is_a(table, "pandas", "DataFrame") else None


def columns_of(table: Any) -> list[np.ndarray]:
    """One array a feature."""
    if isinstance(table, np.ndarray):
        return list(table.T)
    return [column.to_numpy() for _, column in table.items()]


def inputs_of(table: Any) -> list[tuple[Any, ...]]:
    """Each row's values, with numbers as Python's own."""
    columns = [c.tolist() if c.dtype.kind in "biuf" else c for c in columns_of(table)]
    return list(zip(*columns, strict=True))


def aligned(table: Any, labels: Sequence[Any] | None, width: int, what: str) -> Any:
    """Put labelled columns in the order of ``labels``, and count unlabelled ones."""
    if labels is not None and (own := labels_of(table)) is not None:
        faults = [
            f"{fault} {sorted(columns, key=str)}"
            for fault, columns in [
                ("lacks the columns", set(labels) - set(own)),
                ("has the unexpected columns", set(own) - set(labels)),
            ]
            if columns
        ]
        if faults:
            raise ValueError(f"{what} {' and '.join(faults)}")
        return table[list(labels)]
    if table.shape[1] != width:
        raise ValueError(f"{what} has {table.shape[1]} features a row, but {width} are expected")
    return table


def _weighted(baseline: Any) -> tuple[Any, Any]:
    """The rows inside shap's k-means summary or masker, and their weights."""
    if is_a(baseline, "shap.utils._legacy", "DenseData"):
        labelled = is_a(baseline.group_names, "pandas", "Index")
        names, weights = baseline.group_names if labelled else None, baseline.weights
    elif any(is_a(baseline, "shap.maskers", kind) for kind in ("Independent", "Partition")):
        names, weights = getattr(baseline, "feature_names", None), 1
    elif is_a(baseline, "shap.maskers", "Masker"):
        raise TypeError(f"shap's {type(baseline).__name__} masker is not rows. Pass rows instead.")
    else:
        return baseline, 1
    rows = baseline.data if names is None else pandas().DataFrame(baseline.data, columns=names)
    return rows, weights


def pool(rows: Any, baseline: Any, model: Any, what: str) -> tuple[Any, Array]:
    """Stack the rows above the baseline. Return that table and the weights of the baseline's rows.

    Columns are matched by label. Their order is the one that the model was fitted in, else a
    frame's (the rows' first), else a series', else a dict's (the baseline's first).

    >>> pool([1.5, 0.5], 0, None, "x")[0]
    array([[1.5, 0.5],
           [0. , 0. ]])
    """
    check_stored_zeros(model, rows, baseline)
    baseline, weights = _weighted(baseline)
    top, bottom = as_table(rows, what), as_table(baseline, "baseline")
    if np.isscalar(baseline) or getattr(baseline, "ndim", None) == 0:
        same = isinstance(top, np.ndarray) and top.dtype.kind == "f"  # 0 leaves float32 alone
        bottom = np.full((1, top.shape[1]), bottom.item(), top.dtype if same else None)
    if is_foreign(rows) and isinstance(baseline, Mapping):  # None is null, as it is to polars
        bottom = pandas().DataFrame(baseline, bottom.index, dtype=object).map(_null_as_na)
    weights = np.broadcast_to(weights, len(bottom)).astype(float)
    axes = [len(getattr(part, "shape", ())) for part in (rows, baseline)]
    ranked = [top, bottom] if axes[0] == 2 or axes[0] > axes[1] else [bottom, top]
    given = next(filter(None, map(labels_of, ranked)), None)
    labels = fitted_labels(model, given or []) or given
    width = len(labels) if labels else top.shape[1]
    tables = [aligned(top, labels, width, what), aligned(bottom, labels, width, "baseline")]
    if labels is None:
        return np.concatenate(tables), weights
    unlabelled = [table for table in tables if labels_of(table) is None]
    if given not in (None, labels) and any(np.any(table != table[0, 0]) for table in unlabelled):
        raise ValueError(
            f"the columns are not in the model's order, {labels}, so the order of the "
            f"unlabelled values is unclear. Label both {what} and the baseline."
        )
    pd = pandas()
    frames = [pd.DataFrame(table, columns=labels).infer_objects() for table in tables]
    typed = [
        table
        for table, part in zip(tables, (rows, baseline), strict=True)
        if isinstance(part, pd.DataFrame)
        or (any(map(is_foreign, (rows, part))) and labels_of(table))
    ]
    columns = [
        _joined([frame[label] for frame in frames], [table[label].dtype for table in typed])
        for label in labels
    ]
    return restore_categories(model, pd.concat(columns, axis=1, keys=labels)), weights


def _joined(parts: list[Any], dtypes: list[Any]) -> Any:
    """Join two columns under the caller's categories, or a dtype of theirs that loses nothing."""
    pd = pandas()
    values = pd.concat([part.astype(object) for part in parts], ignore_index=True)
    known = values.notna()
    for dtype in sorted(dtypes, key=lambda dtype: not isinstance(dtype, pd.CategoricalDtype)):
        if isinstance(dtype, pd.CategoricalDtype):  # old categories keep their codes
            new = values[known & ~values.isin(dtype.categories)].unique().tolist()
            wider = pd.CategoricalDtype([*dtype.categories, *new], dtype.ordered)
            return values.astype(wider if new else dtype)
        with suppress(TypeError, ValueError, OverflowError):
            cast = values.astype(dtype)
            if cast.notna().equals(known) and (cast.astype(object)[known] == values[known]).all():
                return cast
    values = values.where(known, np.nan).infer_objects()
    numbers = values.dtype == object and all(isinstance(value, Real) for value in values)
    return values.astype(float) if numbers else values  # such as a flag beside its mean


def pick(table: Any, sources: Indices) -> Any:
    """A new table whose entry (r, i) is feature ``i`` of the row ``sources[r, i]``.

    >>> pick(np.array([[1, 2], [0, 0]]), np.array([[0, 1], [1, 0]]))
    array([[1, 0],
           [0, 2]])
    """
    if isinstance(table, np.ndarray):
        return np.take_along_axis(table, sources, axis=0)
    parts = [table.iloc[rows, i].reset_index(drop=True) for i, rows in enumerate(sources.T)]
    return pandas().concat(parts, axis=1)


def plain(column: np.ndarray) -> list[Any]:
    """A column as Python values that can be compared, with ``None`` for each missing one."""
    missing = pandas().isna(column) if "pandas" in sys.modules else column != column
    values = column
    if column.dtype.kind in "mM":  # dates and durations count seconds
        values = (column - np.zeros(1, column.dtype)) / np.timedelta64(1, "s")
    return np.where(missing, np.array(None), values).tolist()
