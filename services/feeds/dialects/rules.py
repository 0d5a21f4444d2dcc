"""A dialect's rules, applied in order to one row's fields."""

import re
from collections.abc import Collection, Sequence
from typing import Any

from offermatch.services.feeds.dialects.definition import PLACEHOLDER, Conditions, Rule, listed
from offermatch.services.feeds.tidying import as_typed

Fields = dict[str, Any]
_LONGEST_TESTED = 5_000  # characters


class Test:
    def __init__(self, conditions: Conditions) -> None:
        self._patterns = [(name, re.compile(text, re.I | re.S)) for name, text in conditions.items()]
        self.needed = frozenset(name for name, pattern in self._patterns if not pattern.fullmatch(""))

    def passed(self, fields: Fields) -> Fields | None:
        """What the patterns' named groups caught, or None if a field does not fit. A missing field is empty text."""
        caught: Fields = {}
        for name, pattern in self._patterns:
            if not (found := pattern.fullmatch(as_typed(str(fields.get(name, ""))[:_LONGEST_TESTED]))):
                return None
            caught |= {group: text for group, text in found.groupdict().items() if text}
        return caught


class Rules:
    """They leave alone a field that the user has mapped, unless it is empty."""

    def __init__(self, rules: Sequence[Rule], mapped: Collection[str]) -> None:
        self._rules = [(rule, Test(rule.when), re.compile(rule.replace, re.S), listed(rule.edited)) for rule in rules]
        self._mapped = mapped

    def apply(self, fields: Fields, notes: list[str]) -> Rule | None:
        """In place. Returns the rule that skips or refuses the row, if one does."""
        for rule, test, replaced, edited in self._rules:
            if rule.when:
                if not test.needed <= fields.keys() or (caught := test.passed(fields)) is None:
                    continue
                fields |= caught
            if rule.skip or rule.refuse:
                return rule
            for name in edited:
                if isinstance(text := fields.get(name), str) and replaced.search(text):
                    fields[name] = replaced.sub(rule.replacement, text)
            for name, template in rule.set.items():
                if name not in self._mapped or name not in fields or not template:
                    fields[name] = filled(template, fields)
                    if not fields[name]:
                        del fields[name]
            if rule.note:
                notes.append(rule.note)
        return None


def filled(template: str, fields: Fields) -> Any:
    """A template that is one field alone keeps that field's type, so that a number stays one."""
    if alone := PLACEHOLDER.fullmatch(template):
        return fields.get(alone[1], "")
    return PLACEHOLDER.sub(lambda found: str(fields.get(found[1], "")), template).strip()
