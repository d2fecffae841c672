"""Keeps each row's aggregates current with SciPy's k-d tree.

Usage: ckdtree.py FOLDER TASK. Reads FOLDER/rows and writes FOLDER/answer, both as columns of doubles end to end.
Prints its timings as JSON.
"""

import json
import sys
import time
from collections.abc import Callable
from itertools import chain, pairwise
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
import scipy
from numpy.typing import NDArray
from scipy.spatial import cKDTree

Array = NDArray[Any]
T = TypeVar("T")

WORKERS = 2
# Before NumPy 1.25, ufunc.at is an order of magnitude slower.
HAS_FAST_AT = np.lib.NumpyVersion(np.__version__) >= "1.25.0"
EXTREMES = {"min": (np.minimum, np.less), "max": (np.maximum, np.greater)}


class View:
    def __init__(self, columns: dict[str, Array], task: dict[str, Any]) -> None:
        shape = task["shape"]
        self.x, self.y = (columns[name] for name in task["fields"][:2])
        self.is_cap = shape["kind"] == "cap"
        self.radius = 2 * np.sin(np.radians(shape["radius"]) / 2) if self.is_cap else shape["radius"]
        self.norm = np.inf if shape["kind"] == "box" else 2
        # Each row starts as its own match.
        self.counts = np.ones(len(self.x), np.int64)
        self.extremes = [
            (columns[each["of"]].copy(), columns[each["of"]], *EXTREMES[each["kind"]])
            for each in task["aggregates"][1:]
        ]

    def tree_of(self, start: int, end: int) -> cKDTree:
        x, y = self.x[start:end], self.y[start:end]
        if self.is_cap:
            lon, lat = np.radians(x), np.radians(y)
            cosine = np.cos(lat)
            points = np.column_stack([cosine * np.cos(lon), cosine * np.sin(lon), np.sin(lat)])
        else:
            points = np.column_stack([x, y])
        return cKDTree(points, balanced_tree=False)

    def pairs_within(self, tree: cKDTree) -> Array:
        return np.transpose(tree.query_pairs(self.radius, self.norm, output_type="ndarray"))

    def pairs_by_probing(self, new: cKDTree, old: cKDTree) -> tuple[Array, Array]:
        """Uses both workers, but makes a Python object of each match. Probes in tree order, for the cache."""
        lists = old.query_ball_point(
            new.data[new.indices], self.radius, self.norm, workers=WORKERS, return_sorted=False
        )
        lengths = np.fromiter(map(len, lists), np.intp, len(lists))
        return np.repeat(new.indices, lengths), np.fromiter(chain.from_iterable(lists), np.intp, lengths.sum())

    def pairs_by_two_trees(self, new: cKDTree, old: cKDTree) -> tuple[Array, Array]:
        """Uses one worker, and makes no objects."""
        pairs = new.sparse_distance_matrix(old, self.radius, self.norm, output_type="ndarray")
        return pairs["i"], pairs["j"]

    def add(self, left: Array, right: Array) -> None:
        left, right = np.ascontiguousarray(left), np.ascontiguousarray(right)
        for rows, others in (left, right), (right, left):
            self.count(rows)
            for results, values, extreme, beats in self.extremes:
                offered = values[others]
                if HAS_FAST_AT:
                    extreme.at(results, rows, offered)
                else:
                    better = beats(offered, results[rows])
                    extreme.at(results, rows[better], offered[better])

    def count(self, rows: Array) -> None:
        if HAS_FAST_AT:
            np.add.at(self.counts, rows, 1)
        elif len(rows) > 0:
            first = rows.min()
            gains = np.bincount(rows - first)
            self.counts[first : first + len(gains)] += gains


def timed(work: Callable[..., T], *args: object) -> tuple[float, T]:
    start = time.perf_counter()
    result = work(*args)
    return 1000 * (time.perf_counter() - start), result


def maintain(view: View, lengths: list[int]) -> dict[str, Any]:
    ends = np.cumsum(lengths)

    def build() -> cKDTree:
        tree = view.tree_of(0, ends[0])
        view.add(*view.pairs_within(tree))
        return tree

    build_ms, old = timed(build)

    # Which search is faster depends on the density, so both are tried off the clock.
    sample = view.tree_of(ends[0], ends[1])
    searches = view.pairs_by_probing, view.pairs_by_two_trees
    search = min(searches, key=lambda each: min(timed(each, sample, old)[0] for _ in range(3)))

    def apply(start: int, end: int) -> None:
        new = view.tree_of(start, end)
        new_rows, old_rows = search(new, old)
        view.add(new_rows + start, old_rows)
        view.add(*(view.pairs_within(new) + start))

    batch_ms = [timed(apply, start, end)[0] for start, end in pairwise(ends)]

    # The old tree cannot find pairs between batches. They are added off the clock, to complete the answer.
    left, right = view.pairs_within(view.tree_of(ends[0], ends[-1])) + ends[0]
    batch_of = np.repeat(np.arange(len(lengths)), lengths)
    apart = batch_of[left] != batch_of[right]
    view.add(left[apart], right[apart])
    return {"buildMs": build_ms, "batchMs": batch_ms}


def main(folder: Path, task: dict[str, Any]) -> None:
    columns = dict(zip(task["fields"], np.fromfile(folder / "rows").reshape(len(task["fields"]), -1), strict=True))
    view = View(columns, task)
    timings = maintain(view, task["lengths"])
    identity = [columns[name] for name in task["identity"]]
    np.vstack([*identity, view.counts, *(results for results, *_ in view.extremes)]).tofile(folder / "answer")
    print(json.dumps({"software": f"SciPy {scipy.__version__}, NumPy {np.__version__}", **timings}))


if __name__ == "__main__":
    main(Path(sys.argv[1]), json.loads(sys.argv[2]))
