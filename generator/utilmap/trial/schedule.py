"""The visits that were planned, found from those that took place, and which row is which visit."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from utilmap.errors import DataError
from utilmap.messages import Setting
from utilmap.rows.labels import BLANK_LABEL, Groups
from utilmap.rows.visit_names import YEARS_IN

DAY = YEARS_IN["days"]
# With room for rounding.
DAY_1 = 1.001 * DAY
MONTH = 31 * DAY
NO_VISIT = -1
FEWEST_CYCLES = 8


@dataclass(frozen=True)
class Schedule:
    years: np.ndarray
    labels: list[str]
    horizon: float

    def leeway(self, visit: int) -> float:
        """How far from its time a row can be and still stand for the baseline, or for a visit at the horizon."""
        gap = np.diff(self.years)[max(visit - 1, 0)]
        return min(max(gap / 4, MONTH), gap / 2)

    def nearest(self, years: np.ndarray) -> np.ndarray:
        return _nearest(self.years, years)

    @property
    def last_needed(self) -> int:
        """The first visit that is at the horizon, give or take its leeway, or beyond it."""
        reach = self.years + [self.leeway(visit) for visit in range(len(self.years))]
        return int(np.searchsorted(reach[1:], self.horizon)) + 1


def find_schedule(
    person: np.ndarray, years: np.ndarray, named: Groups | None, death: np.ndarray, unit: float, horizon: float | None
) -> Schedule:
    """From the rows that have a utility. `death` is by person, and `horizon` in units of `unit` years."""
    candidates = _named_visits(years, named) if named else _clusters(person, years)
    found: dict[float, str] = {}
    screening = False
    for label, rows in candidates:
        middle = float(np.quantile(years[rows], 0.5, method="lower"))
        time = max(middle, 0.0)
        if _is_planned(len(np.unique(person[rows])), int(np.count_nonzero(death >= time))):
            found[time] = label or f"{time / unit:.4g}"
            screening = middle < 0 if time == 0 else screening
    # Where some lack a baseline on day 1, their screening stands for it, and is no visit of its own.
    if screening and any(0 < time <= DAY_1 for time in found):
        del found[0]
    if len(found) < 2:
        raise DataError("No QALYs could be had: they need two or more visits that people share, each with a utility.")
    times = sorted(found)
    schedule = Schedule(np.array(times), [found[it] for it in times], times[-1] if horizon is None else horizon * unit)
    if schedule.horizon <= times[0] or schedule.last_needed >= len(times):
        span = f"after the first visit, {times[0] / unit:.4g}, and not beyond the last, {times[-1] / unit:.4g}"
        raise DataError(Setting("horizon"), f" is {horizon:g}; it must be {span}. Utilities are not extrapolated.")
    return schedule


def _is_planned(attended: int, alive: int) -> bool:
    """One person's extra visit must not set the horizon, but a late visit that few reach is still a visit."""
    return attended > 0.1 * alive or (attended >= 5 and attended > 0.03 * alive)


def _named_visits(years: np.ndarray, named: Groups) -> list[tuple[str, np.ndarray]]:
    """Without those, such as "Unscheduled" and "End of treatment", that have no time of their own."""
    visits = []
    for code, rows in pd.Series(years).groupby(named.codes).indices.items():
        early, middle, late = np.quantile(years[rows], [0.25, 0.5, 0.75])
        if named.labels[code] != BLANK_LABEL and late - early <= max(MONTH, middle / 4):
            visits.append((named.labels[code], rows))
    # Of screening and baseline, which both count as time 0, the later gives the name.
    return sorted(visits, key=lambda visit: (np.median(years[visit[1]]), len(visit[1])))


