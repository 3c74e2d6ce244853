"""Actions by what is left of their names in a table, which has no outer spaces and no guards against formulas."""

from collections import defaultdict
from collections.abc import Iterable

from sidebandit.errors import InputError, listing
from sidebandit.live.export import as_read
from sidebandit.model.actions import Name
from sidebandit.tables.groups import plain_label


class Spellings:
    """`has_exact_names` is for an exported log, whose details spell out each name that a table would change."""

    def __init__(self, actions: Iterable[Name], source: object, has_exact_names: bool = False) -> None:
        self._source = source
        self._has_exact_names = has_exact_names
        self._names: dict[str, list[Name]] = defaultdict(list)
        self._in_any_case: dict[str, list[Name]] = defaultdict(list)
        for name in actions:
            self._in_any_case[plain_label(as_read(name))].append(name)
            self._names[as_read(name)].append(name)

    def meant_by(self, text: str) -> Name:
        """The text itself if it is no action's."""
        names = self._names.get(text) or self._in_any_case.get(plain_label(text), [text])
        if len(names) == 1:
            return names[0]
        if self._has_exact_names:
            return text
        raise InputError(
            f"{self._source}: A table cannot tell the actions {listing(map(repr, names))} apart. If it is an exported "
            "log, export it again. Otherwise add those rounds with observe_many, in Python."
        )
