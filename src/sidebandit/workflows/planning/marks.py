"""Which business a sales file is from. Tomorrow's file repeats most of today's rows, and another business's does not.

So a few rows' hashes, the *marks*, are kept with a file's settings.
"""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from sidebandit.model.arrays import Integers

Labels = Mapping[str, tuple[list[str], Integers]]  # by title, as from `Table.labels`
_KEPT = 32
_LEAST_SHARE = 0.6  # a file of the last four weeks has three quarters of last week's rows


def all_marks(labels: Labels, dated: Sequence[str]) -> Integers:
    """A hash for each distinct row, with its count, since two tills may well share a line such as "1 May, coffee".

    The rows with the fewest zeros come first, since a day without sales looks alike everywhere. `dated` has the titles
    that are dates. Such a sheet grows sideways, so each of their cells counts as a row.
    """
    hashes = {}
    blanks = {}
    for title, (texts, codes) in sorted(labels.items()):
        hashes[title] = pd.util.hash_array(np.array([f"{title}={text}" for text in texts], object))[codes]
        blanks[title] = np.array([not text.strip("0.,") for text in texts], bool)[codes]
    shared = [title for title in hashes if title not in dated]
    groups = [[*shared, title] for title in dated] or [shared]
    frames = (pd.DataFrame({title: hashes[title] for title in group}) for group in groups)
    rows = np.concatenate([pd.util.hash_pandas_object(frame, index=False) for frame in frames])
    zeros = np.concatenate([np.sum([blanks[title] for title in group], axis=0) for group in groups])
    distinct, firsts, counts = np.unique(rows, return_index=True, return_counts=True)
    marks = (distinct + counts.astype(np.uint64)) % 2**32
    return np.asarray(marks[np.argsort(zeros[firsts], kind="stable")], np.int64)


def to_keep(marks: Integers) -> str:
    return "".join(f"{mark:08x}" for mark in marks[:_KEPT])


def goes_on(marks: Integers, kept: str) -> bool:
    """Whether the file with these marks is a later state of the one whose marks were kept."""
    earlier = np.frombuffer(bytes.fromhex(kept), ">u4")
    return bool(earlier.size and np.isin(earlier, marks).mean() >= _LEAST_SHARE)
