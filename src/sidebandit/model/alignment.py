"""pandas objects that describe the same rounds are paired by their labels, never by their positions."""

from typing import Any

from sidebandit.errors import InputError


def aligned(values: Any, reference: Any, what: str, to_what: str) -> Any:
    """`values` in the order of `reference`'s index. If either has no index, `values` as they are."""
    if not (hasattr(values, "reindex") and hasattr(reference, "reindex")) or values.index.equals(reference.index):
        return values
    ours = values.index
    theirs = reference.index
    is_comparable = ours.nlevels == theirs.nlevels and len(ours) == len(theirs) and ours.is_unique and theirs.is_unique
    if not (is_comparable and theirs.isin(ours).all()):
        raise InputError(
            f"{what} and {to_what} have different indexes, so their rounds cannot be paired. Give both the same "
            "labels, each once; or, to pair them by position, pass .to_numpy()."
        )
    return values.iloc[ours.get_indexer(theirs)]
