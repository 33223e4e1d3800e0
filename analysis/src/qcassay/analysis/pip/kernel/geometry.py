"""The kernels' two ends, for one geometry: from coordinates to guarded variables, and back to the gradient.

They follow the steps in `definition`. All per-pair numbers travel as the rows of two arrays, since every
further argument slows a call from Python. Coordinates and gradients are flat.
"""

import math

import numpy as np
from numpy import uint64

from qcassay.analysis.pip.kernel.definition import COLLISION, TETHER_ANGSTROM, Guard, Variables
from qcassay.analysis.pip.kernel.jit import inner
from qcassay.analysis.potential.distances import Floats

# The rows of the constants. From `_SIDES` on, one row for each atom marks the bridges that move it.
_RANGE, _CENTRE, _SCALE, _INNER, _OUTER, _SOFTNESS, _DEPTH, _STEEPNESS, _REST, _TETHER = range(10)
_LEVEL, _CUSHION, _LOW, _HIGH, _UNDER, _OVER, _BRIDGE, _SIDES = range(10, 18)
# The rows of the work space. `_SEEN` is the geometry that the polynomial sees.
Y, SLOPE, _R, _HELD, _HELD_SLOPE, _DY_DR, _TETHER_SLOPE, _SEEN, WORK_ROWS = range(9)

_TAYLOR = tuple(1 / math.factorial(n) for n in range(13, -1, -1))
_LN2 = math.log(2)


def constants(variables: Variables, guard: Guard, offset: float) -> Floats:
    """`offset` is the polynomial's constant, which the kernels leave out."""
    bridges = np.zeros((1 + guard.sides.shape[1], len(guard.inner)))
    bridges[0, guard.bridges] = 1
    bridges[1:, guard.bridges] = guard.sides.T
    floor = guard.floor
    rows = np.broadcast_arrays(
        *(variables.range_angstrom or 0.0, variables.centre, variables.scale),
        *(guard.inner, guard.outer, guard.softness, guard.depth, guard.steepness, guard.rest, guard.tether),
        *(floor.level - offset, floor.cushion, floor.low, floor.high, floor.under, floor.over),
    )
    return np.vstack([*rows, bridges])


@inner
def to_variables(x: Floats, table: Floats, work: Floats) -> float:
    """Fills `work[Y]`. Returns the tethers' energy, or −1 if the guard has nothing to do."""
    for k in range(len(x)):
        work[_SEEN, k] = x[k]
    tethers = -1.0
    if _measure(len(x), table, work):
        if _move_bridges(x, table, work):
            _measure(len(x), table, work)
        tethers = _hold_pairs(table, work)
    if table[_RANGE, 0]:
        rate = -1 / table[_RANGE, 0]
        for p in range(table.shape[1]):
            work[Y, p] = _exp(rate * work[_HELD, p])
        for p in range(table.shape[1]):
            work[_DY_DR, p] = rate * work[Y, p] * table[_SCALE, p]
    else:
        for p in range(table.shape[1]):
            work[Y, p] = 1 / work[_HELD, p]
            work[_DY_DR, p] = -(work[Y, p] ** 2) * table[_SCALE, p]
    for p in range(table.shape[1]):
        work[Y, p] = (work[Y, p] - table[_CENTRE, p]) * table[_SCALE, p]
    return tethers


@inner
def to_gradient(x: Floats, table: Floats, work: Floats, polynomial: float, tethers: float, gradient: Floats) -> float:
    """Turns dP/dy in `work[SLOPE]` into the gradient, unless that is empty. Returns the guarded energy."""
    energy = _above_floor(polynomial, table, work)
    if len(gradient):
        if tethers < 0:
            for p in range(table.shape[1]):
                work[SLOPE, p] *= work[_DY_DR, p] / work[_R, p]
        else:
            for p in range(table.shape[1]):
                slope = work[SLOPE, p] * work[_DY_DR, p] * work[_HELD_SLOPE, p] + work[_TETHER_SLOPE, p]
                work[SLOPE, p] = slope / work[_R, p]
        _spread_over_atoms(work, gradient)
        if tethers >= 0:
            _move_bridges_back(x, table, gradient)
    return energy if tethers < 0 else energy + tethers + _walls(x, table, gradient)


