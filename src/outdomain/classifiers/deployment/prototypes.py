"""The training rows' vectors, as the means of a few neighbours each: none is one text's vector."""

import numpy as np

_NEIGHBOURS = 3
_MOST_PROTOTYPES, _MOST_NEIGHBOURS = 8192, 16_384
_AT_ONCE = 256

Arrays = dict[str, np.ndarray]


def directions(vectors: np.ndarray) -> np.ndarray:
    vectors = np.asarray(vectors, np.float32)
    return vectors / np.linalg.norm(vectors, axis=1, keepdims=True).clip(1e-9)


def _packed(means: np.ndarray) -> Arrays:
    """In 8 bits, as steps from their centre: some encoders' vectors all point nearly one way."""
    moves = means - (centre := means.mean(axis=0))
    steps = np.abs(moves).max(axis=1, keepdims=True).clip(1e-9) / 127
    return {"prototypes": np.round(moves / steps).astype(np.int8), "steps": steps, "centre": centre}


def unpacked(arrays: Arrays) -> np.ndarray:
    return directions(arrays["centre"] + arrays["steps"] * arrays["prototypes"])


def _blocks(count: int) -> list[slice]:
    return [slice(start, start + _AT_ONCE) for start in range(0, max(count, 1), _AT_ONCE)]


def distances(rows: np.ndarray, prototypes: np.ndarray) -> np.ndarray:
    """From each row to the nearest prototype. Both are directions."""
    return 1 - np.concatenate(
        [(rows[own] @ prototypes.T).max(axis=1, initial=-1) for own in _blocks(len(rows))]
    )


def _nearest(rows: np.ndarray, seeds: np.ndarray, pool: np.ndarray) -> np.ndarray:
    """For each seed, the rows of the pool that are nearest to it."""
    among, found = rows[pool], []
    for own in _blocks(len(seeds)):
        cosines, nearest = rows[seeds[own]] @ among.T, []
        for _ in range(_NEIGHBOURS):
            nearest.append(cosines.argmax(axis=1))
            cosines[np.arange(len(cosines)), nearest[-1]] = -2
        found.append(pool[np.column_stack(nearest)])
    return np.concatenate(found)


def learn_prototypes(rows: np.ndarray, distinct: np.ndarray, hidden: np.ndarray) -> tuple[Arrays, np.ndarray]:
    """The prototypes, and the rows that each is made of. Most are made without the `hidden` rows.

    `distinct` lists a row for each text, in random order.
    """
    shown, rest = distinct[~hidden[distinct]], distinct[hidden[distinct]]
    pool = (shown if len(shown) else rest)[:_MOST_NEIGHBOURS]
    members = _nearest(rows, pool[:_MOST_PROTOTYPES], pool)
    rest = rest[: _MOST_PROTOTYPES - len(members)]
    members = np.concatenate([members, _nearest(rows, rest, distinct[:_MOST_NEIGHBOURS])])
    return _packed(rows[members].mean(axis=1)), members
