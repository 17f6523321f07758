"""Drawing training and test rows so that no image stands on both sides."""

import hashlib

import numpy as np

from tensorsub.algebra.classes import rank_in_class

Split = tuple[np.ndarray, np.ndarray]


def image_ids(X: np.ndarray) -> np.ndarray:
    """Number the samples so that byte-identical ones, and only those, share a number."""
    seen: dict[bytes, int] = {}
    return np.array([seen.setdefault(hashlib.sha256(np.asarray(x).tobytes()).digest(), len(seen)) for x in X])


def draw_per_class(codes: np.ndarray, ids: np.ndarray, order: np.ndarray, count: int | np.ndarray) -> Split:
    """Train on each class's first ``count`` different images in ``order``; test on all that equal none of those."""
    distinct = order[np.sort(np.unique((codes * len(ids) + ids)[order], return_index=True)[1])]
    counts = np.broadcast_to(count, codes.max() + 1)
    train = np.sort(distinct[rank_in_class(codes[distinct]) < counts[codes[distinct]]])
    return train, np.flatnonzero(~np.isin(ids, ids[train]))
