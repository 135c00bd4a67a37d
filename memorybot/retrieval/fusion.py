"""One score from a vector score and a keyword score."""

from collections.abc import Mapping

import numpy as np


def fuse(ids: list[int], similarities: Mapping[int, float], keyword_scores: Mapping[int, float]) -> dict[int, float]:
    """The sum of both scores, each standardised over the candidates. It keeps the margins that ranks lose."""
    total = np.zeros(len(ids))
    for scores, missing in ((similarities, float(np.mean([*similarities.values()] or [0]))), (keyword_scores, 0.0)):
        values = np.array([scores.get(id, missing) for id in ids])
        if ids and values.std() > 1e-9:
            total += (values - values.mean()) / values.std()
    return dict(zip(ids, total.tolist(), strict=True))
