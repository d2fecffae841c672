"""Clusters, nearest neighbours and HEALPix cells on the sphere, by SciPy and healpy.

Usage: neighbours.py FOLDER TASK, as for ckdtree.py. TASK names a function below, and has its other arguments.
"""

import json
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import coo_matrix
from scipy.sparse.csgraph import connected_components
from scipy.spatial import cKDTree

Array = NDArray[Any]

WORKERS = 2


def tree_of(lon: Array, lat: Array) -> cKDTree:
    lon, lat = np.radians(lon), np.radians(lat)
    cosine = np.cos(lat)
    return cKDTree(np.column_stack([cosine * np.cos(lon), cosine * np.sin(lon), np.sin(lat)]), balanced_tree=False)


def degrees_of(chords: Array) -> Array:
    return np.asarray(np.degrees(2 * np.arcsin(chords / 2)))


def nearest(lon: Array, lat: Array, ids: Array) -> list[Array]:
    """For each row, its id and the degrees to the nearest other. Probes in tree order, for the cache."""
    tree = tree_of(lon, lat)
    chords, _ = tree.query(tree.data[tree.indices], [2], workers=WORKERS)
    return [ids[tree.indices], degrees_of(chords[:, 0])]


def healpix(lon: Array, lat: Array, ids: Array, order: int) -> list[Array]:
    """For each row, its id and its cell in two halves, as a double cannot hold every cell."""
    import healpy

    return [ids, *np.divmod(healpy.ang2pix(2**order, lon, lat, nest=True, lonlat=True), 2**30)]


def revisions(revision: Array, deleted: Array, ids: Array, lon: Array, lat: Array, degrees: float) -> list[Array]:
    """After each revision, for each row by id: the least id of its cluster, and the degrees to the nearest other."""
    rows: dict[float, int] = {}
    answers = []
    for number in np.unique(revision):
        for i in np.flatnonzero(revision == number):
            if deleted[i]:
                del rows[ids[i]]
            else:
                rows[ids[i]] = int(i)
        own = np.array([rows[key] for key in sorted(rows)])
        tree = tree_of(lon[own], lat[own])
        pairs = tree.query_pairs(2 * np.sin(np.radians(degrees) / 2), output_type="ndarray").T
        _, labels = connected_components(coo_matrix((np.ones(pairs.shape[1]), pairs), (len(own), len(own))))
        _, firsts = np.unique(labels, return_index=True)
        answers += [ids[own], ids[own][firsts][labels], degrees_of(tree.query(tree.data, [2])[0][:, 0])]
    return answers


TASKS: dict[str, Callable[..., list[Array]]] = {"nearest": nearest, "healpix": healpix, "revisions": revisions}


def main(folder: Path, name: str, width: int, **options: float) -> None:
    columns = np.fromfile(folder / "rows").reshape(width, -1)
    start = time.perf_counter()
    answer = TASKS[name](*columns, **options)
    print(json.dumps(1000 * (time.perf_counter() - start)))
    np.concatenate(answer).astype(np.float64).tofile(folder / "answer")


if __name__ == "__main__":
    main(Path(sys.argv[1]), **json.loads(sys.argv[2]))
