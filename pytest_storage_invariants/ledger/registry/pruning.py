"""Removing and renaming entries of `except_at` in a registry file's text, which keeps its comments."""

from __future__ import annotations

from collections.abc import Sequence

import yaml

from ..text.yaml_editor import Editor
from .model import CellKey
from .site_names import canonical


def with_entry_replaced(text: str, key: CellKey, entry: str, names: Sequence[str], reason: str) -> str:
    """Return the text with `names` in place of a cell's entry. Without names, the entry is removed.

    An entry that is reached through a YAML alias stays, so the caller must check what the result means.
    """
    editor = Editor(text)
    section = editor.root.child("invariants")
    invariant = section and section.child(key.invariant)
    except_at = invariant and invariant.child("except_at")
    listing = except_at and except_at.child(key.subject)
    if not (invariant and except_at and listing):
        return text
    items = listing.node.value if isinstance(listing.node, yaml.SequenceNode) else [listing.node]
    sites = {item: _site_of(item) for item in items}
    item = next((item for item, site in sites.items() if site and canonical(site.value) == entry), None)
    if item is None:
        return text
    if len(names) == 1:
        editor.set_text(sites[item], names[0])
    elif names:
        entries = [{"site": name, "reason": reason} if reason else name for name in names]
        editor.set_items(listing, item, entries)
    elif len(items) > 1:
        editor.remove(listing, item, item)
    elif len(except_at.node.value) > 1:
        editor.remove(except_at, listing.key, listing.node)
    else:
        editor.remove(invariant, except_at.key, except_at.node)
    # The entry may be listed twice.
    return editor.result() if entry in names else with_entry_replaced(editor.result(), key, entry, (), "")


def _site_of(item: yaml.Node) -> yaml.Node | None:
    if isinstance(item, yaml.MappingNode):
        return next((value for key, value in item.value if key.value == "site"), None)
    return item