def counted_cycles(person: np.ndarray, years: np.ndarray, unit: float) -> Groups | None:
    """Labels for cycles of one length, where each delay puts off all later visits, so that they form no clusters."""
    rows = pd.DataFrame({"person": person, "years": np.maximum(years, 0)}).dropna().sort_values("years")
    gaps = rows.groupby("person")["years"].diff().fillna(rows["years"])
    length = gaps[gaps > DAY_1].median()
    if not (gaps[gaps > DAY_1] > 0.7 * length).mean() > 0.85:
        return None
    # A gap of a cycle and a half is a delay more often than a missed visit.
    cycles = (gaps / length - 0.15 * (gaps > length)).round().groupby(rows["person"]).cumsum()
    usual = rows["years"].groupby(cycles).median()
    late = rows["years"] > rows["years"].median()
    drifted = abs(rows["years"] - cycles.map(usual))[late] > length / 2
    scattered = off_schedule(np.sort(usual), rows["years"][late].to_numpy()) > length / 4
    if len(usual) < FEWEST_CYCLES or not (drifted.mean() > 0.02 and scattered.mean() > 0.2):
        return None
    codes = np.full(len(years), len(usual))
    codes[rows.index] = usual.index.get_indexer(cycles)
    return Groups(codes, [*(f"{time / unit:.4g}" for time in usual), BLANK_LABEL])


def off_schedule(visits: np.ndarray, years: np.ndarray) -> np.ndarray:
    """How far each time is from the nearest visit."""
    return abs(years - visits[_nearest(visits, years)])


def _nearest(visits: np.ndarray, years: np.ndarray) -> np.ndarray:
    return np.searchsorted((visits[1:] + visits[:-1]) / 2, years)


def _clusters(person: np.ndarray, years: np.ndarray) -> list[tuple[str, np.ndarray]]:
    """From the earliest row on: the rows around a middle time, as far as half-way to their people's other visits."""
    order = np.argsort(years, kind="stable")
    times = np.maximum(years[order], 0)
    by_person = pd.Series(times).groupby(person[order])
    since, until = by_person.diff(), -by_person.diff(-1)
    before, after = since.fillna(until).to_numpy(), until.fillna(since).to_numpy()
    clusters, done = [], 0
    while done < len(times):
        rows = slice(done, np.searchsorted(times, times[done], "right"))
        for _ in range(4):
            middle = times[(rows.start + rows.stop - 1) // 2]
            first = np.searchsorted(times, middle - _reach(before[rows]))
            rows = slice(max(done, first), np.searchsorted(times, middle + _reach(after[rows]), "right"))
        clusters.append(order[rows])
        done = rows.stop
    return [("", rows) for rows in _without_scatter(clusters, years)]


def _without_scatter(clusters: list[np.ndarray], years: np.ndarray) -> list[np.ndarray]:
    """Unscheduled visits form clusters too: thin ones between the planned visits, and close behind the last."""
    sizes = np.array([len(rows) for rows in clusters])
    largest_later = np.maximum.accumulate(sizes[::-1])[::-1]
    kept: list[np.ndarray] = []
    for rows, later in zip(clusters, largest_later, strict=True):
        if len(kept) and np.ptp(years[rows]) > 0:
            gaps = np.diff([np.median(years[it]) for it in [*kept[-2:], rows]])
            trailing = len(rows) < len(kept[-1]) / 2 and gaps[-1] < 0.75 * gaps[0]
            if trailing or len(rows) < later / 2:
                continue
        kept.append(rows)
    return kept


def _reach(gaps: np.ndarray) -> float:
    # The lower quartile, since a missed visit lengthens a gap.
    known = np.sort(gaps[gaps > 0])
    return 0.499 * known[(len(known) - 1) // 4] if len(known) else 0.0


def visits_of(schedule: Schedule, person: np.ndarray, years: np.ndarray, named: Groups | None) -> np.ndarray:
    """Each row's place in the schedule. Of a person's rows for one visit, the nearest in time stands for it."""
    places = {label: place for place, label in enumerate(schedule.labels)}
    by_name = np.full(len(years), NO_VISIT)
    if named:
        by_name = np.array([places.get(label, NO_VISIT) for label in named.labels])[named.codes]
    unnamed = by_name == NO_VISIT
    visit = np.where(unnamed, schedule.nearest(years), by_name)
    lateness, last = years - schedule.years[visit], len(schedule.years) - 1
    # A row from long before the end says nothing of who was alive at the end, and a late one is no baseline.
    too_far = ((visit == 0) & (lateness > schedule.leeway(0))) | ((visit == last) & (-lateness > schedule.leeway(last)))
    visit[unnamed & too_far] = NO_VISIT
    order = np.lexsort((abs(lateness), unnamed))
    visit[order[pd.Index((person * (last + 2) + visit)[order]).duplicated()]] = NO_VISIT
    return visit
