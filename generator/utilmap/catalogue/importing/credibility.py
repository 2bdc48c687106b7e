"""Without a result from its source, a table's lost scaling shows only in utilities that make no sense."""

from utilmap.mapping.examples import example_person, predict_people
from utilmap.mapping.mapping import Mapping

# In the catalogue, the best answers give at least 0.75, and forty years of age change a utility by at most 0.17.
_LEAST_FOR_BEST_ANSWERS = 0.6
_MOST_FOR_FORTY_YEARS = 0.3
_AGES = (40.0, 80.0)


def incredible_result(mapping: Mapping) -> str | None:
    uncapped = mapping.replace(cap=False)
    return _incredible_ageing(uncapped) or _incredible_range(uncapped)


def _incredible_ageing(mapping: Mapping) -> str | None:
    person = example_person(mapping, mapping.form(), 0.6)
    if "age" not in person:
        return None
    younger, older = predict_people(mapping, [{**person, "age": age} for age in _AGES]).utility
    if abs(older - younger) > _MOST_FOR_FORTY_YEARS:
        return (
            f"For the same answers, the table gives {younger:.3f} at age {_AGES[0]:g} and {older:.3f} at {_AGES[1]:g}"
        )
    return None


def _incredible_range(mapping: Mapping) -> str | None:
    if not any(entry.best for entry in mapping.form().inputs):
        return None
    people = [example_person(mapping, mapping.form(), health) for health in (0, 0.4, 0.6, 0.8, 1)]
    utilities = predict_people(mapping, people).utility
    _, poorer, _, better, best = utilities
    far_outside = utilities.max() > mapping.value_set.ceiling + 0.5 or utilities.min() < mapping.value_set.floor - 1
    if far_outside or best < _LEAST_FOR_BEST_ANSWERS or abs(better - poorer) < 0.02:
        return f"From the worst answers to the best, the table gives {', '.join(f'{it:.3f}' for it in utilities)}"
    return None
