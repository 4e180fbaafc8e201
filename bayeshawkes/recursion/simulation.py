"""Exact simulation by thinning, which also serves kernels with a negative term."""

from typing import Any, NamedTuple

import numpy as np

from ..arrays import Floats, Ints
from .blocks import advance, block_size, fill_gaps, keep
from .jit import jit
from .marking import JUMP, SOURCE, Marking, fill_jumps, given
from .pieces import END, OPENS, START
from .powers import LOG2_E, exp2
from .sweep import count_until, drift, remembered

BATCH = 100_000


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


@jit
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
def _longer(array: Floats) -> Floats:
    longer = np.empty(2 * len(array))
    keep(array, len(array), longer)
    return longer


@jit
def _run(
    rng: np.random.Generator,
    row: int,
    line: tuple[float, float, float, float],
    terms: tuple[Floats, Floats, Floats, Floats],
    labelling: Any,
    found: tuple[Floats, Floats, Floats],
    now: float,
    count: int,
) -> tuple[float, int, float]:
    """Go on until the row ends or `found` is full. Returns the time, the count and the intensity reached."""
    (start, end, last, slope), (heights, decay_rates, excitation, jumps), (times, kinds, picks) = line, terms, found
    intensity, positive = 0.0, 0.0
    for k in range(len(heights)):
        positive += max(excitation[k], 0.0)
    while now < end and count < len(times):
        # Until the next event the positive terms only fall, and the negative ones stay below zero.
        bound = max(last - slope * (end - now), last) + positive
        gap = min(rng.standard_exponential() / bound, end - now)
        now = end if gap == end - now else now + gap
        level = rng.random() * bound if now < end else np.inf
        intensity, positive = last - slope * (end - now), 0.0
        for k in range(len(heights)):
            excitation[k] *= exp2(gap * decay_rates[k])
            intensity += excitation[k]
        if level < intensity:
            if count and now <= times[count - 1]:  # A gap too small for a float at this time.
                now = np.nextafter(times[count - 1], np.inf)
            times[count] = now
            if labelling is not None:
                place = (now - start) / (end - start)
                kinds[count], picks[count] = _label(rng, labelling, row, place, level, excitation, jumps)
            count += 1
            for k in range(len(heights)):
                excitation[k] += heights[k] if labelling is None else heights[k] * jumps[k]
        for k in range(len(heights)):
            positive += max(excitation[k], 0.0)
    return now, count, intensity


@jit
def thin(
    rng: np.random.Generator,
    pieces: Floats,
    edges: Floats,
    heights: Floats,
    tau: Floats,
    excitation: Floats,
    labelling: Any,
    most: int,
    paths: int,
) -> tuple[Floats, Floats, Floats, Floats, Ints]:
    """Up to `paths` paths on `pieces`, whose baseline runs between `edges`, each of at most `most` + 1 events.

    An event adds `heights`, times its jumps, to the terms' excitation, which starts from `excitation`. Returns the
    times, path after path; with a `labelling`, their types and places in its pool; each path's intensity at each
    row's end; and where each path begins and the last ends. It stops after the path that passes `BATCH` events.
    """
    times, kinds, picks, firsts = np.empty(256), np.empty(256), np.empty(256), np.zeros(paths + 1, np.int64)
    terms = heights, np.empty(len(tau)), np.empty(len(tau)), np.empty(len(tau))
    closing, path = np.empty((paths, len(pieces))), 0
    for k in range(len(tau)):
        terms[1][k] = -LOG2_E / tau[k]
    while path < paths and firsts[path] <= BATCH:
        first, count = firsts[path], 0
        keep(excitation, len(tau), terms[2])
        for row in range(len(pieces)):
            now, end, closing[path, row] = pieces[row, START], pieces[row, END], np.inf
            line = now, end, edges[row, 1], (edges[row, 1] - edges[row, 0]) / (end - now)
            for k in range(len(tau) if row > 0 and pieces[row, OPENS] else 0):
                terms[2][k] = 0.0
            while now < end and count <= most:
                if first + count == len(times):
                    times = _longer(times)
                    if labelling is not None:
                        kinds, picks = _longer(kinds), _longer(picks)
                found = times[first : first + most + 1], kinds[first:], picks[first:]
                now, count, closing[path, row] = _run(rng, row, line, terms, labelling, found, now, count)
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
