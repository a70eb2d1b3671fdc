"""Export many explanations together, one a row."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from tnshap_edu.explanation import Explanation
from tnshap_edu.tabular.rows import pandas


def of_one_kind(explanations: Iterable[Explanation]) -> list[Explanation]:
    """List the explanations, and check that they hold the same scores of the same output."""
    if isinstance(explanations, Explanation):
        return [explanations]
    rows = list(explanations)
    if not rows or not all(isinstance(e, Explanation) for e in rows):
        raise ValueError("expected one or more explanations, as explain_rows returns them")
    kinds = [(e.names, e.index, e.output, len(e.scores)) for e in rows]
    for number, kind in enumerate(kinds):
        if kind != kinds[0]:
            raise ValueError(
                f"explanation {number} has other players or another index, order or output than "
                "the first"
            )
    return rows


def to_frame(explanations: Iterable[Explanation]) -> Any:
    """Join ``explanations``, one per row, into one long pandas table.

    Its columns are row, players, order, value and error.
    """
    frames = [e.to_frame() for e in of_one_kind(explanations)]
    joined = pandas().concat(frames, keys=range(len(frames)), names=["row"])
    return joined.reset_index("row").reset_index(drop=True)


def to_shap(explanations: Iterable[Explanation]) -> Any:
    """Join the Shapley values of ``explanations``, one per row, into a ``shap.Explanation``.

    shap's plots need numbers in ``data``, so text is numbered there, and kept in ``display_data``.
    """
    import shap

    rows = [e.to_shap() for e in of_one_kind(explanations)]
    data = shown = None
    if all(row.data is not None for row in rows):
        shown = np.array([row.data for row in rows])
        table = pandas().DataFrame(shown).infer_objects()
        for label, column in table.select_dtypes(exclude="number").items():
            shown[:, label] = column.map(str)  # shap judges a whole column by one of its entries
            table[label] = np.unique(shown[:, label], return_inverse=True)[1]
        data = table.to_numpy(dtype=float)
    return shap.Explanation(
        values=np.array([row.values for row in rows]),
        base_values=np.array([row.base_values for row in rows]),
        data=data,
        display_data=shown,
        feature_names=rows[0].feature_names,
    )
