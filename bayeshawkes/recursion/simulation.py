"""Exact simulation, from the number of children that each term has yet to bear.

An event gives term `k` a Poisson number of children, of mean `branching[k]`, and each is born at the rate `1 / tau[k]`.
So the total rate is constant between births, and a plain kernel needs no decays. Births are thinned where the baseline
slopes. For a negative term, labels or the intensity, the excitation is tracked too. Given only the births so far, a
term's unborn children are Poisson with mean `excitation * tau`, so the births can be thinned as in Ogata's method.
"""

from typing import Any, NamedTuple

import numpy as np

from ..arrays import Floats, Ints
from ..backend.jit import jit
from .blocks import advance, block_size, count_until, fill_gaps, keep
from .dead_paths import Merger, dead_share, tick_end
from .forward import drift, remembered
from .intervals import END, OPENS, START
from .marking import JUMP, SOURCE, Marking, fill_jumps, given
from .powers import LOG2_E, exp2

BATCH = 100_000
# Up to the first mean, children are counted one by one. Above the second, a float cannot tell one more.
FEW_CHILDREN, MANY_CHILDREN = 16.0, 2.0**53


class Labelling(NamedTuple):
    """What decides a new event's type and size, and its jumps."""

    edges: Floats
    """Each type's baseline at both ends of each row."""
    shares: Floats
    """Each type's share of each term's excitation."""
    rows: Floats
    """As in a `Marking`, where the rows of jumps are those of `seasons`."""
    seasons: Floats
    """Factors on the jumps, at both ends of each row."""
    pool: Floats
    """The jumps of the sizes to draw from; type `d` has those from `firsts[d]` up to `firsts[d + 1]`."""
    firsts: Floats


@jit(lean=True)
def _label(
    rng: np.random.Generator,
    labelling: Labelling,
    row: int,
    place: float,
    level: float,
    excitation: Floats,
    jumps: Floats,
) -> tuple[int, int]:
    """The type under which `level` falls, and a place in the pool. Fills in the new event's `jumps`."""
    edges, shares, rows, seasons, pool, firsts = labelling
    kind = 0
    while kind < len(edges) - 1:
        level -= edges[kind, row, 0] + place * (edges[kind, row, 1] - edges[kind, row, 0])
        for k in range(len(excitation)):
            level -= shares[kind, k] * excitation[k]
        if level < 0:
            break
        kind += 1
    pick = int(firsts[kind] + rng.random() * (firsts[kind + 1] - firsts[kind]))
    for k in range(len(excitation)):
        season = seasons[int(rows[k, JUMP]), row]
        jumps[k] = pool[pick] * (season[0] + place * (season[1] - season[0])) if rows[k, SOURCE] == kind else 0.0
    return kind, pick


@jit
def longer(array: Floats) -> Floats:
    longer = np.empty(2 * len(array))
    keep(array, len(array), longer)
    return longer


@jit
def _many(rng: np.random.Generator, mean: float) -> float:
    # numba's Poisson makes a list, which a lean caller may not do itself.
    return float(rng.poisson(mean)) if mean < MANY_CHILDREN else mean


@jit(lean=True, inline=True)
def _conceive(rng: np.random.Generator, mean: float, due: float) -> tuple[float, float]:
    """A Poisson number, as the points within `mean` of a unit-rate process whose next is `due` away; the new `due`."""
    if mean > FEW_CHILDREN:
        return _many(rng, mean), due
    children, due = 0.0, due - max(mean, 0.0)
    while due < 0:
        children, due = children + 1, due + rng.standard_exponential()
    return children, due


@jit(lean=True)
def _run(
    rng: np.random.Generator,
    row: int,
    baseline: tuple[float, float, float, float],
    terms: Floats,
    labelling: Any,
    tracked: bool,
    found: tuple[Floats, Floats, Floats],
    reached: tuple[float, int, float],
    merger: Merger | None,
    ticking: Floats,
) -> tuple[tuple[float, int, float], float]:
    """Go on from (time, count, due) until the row ends or `found` is full. Returns those, and the intensity.

    With a `merger`, `ticking` holds the end of the last event's tick, and each type's events in it. With types it has
    over two entries, and what those events excite stays `unseen` until then.
    """
    (start, end, last, slope), (times, kinds, picks), (now, count, due) = baseline, found, reached
    branching, speeds, unborn, excitation, jumps = terms[0], terms[1], terms[2], terms[3], terms[4]
    intensity, births, unseen, seen, kind = 0.0, 0.0, terms[5], terms[6], 0
    for k in range(len(speeds)):
        births += unborn[k] * speeds[k]
    while now < end and count < len(times):
        bound = max(last - slope * (end - now), last)
        gap = min(rng.standard_exponential() / (bound + births), end - now)
        now = end if gap == end - now else now + gap
        # The candidate is a child of the term under which `source` falls, or else the baseline's.
        source = rng.random() * (bound + births) if now < end else np.inf
        level, intensity = source - births, last - slope * (end - now)
        if merger is not None and now >= ticking[0]:
            for slot in range(1, len(ticking)):
                ticking[slot] = 0.0
            for k in range(len(speeds)):
                unseen[k] = 0.0
        if tracked:
            for k in range(len(speeds)):
                decay = exp2(-LOG2_E * gap * speeds[k])
                excitation[k] *= decay
                if merger is not None:
                    unseen[k] *= decay
                    seen[k], intensity = excitation[k] - unseen[k], intensity - unseen[k]
            for k in range(len(speeds)):
                intensity, bound = intensity + excitation[k], bound + max(excitation[k], 0.0)
            level = rng.random() * bound if now < end else np.inf
        born, births = level < intensity, 0.0
        if born:
            if count and now <= times[count - 1]:  # A gap too small for a float at this time.
                now = np.nextafter(times[count - 1], np.inf)
            times[count] = now
            if labelling is not None:
                place = (now - start) / (end - start)
                kind, picks[count] = _label(
                    rng, labelling, row, place, level, excitation if merger is None else seen, jumps
                )
                kinds[count] = kind
            if merger is not None:
                born = ticking[1 + kind] == 0 or rng.random() >= dead_share(merger[1], ticking[1 + kind])
                ticking[0], ticking[1 + kind] = tick_end(now, merger[0]), ticking[1 + kind] + born
            count += born
        for k in range(len(speeds)):
            share = unborn[k] * speeds[k]
            left, source = unborn[k] - ((source >= 0) & (source < share)), source - share
            if born:
                mean = branching[k] if labelling is None else branching[k] * jumps[k]
                children, due = _conceive(rng, mean, due)
                left, excitation[k] = left + children, excitation[k] + mean * speeds[k]
                if merger is not None and len(ticking) > 2:
                    unseen[k] += mean * speeds[k]
            unborn[k], births = left, births + left * speeds[k]
    return (now, count, due), intensity


