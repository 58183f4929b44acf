"""Tells a thing that was renamed from one that went and another that came."""

from collections import defaultdict
from collections.abc import Hashable, Mapping


def renames(old: Mapping[str, Hashable], new: Mapping[str, Hashable]) -> dict[str, str]:
    """The old name for each new one whose content is that of a name which has gone. Both map names to contents."""
    gone: defaultdict[Hashable, list[str]] = defaultdict(list)
    for name in sorted(old.keys() - new.keys(), reverse=True):
        gone[old[name]].append(name)
    return {name: gone[new[name]].pop() for name in sorted(new.keys() - old.keys()) if gone[new[name]]}
