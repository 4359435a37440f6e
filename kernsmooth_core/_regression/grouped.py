"""The regressions of groups."""

import copy
from typing import Any

import numpy as np

from .._data.arrays import Floats, Rows
from .._data.axis import read_queries
from .._data.coordinates import Coordinates
from .._engine.fit import Request
from .._engine.grouped import Grouped
from .._noise.variance import NoResidualsError
from .._spec.band import Band
from .._spec.outputs import as_positions, for_user
from .._spec.results import Answer
from .._spec.undefined import Tally, combined
from .difference import Apart, Arm, Difference, compare, shared_range
from .interval import Wanted

FEWEST_COMPARED = 5  # rows of a group


class GroupedModel(Grouped):
    """It answers as a `Model` does."""

    scalar_estimate = None

    def asked(self, request: Request) -> Answer:
        def answer(at: Coordinates | None, out: Floats, _: bool) -> Any:
            if self.fit:
                return self.fit.answer(at, request, out)
            return self.members.gather(
                lambda member, part: member._model.asked(request)(at, part, False), at is None, out
            )

        return answer

    def band(
        self, at: Coordinates | None, wanted: Wanted, noise: str, subjects: Rows | None
    ) -> tuple[Band, Tally]:
        """A group with too few rows for a band has its estimates alone."""
        groups, y = self.members.groups, self.samples.y
        slopes = (self.unit.axes,) if wanted.derivative and self.unit.axes > 1 else ()
        shape = (len(y),) if at is None else (len(at.hi), groups.size)
        parts, tallies = np.full((5, *shape, *slopes, *y.shape[1:]), np.nan), [Tally()]
        for number, member in enumerate(self.members.all()):
            rows = groups.rows(number)
            place: Any = np.s_[:, rows] if at is None else np.s_[:, :, number]
            own = np.full(parts[place].shape, np.nan)
            tally = Tally(empty=own.shape[1] * y[0].size)
            try:
                if member:
                    some = None if subjects is None else subjects[rows]
                    again = wanted._replace(rng=copy.deepcopy(wanted.rng))  # as if it were alone
                    own[...], tally = member._band(at, again, noise, some)
            except NoResidualsError:
                assert member
                member._model.estimate(at, wanted.derivative, own[0])
                tally = Tally(singular=tally.empty)
            parts[place] = own
            tallies.append(tally)
        return Band(*parts), combined(tallies)

    def difference(
        self,
        a: object,
        b: object,
        at: Any,
        level: float,
        subjects: Rows | None,
        rng: np.random.Generator,
    ) -> tuple[Difference, Tally]:
        if self.unit.axes > 1 or self.samples.y[0].size > 1:
            raise ValueError("difference is for one column of x and one of y.")
        if self.options.monotone or self.options.past:
            raise ValueError('difference is for free curves. Leave out monotone and side="past".')
        numbers = [self.members.number_of(label) for label in (a, b)]
        if numbers[0] == numbers[1]:
            raise ValueError(f"a and b are both the group {a!r}.")
        if numbers[0] > numbers[1]:  # so that both orders draw the same noise
            back, tally = self.difference(b, a, at, level, subjects, rng)
            return back._replace(
                estimate=-back.estimate, lower=-back.upper, upper=-back.lower
            ), tally
        fits = [self.members.labelled(label) for label in (a, b)]
        each = [
            None if subjects is None else subjects[self.members.groups.rows(k)] for k in numbers
        ]
        arms = [Arm(fit._model, fit._sizes, own) for fit, own in zip(fits, each, strict=True)]
        for label, arm in zip((a, b), arms, strict=True):
            if len(arm.samples.y) < FEWEST_COMPARED:
                raise ValueError(
                    f"The group {label!r} has under {FEWEST_COMPARED} rows, too few to compare."
                )
        tallies = []

        def apart(queries: Coordinates, derivative: int) -> Apart:
            wanted = Wanted(level, derivative, True, False, rng)
            (one, first), (other, second) = (
                fit._band(queries, wanted, "auto", own) for fit, own in zip(fits, each, strict=True)
            )
            tallies.append(combined([first, second]))
            half = np.hypot(one.upper / 2 - one.lower / 2, other.upper / 2 - other.lower / 2)
            return Apart(queries, (one.estimate - other.estimate).ravel(), half.ravel())

        asked = whole = apart(queries := shared_range(*arms), 0)
        if at is None:
            at, shape = for_user(as_positions(queries, self.unit), self.unit), queries.hi.shape
        else:
            queries, shape = read_queries(at, self.unit)
        if queries is not whole.at or self.options.derivative:
            asked = apart(queries, self.options.derivative)
        if arms[0].chooses_anew:
            one, other = (arm.refitted(arm.samples.y[:, None], queries)[:, 0] for arm in arms)
            asked = asked._replace(estimate=np.where(np.isnan(asked.estimate), np.nan, one - other))
        half, pvalue = compare(arms[0], arms[1], asked, whole, level, rng)
        most, estimate = 1 if self.options.family == "binomial" else np.inf, asked.estimate
        middle, lower, upper = (
            (estimate + side * half if side else estimate).clip(-most, most).reshape(shape)[()]
            for side in (0, -1, 1)
        )
        lost = int(np.isnan(estimate[np.isfinite(queries.hi)]).sum())
        empty = min(tallies[-1].empty, lost)
        return Difference(at, middle, lower, upper, pvalue), Tally(empty, 0, lost - empty)
