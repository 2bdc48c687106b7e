"""A saved mapping holds its instrument as it then was. It is scored by that copy, but read by today's rules."""

from typing import Any

from utilmap.instruments import built_in
from utilmap.instruments.instrument import Instrument

# These only find columns, read cells or stop a table. None changes the utility of given answers.
_ITEM_RULES = ("aliases", "loose_aliases", "aliases_needing_coding")
_INSTRUMENT_RULES = (
    *("codings", "signals", "gaps", "wordings", "header_prefixes", "numbered", "most_numbered", "numberings"),
    *("version_marks", "other_versions", "unread", "doubts", "ages", "asks"),
)


def with_current_rules(saved: Instrument) -> Instrument:
    """With the header rules and evidence of the built-in instrument that has the same id and items, beside its own."""
    if saved.id not in built_in.paths("instruments"):
        return saved
    current = built_in.instrument(saved.id)
    if current is saved or _outline(current) != _outline(saved):
        return saved
    scores = {score.name: score for score in current.scores}
    items = [_updated(old, new, _ITEM_RULES) for old, new in zip(saved.items, current.items, strict=True)]
    own_scores = [_updated(old, scores.get(old.name, old), ("aliases",)) for old in saved.scores]
    return _updated(saved, current, _INSTRUMENT_RULES, items=items, scores=own_scores)


def _outline(instrument: Instrument) -> list[Any]:
    items = [(item.name, item.kind, item.low, item.high, item.best) for item in instrument.items]
    return [instrument.default_coding, *items]


def _updated(saved: Any, current: Any, rules: tuple[str, ...], **changes: Any) -> Any:
    fields = {name: getattr(saved, name) for name in type(saved).model_fields} | changes
    for name in rules:
        old, new = fields[name], getattr(current, name)
        if isinstance(old, list):
            fields[name] = [*old, *(it for it in new if it not in old)]
        elif isinstance(old, dict):
            fields[name] = old | {key: it for key, it in new.items() if key not in old}
        else:
            fields[name] = old or new
    return type(saved).model_construct(**fields)
