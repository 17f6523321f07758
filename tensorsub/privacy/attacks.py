"""What someone without the key can do with released features. Rows are samples throughout."""

import numpy as np

from tensorsub.algebra.span import Span
from tensorsub.privacy.nibbles import NibbleMap, split_nibbles


def linear_reconstruction(known_released: np.ndarray, known_clear: np.ndarray, released: np.ndarray) -> np.ndarray:
    """Return the best linear estimate of the clear rows, as learned from known pairs.

    It is ridge regression, with the ridge that does best on the known pairs when each is left out in turn.
    """
    span, mean = Span(known_released), known_clear.mean(axis=0)
    if not span.rank:
        return np.tile(mean, (len(released), 1))
    basis, centred = span.coordinates / np.sqrt(span.energies), known_clear - mean
    fitted = basis.T @ centred

    def left_out_error(ridge: float) -> float:
        kept = span.energies / (span.energies + ridge)
        leverage = basis**2 @ kept + 1 / len(basis)
        return float((((centred - (basis * kept) @ fitted) / (1 - leverage)[:, None]) ** 2).sum())

    ridge = min(span.energies.mean() * np.logspace(-4, 1, 6), key=left_out_error)
    gains = np.sqrt(span.energies) / (span.energies + ridge)
    return mean + ((released - span.mean) @ span.lift().T * gains) @ fitted


def matched_unscrambling(known_scrambled: np.ndarray, known_clear: np.ndarray, scrambled: np.ndarray) -> np.ndarray:
    """Undo a nibble scrambler by matching each position's values over the known pairs, up to a flip."""
    orders, flips = [], []
    for rows in (known_clear, known_scrambled):
        nibbles = split_nibbles(rows)
        flips.append(nibbles[0] > 7)
        orders.append(np.lexsort(np.where(flips[-1], 15 - nibbles, nibbles)))
    source = np.empty_like(orders[0])
    source[orders[0]] = orders[1]
    return NibbleMap(source, flips[0] ^ flips[1][source]).apply(scrambled)


def keyless_signature(nibbles: np.ndarray) -> np.ndarray:
    """Return each row's histogram of ``min(v, 15 - v)``, which no permutation or flip changes."""
    folded = np.minimum(nibbles, 15 - nibbles)
    return np.stack([(folded == level).mean(axis=1) for level in range(8)], axis=1)


def unlinkability(mated: np.ndarray, non_mated: np.ndarray, n_bins: int = 20) -> float:
    """Return ``D_sys`` of Gomez-Barrero and others (2018), from 0 (unlinkable) to 1, for two sets of scores."""
    edges = np.quantile(np.r_[mated, non_mated], np.linspace(0, 1, n_bins + 1)[1:-1])
    same, different = (np.bincount(np.digitize(s, edges), minlength=n_bins) / len(s) for s in (mated, non_mated))
    return float(same @ (np.maximum(same - different, 0) / np.maximum(same + different, 1e-300)))