@jit
def draw_paths(
    rng: np.random.Generator,
    intervals: Floats,
    edges: Floats,
    branching: Floats,
    tau: Floats,
    excitation: Floats,
    labelling: Any,
    tracked: bool,
    most: int,
    paths: int,
    merger: Merger | None = None,
    types: int = 0,
) -> tuple[Floats, Floats, Floats, Floats, Ints]:
    """Up to `paths` paths on `intervals`, whose baseline runs between `edges`, each of at most `most` + 1 events.

    The terms start from `excitation`, which is followed only if `tracked`; a `labelling` and negative terms turn that
    on. Returns the times, path after path; with a `labelling`, their types and places in its pool; if `tracked`, each
    path's intensity at each row's end; and where each path begins and the last ends. It stops after the path that
    passes `BATCH` events. With a `merger`, nothing is born in dead time; `types` counts a multivariate model's.
    """
    times, kinds, picks, firsts = np.empty(256), np.empty(256), np.empty(256), np.zeros(paths + 1, np.int64)
    terms, closing, path, due = (
        np.zeros((7, len(tau))),
        np.empty((paths, len(intervals))),
        0,
        rng.standard_exponential(),
    )
    ticking = np.zeros(2 + types)
    for k in range(len(tau)):
        terms[0, k], terms[1, k] = branching[k], 1 / tau[k]
        tracked |= labelling is not None or branching[k] < 0
    while path < paths and firsts[path] <= BATCH:
        first, count, ticking[0] = firsts[path], 0, -np.inf
        for row in range(len(intervals)):
            now, end, closing[path, row] = intervals[row, START], intervals[row, END], np.inf
            baseline = now, end, edges[row, 1], (edges[row, 1] - edges[row, 0]) / (end - now)
            for k in range(len(tau) if row == 0 or intervals[row, OPENS] else 0):
                terms[3, k] = 0.0 if row else excitation[k]
                terms[2, k], due = _conceive(rng, terms[3, k] * tau[k], due)
            while now < end and count <= most:
                if first + count == len(times):
                    times = longer(times)
                    if labelling is not None:
                        kinds, picks = longer(kinds), longer(picks)
                found = times[first : first + most + 1], kinds[first:], picks[first:]
                reached = _run(rng, row, baseline, terms, labelling, tracked, found, (now, count, due), merger, ticking)
                (now, count, due), closing[path, row] = reached
        path += 1
        firsts[path] = first + count
    return times[: firsts[path]], kinds[: firsts[path]], picks[: firsts[path]], closing[:path], firsts[: path + 1]


@jit
def sums_at(times: Floats, marking: Marking | None, tau: Floats, firsts: Floats, origins: Floats) -> Floats:
    """Each term's sum of decayed jumps at increasing `origins`, over the events from `firsts` up to each."""
    terms, block = len(tau), block_size(len(tau))
    work, state, found = np.empty((3 * terms + 1, block + 8)), np.zeros((3, terms)), np.empty((len(origins), terms))
    gaps, sums, lagged = work[-1], work[:terms], work[terms : 2 * terms]
    jumps = given(marking, work[2 * terms : 3 * terms])
    first, now = -1, 0.0
    for j in range(len(origins)):
        last = count_until(times, origins[j], True)
        needed = max(int(firsts[j]), remembered(times, origins[j], tau))
        if needed >= first:
            first, now = needed, times[needed] if needed < last else origins[j]
            for k in range(terms):
                state[0, k] = state[1, k] = 0.0
        while first < last:
            count = min(block, last - first)
            fill_gaps(times, first, count, now, gaps)
            if marking is not None:
                fill_jumps(marking, first, count, jumps, state[2])
            advance(gaps, count, tau, jumps, state, sums, lagged)
            first, now = first + count, times[first + count - 1]
        drift(state, tau, state[2], origins[j] - now)
        now = origins[j]
        for k in range(terms):
            found[j, k] = state[0, k]
    return found
