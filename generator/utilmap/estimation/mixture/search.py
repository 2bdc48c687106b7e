"""The search for a mixture's best regular maximum: which starts are made, and when to stop. It takes no seed."""

from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from itertools import chain, count, islice

import numpy as np

from utilmap.estimation.mixture.likelihood import Family, Mixture
from utilmap.estimation.mixture.race import Race
from utilmap.estimation.mixture.starts import (
    Additions,
    Splits,
    level_jumps,
    loosened,
    reshaped,
    widened,
    with_component_moved,
)

_CONFIRMATIONS = 3
_FEW_TERMS = 15
_AMPLE_ROWS = 1500
_ROUND, _MOST_ROUNDS = 8, 12  # Scattered starts at a time, and how many times.
_THINNED_ROWS = 2000
# Steps x rows x (parameters + 100)^2, after which no new start is made; four times that with no maximum yet.
# It is counted, not timed, so that a result does not depend on the machine.
_MOST_WORK = 1.8e11
_USUAL_STEPS = 20
_LITTLE_WORK = 1e10  # Until this much is done, a fit in doubt goes on though nothing gains.


class Search(Race):
    def __init__(self, family: Family, mixture: Mixture, tolerant: bool = False, work: float = _MOST_WORK) -> None:
        super().__init__(family, mixture, tolerant)
        self.scouted = ""
        self._work = work
        self._starts: int | None = None

    @property
    def summary(self) -> str:
        own = f"{self.tried} tried, {self.agreeing} agreeing, {self.discarded.total()} discarded"
        return f"{own}; before them, on a part of the rows, {self.scouted}" if self.scouted else own

    def run(self, rare_levels: Sequence[np.ndarray], starts: int | None, seed: int) -> None:
        """A given number of `starts` are those of the usual search, never cut short, and then others from `seed`."""
        if self.mixture.components == 1:
            self.climb([self._splits.split("outcome")])
            return
        self._starts, enough = starts, max(_THINNED_ROWS, 25 * self.mixture.size)
        if starts or len(self.mixture.rows.weights) < 1.5 * enough or not self._scout(enough):
            self._explore(scatter=bool(rare_levels))
        self._sweep(rare_levels)
        random = np.random.default_rng(seed)
        while starts and self.tried < starts:
            scattered = (self._splits.at_random(random) for _ in range(_ROUND))
            if self._try(scattered, islice(self._moves(random), _ROUND)):
                self._reshape()

    @property
    def _rugged(self) -> bool:
        """Whether even two components are apt to have several maxima."""
        return self.mixture.terms > _FEW_TERMS or not self.mixture.at_ceiling.any()

    @cached_property
    def _splits(self) -> Splits:
        return Splits(self.rough)

    @cached_property
    def _fewer(self) -> "Search":
        return Search(self.family, self.family(self.mixture.rows, self.mixture.components - 1), True, self._work / 2)

    @cached_property
    def _smaller(self) -> list[np.ndarray]:
        """The best maxima of a few climbs with one component fewer."""
        fewer = self._fewer
        if fewer.mixture.components > 1:
            fewer.exact = False
            easy = fewer.mixture.components == 2 and fewer.mixture.terms <= _FEW_TERMS
            fewer._try(islice(fewer._first_starts(), 1 if easy else 7), patient=fewer.mixture.components == 2)
        return [it.parameters for it in fewer.maxima()[:3]] or [fewer._splits.split("outcome")]

    @cached_property
    def _additions(self) -> list[Additions]:
        return [Additions(self._splits, self._fewer.rough, parameters) for parameters in self._smaller]

    def _first_starts(self) -> Iterator[np.ndarray]:
        """The most fruitful first, here and below."""
        splits, additions = self._splits, self._additions[0]
        if self.mixture.components == 2:
            yield additions.divided(0, "outcome", 0.4)
            yield additions.for_misfits(0.05)
            yield additions.divided(0, "outcome", 0.7)
            return
        # Dividing the widest component is the least apt to end in a spike.
        widest, *others = additions.widest_first
        yield from additions.through_ceiling(2.5, 0.6)
        yield from (each.divided(each.widest_first[0], "outcome", 0.25) for each in self._additions)
        yield splits.split("residual")
        yield from (additions.divided(it, "outcome", 0.5) for it in others)
        yield from additions.through_ceiling(0.5, 0.3, sharpness=3)
        yield from (each.divided(each.widest_first[0], "size", 0.5) for each in self._additions)
        yield splits.split("outcome", 1.6)
        yield from additions.through_ceiling(0.2, 0.15)
        yield additions.divided(widest, "residual", 0.3)
        yield splits.split("size", 1.6)
        yield additions.for_misfits(0.05)

    def _second_starts(self) -> Iterator[np.ndarray]:
        splits, additions = self._splits, self._additions[0]
        yield splits.split("fitted", 1.6)
        if self.mixture.components == 2:
            yield from map(splits.split, ("residual", "size"))
            yield additions.divided(0, "residual", 0.3)
        else:
            yield splits.split("outcome")
            yield from additions.through_ceiling(1.2, 0.15)
            yield from additions.through_ceiling(1.2, 1, sharpness=3)
            yield from additions.through_ceiling(0.5, 0.06, sharpness=3)
        yield from (additions.for_healthiest(share) for share in (0.1, 0.25, 0.45))
        for by, share in [("outcome", 0.85), ("size", 0.8), ("fitted", 0.3), ("outcome", 0.15), ("fitted", 0.8)]:
            yield from (additions.divided(it, by, share) for it in additions.widest_first)

    def _moves(self, random: np.random.Generator) -> Iterator[np.ndarray]:
        """Changes to the best maximum, or else to the narrowest component of a discarded one."""
        mixture = self.mixture
        for turn in count():
            if self.best:
                parameters, gone = self.best.parameters, turn % mixture.components
            elif self.failed:
                parameters = self.failed[random.integers(len(self.failed))].parameters
                gone = int(mixture.unit(mixture.split(parameters)[1]).argmin())
            else:
                return
            yield with_component_moved(self._splits, self._fewer.rough, parameters, gone, random)

    @property
    def _step_work(self) -> float:
        return len(self.mixture.rows.weights) * (self.mixture.size + 100) ** 2

    @property
    def _affordable(self) -> int:
        """How many more starts to make at once: the rest of those asked for, or half of what the work limit allows.

        When several were asked for and all were discarded, the search goes on to that limit rather than fail.
        """
        if self._starts and (self.tried < self._starts or self.best or self._starts == 1):
            return max(self._starts - self.tried, 0)
        steps = self._work * (1 if self.best else 4) / self._step_work - self.steps
        return max(int(np.ceil(steps / _USUAL_STEPS / 2)), 0)

    def _try(
        self, starts: Iterable[np.ndarray] = (), changes: Iterable[np.ndarray] = (), patient: bool = False
    ) -> bool:
        """As many of these as are affordable. True if the best improved."""
        before, starts, changes = self.height, iter(starts), iter(changes)
        while room := self._affordable:
            some = list(islice(starts, room))
            changed = list(islice(changes, room - len(some)))
            if not some and not changed:
                break
            self.climb(some, changed, patient)
        return self.height > before

    def _explore(self, scatter: bool) -> None:
        """Planned starts until several agree, and changes to the best until none is better."""
        components = self.mixture.components
        self._try(self._first_starts(), patient=components == 2 and self._rugged and not self._starts)
        sure = self._is_sure and not self._starts
        if (sure and components == 2) or not self._affordable:
            return
        if self._try(() if sure else self._second_starts(), self._reshaped()):
            self._reshape()
        # The same scattered starts serve every fit, so that the result depends on the data alone.
        random = np.random.default_rng(0)
        for _ in range(_MOST_ROUNDS):
            alone = self.agreeing < 2 and (scatter or components > 3)
            if not (self._affordable and (alone or self._is_in_doubt)):
                return
            if self._try(changes=chain([self._splits.at_random(random)], islice(self._moves(random), _ROUND))):
                self._reshape()
            elif not self._is_in_doubt:
                return

    @property
    def _is_sure(self) -> bool:
        """Whether the first starts are enough. On a small sample, several agree as readily on a lower maximum."""
        if self.mixture.components > 2:
            ample = self.mixture.rows.weights.sum() >= _AMPLE_ROWS
            return ample and not self._rugged and self.agreeing >= _CONFIRMATIONS
        return self.unanimous and self.mixture.terms > _FEW_TERMS if self._rugged else self.agreeing > 1

    @property
    def _is_in_doubt(self) -> bool:
        """Whether there is no maximum yet, or a rugged likelihood has had little search and few starts agree."""
        cheap = self.steps * self._step_work < _LITTLE_WORK
        return not self.best or (cheap and self._rugged and _CONFIRMATIONS * self.agreeing < self.tried)

    def _reshaped(self) -> list[np.ndarray]:
        return [*(reshaped(self.rough, self.best.parameters) if self.best else []), *self._widened()]

    def _widened(self) -> list[np.ndarray]:
        """Starts beside the highest discarded climb, if it beat the best."""
        highest = max(self.failed, key=lambda ascent: ascent.value, default=None)
        return widened(self._splits, highest.parameters) if highest and highest.value > self.height else []

    def _reshape(self) -> None:
        while self._try(changes=self._reshaped()):
            pass

    def _scout(self, rows: int) -> bool:
        """Explore a part of a large sample, and climb on the whole from its best. True if that settles it."""
        part = self.family(self.mixture.rows.thinned(rows), self.mixture.components)
        scout = Search(self.family, part, self.tolerant, self._work)
        scout.exact = False
        scout._explore(scatter=False)
        self.scouted, self._smaller = scout.summary, scout._smaller
        with np.errstate(all="ignore"):
            found = sorted((it.parameters for it in scout.maxima()[:8]), key=lambda start: -self.rough(start)[0])
        # So many coefficients fit the part by chance. Who belongs where carries over better than they do.
        by_chance = self.mixture.terms > _FEW_TERMS and not self.mixture.at_ceiling.any()
        self._try(loosened(self.rough, start, 0.02) if by_chance else start for start in found[:3])
        self._try(changes=self._widened())
        while by_chance and self.best and self._try(changes=[loosened(self.rough, self.best.parameters, 0.1)]):
            pass
        return self.best is not None and (scout.agreeing > 1 or self._affordable < _ROUND / 2)

    def _sweep(self, rare_levels: Sequence[np.ndarray]) -> None:
        while self.best and rare_levels and self._affordable:
            jumps = level_jumps(self.family, self.mixture, self.best.parameters, rare_levels)
            if not any(self._try(changes=[start]) for start in jumps[:6]):
                return