@inner
def _above_floor(polynomial: float, table: Floats, work: Floats) -> float:
    floor, cushion = 0.0, table[_CUSHION, 0]
    for p in range(table.shape[1]):
        under, over = _past_usual(table, work, p)
        floor += table[_UNDER, p] * under**2 + table[_OVER, p] * over**2
    floor += table[_LEVEL, 0]
    t = (floor + cushion - polynomial) / cushion
    if not t > 0:
        return polynomial
    left = 1 / (1 + t + t * t)
    share = (1 + 2 * t) * left**2
    for p in range(table.shape[1]):
        under, over = _past_usual(table, work, p)
        rise = 2 * (table[_OVER, p] * over - table[_UNDER, p] * under)
        work[SLOPE, p] = share * work[SLOPE, p] + (1 - share) * rise
    return floor + cushion * left


@inner
def _past_usual(table: Floats, work: Floats, p: int) -> tuple[float, float]:
    under, over = table[_LOW, p] - work[Y, p], work[Y, p] - table[_HIGH, p]
    return (under if under > 0 else 0.0), (over if over > 0 else 0.0)


@inner
def _measure(size: int, table: Floats, work: Floats) -> bool:
    """The distances in the seen geometry, and whether any is past an edge."""
    seen, p = work[_SEEN], 0
    for i in range(0, size, 3):
        x, y, z = _atom(seen, i)
        for j in range(i + 3, size, 3):
            u, v, w = _atom(seen, j)
            work[_R, uint64(p)] = (u - x) ** 2 + (v - y) ** 2 + (w - z) ** 2
            p += 1
    outside = 0
    for p in range(table.shape[1]):
        r = math.sqrt(work[_R, p])
        work[_R, p] = work[_HELD, p] = r
        outside += (r < table[_INNER, p]) | (r > table[_OUTER, p])
    return outside > 0


@inner
def _spread_over_atoms(work: Floats, gradient: Floats) -> None:
    for k in range(len(gradient)):
        gradient[k] = 0.0
    seen, p = work[_SEEN], 0
    for i in range(0, len(gradient), 3):
        x, y, z = _atom(seen, i)
        back_x = back_y = back_z = 0.0
        for j in range(i + 3, len(gradient), 3):
            u, v, w = _atom(seen, j)
            slope = work[SLOPE, uint64(p)]
            u, v, w = slope * (u - x), slope * (v - y), slope * (w - z)
            _add(gradient, j, u, v, w)
            back_x, back_y, back_z = back_x - u, back_y - v, back_z - w
            p += 1
        _add(gradient, i, back_x, back_y, back_z)


