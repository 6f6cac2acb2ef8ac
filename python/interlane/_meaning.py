"""What a leaf's numbers mean beyond their type. It travels in the metadata of the leaf's dtype."""

from collections.abc import Mapping

import numpy as np

from ._record_type import LABELS, Dtype, members

UNIT = "unit"
ZONE = "timezone"
"""The zone in which times are shown. The values count from 1970 in UTC."""

Meaning = dict[str, str]


def meaning_of(leaf: Dtype) -> Meaning:
    if not (held := leaf.metadata):
        return {}
    return {key: held[key] for key in LABELS if isinstance(held.get(key), str)}


def with_meaning(leaf: Dtype, meaning: Mapping[str, str]) -> Dtype:
    """The leaf with this meaning in place of its own."""
    others = {key: value for key, value in (leaf.metadata or {}).items() if key not in LABELS}
    bare: Dtype = leaf if leaf.kind == "V" else np.dtype(leaf.str)
    return np.dtype(bare, metadata={**others, **meaning}) if others or meaning else bare


def without_unit(leaf: Dtype) -> Dtype:
    """For a bare array. NumPy hands metadata on through arithmetic, so `x / t` claims x's unit."""
    meaning = meaning_of(leaf)
    return with_meaning(leaf, meaning) if meaning.pop(UNIT, None) else leaf


def has_meaning(dtype: Dtype) -> bool:
    """Whether any leaf in it has one."""
    return bool(meaning_of(dtype)) or any(has_meaning(held[1]) for held in members(dtype))