@inner
def _move_bridges(x: Floats, table: Floats, work: Floats) -> bool:
    moved, p = False, 0
    for i in range(0, len(x), 3):
        for j in range(i + 3, len(x), 3):
            held = _hold(work[_R, p], table, p)[0] if table[_BRIDGE, p] else work[_R, p]
            if held != work[_R, p]:
                moved = True
                for k in range(len(x)):
                    along = x[j + k % 3] - x[i + k % 3]
                    work[_SEEN, k] += table[_SIDES + k // 3, p] * (held / work[_R, p] - 1) * along
            p += 1
    return moved


@inner
def _move_bridges_back(x: Floats, table: Floats, gradient: Floats) -> None:
    """The chain rule through `_move_bridges`. One bridge's change cancels in the sum over any other's side."""
    p = 0
    for i in range(0, len(x), 3):
        for j in range(i + 3, len(x), 3):
            if table[_BRIDGE, p]:
                r = _distance(x, i, j)
                held, held_slope = _hold(r, table, p)
                if held != r:
                    stretch = 0.0
                    for axis in range(3):
                        total = 0.0
                        for k in range(axis, len(x), 3):
                            total += table[_SIDES + k // 3, p] * gradient[k]
                        stretch += total * (x[j + axis] - x[i + axis]) / r
                        gradient[j + axis] += (held / r - 1) * total
                        gradient[i + axis] -= (held / r - 1) * total
                    _pull(x, i, j, stretch * (held_slope - held / r) / r, gradient)
            p += 1


@inner
def _hold_pairs(table: Floats, work: Floats) -> float:
    energy = 0.0
    for p in range(table.shape[1]):
        r = work[_R, p]
        work[_HELD_SLOPE, p], work[_TETHER_SLOPE, p] = 1.0, 0.0
        if (r < table[_INNER, p] or r > table[_OUTER, p]) and not table[_BRIDGE, p]:
            work[_HELD, p], work[_HELD_SLOPE, p] = _hold(r, table, p)
            if r > table[_OUTER, p]:
                tether, work[_TETHER_SLOPE, p] = _morse(r - table[_OUTER, p], table[_TETHER, p], 1 / TETHER_ANGSTROM)
                energy += tether
    return energy


@inner
def _walls(x: Floats, table: Floats, gradient: Floats) -> float:
    energy, p = 0.0, 0
    for i in range(0, len(x), 3):
        for j in range(i + 3, len(x), 3):
            r, edge, depth = _distance(x, i, j), table[_INNER, p], table[_DEPTH, p]
            if r < edge or (depth and r > table[_OUTER, p]):
                slope = 0.0
                if depth:
                    held, held_slope = _hold(r, table, p)
                    real, real_slope = _morse(r - table[_REST, p], depth, table[_STEEPNESS, p])
                    seen, seen_slope = _morse(held - table[_REST, p], depth, table[_STEEPNESS, p])
                    energy += real - seen
                    slope = real_slope - seen_slope * held_slope
                if r < edge:
                    energy += COLLISION * (r - edge) ** 2 * edge / r
                    slope += COLLISION * edge * (1 - (edge / r) ** 2)
                if len(gradient):
                    _pull(x, i, j, slope / r, gradient)
            p += 1
    return energy


@inner
def _hold(r: float, table: Floats, p: int) -> tuple[float, float]:
    """s(r) and its slope."""
    edge = min(max(r, table[_INNER, p]), table[_OUTER, p])
    if edge == r:
        return r, 1.0
    excess = math.tanh((r - edge) / table[_SOFTNESS, p])
    return edge + table[_SOFTNESS, p] * excess, 1 - excess**2


@inner
def _morse(stretch: float, depth: float, steepness: float) -> tuple[float, float]:
    decay = math.exp(-steepness * stretch)
    return depth * (1 - decay) ** 2, 2 * depth * steepness * decay * (1 - decay)


@inner
def _atom(x: Floats, i: int) -> tuple[float, float, float]:
    # An unsigned index spares Numba's test for a negative one.
    return x[uint64(i)], x[uint64(i + 1)], x[uint64(i + 2)]


@inner
def _add(gradient: Floats, i: int, x: float, y: float, z: float) -> None:
    gradient[uint64(i)] += x
    gradient[uint64(i + 1)] += y
    gradient[uint64(i + 2)] += z


@inner
def _distance(x: Floats, i: int, j: int) -> float:
    return math.sqrt((x[j] - x[i]) ** 2 + (x[j + 1] - x[i + 1]) ** 2 + (x[j + 2] - x[i + 2]) ** 2)


@inner
def _pull(x: Floats, i: int, j: int, slope_over_r: float, gradient: Floats) -> None:
    for axis in range(3):
        gradient[j + axis] += slope_over_r * (x[j + axis] - x[i + axis])
        gradient[i + axis] -= slope_over_r * (x[j + axis] - x[i + axis])


@inner
def _exp(z: float) -> float:
    """exp(z) for z ≤ 0, in a form that the compiler vectorises: 2ⁿ times a Taylor series."""
    z = -700.0 if z < -700.0 else z
    n = np.rint(z * (1 / _LN2))
    rest = z - n * _LN2
    series = 0.0
    for coefficient in _TAYLOR:
        series = series * rest + coefficient
    return series * np.int64((np.int64(n) + 1023) << 52).view(np.float64)
