"""A surface as one C file. It follows the steps of `pip.kernel.definition`."""

import re
from string import Template

import numpy as np
from numpy.typing import ArrayLike

from qcassay.analysis.pip import Surface
from qcassay.analysis.pip.basis.terms import Basis
from qcassay.analysis.pip.estimate import GROWTH_ANGSTROM, ErrorEstimate
from qcassay.analysis.pip.kernel.definition import COLLISION, NO_FACTOR, TETHER_ANGSTROM
from qcassay.analysis.pip.kernel.tables import factorise
from qcassay.analysis.potential.distances import pair_atoms
from qcassay.core.errors import InputError
from qcassay.core.structure import hill_formula

_NO_ESTIMATE = ErrorEstimate(Basis.empty(), np.empty((0, 0)), least_hartree=0.0, tolerance_hartree=1.0)

_SOURCE = Template("""\
/* A potential energy surface of $formula with charge $charge, exported by qcassay. It needs only libm.

   The atoms, in this order: $symbols
   xyz holds x, y and z of each atom in turn, in angstrom. The energy is in hartree, and the gradient, which is
   laid out like xyz, in hartree/angstrom. The functions may be called from several threads.

     void ${name}_evaluate(const double *xyz, double *energy, double *gradient);
     void ${name}_outside(const double *xyz, double *angstrom);   how far beyond the data, or 0 if trusted

   From Fortran, with real(8) :: xyz(3, $atoms), energy, gradient(3, $atoms), either as it stands or by bind(c):

     call ${name}_evaluate(xyz, energy, gradient)
*/
#include <math.h>
#include <string.h>

enum { ATOMS = $atoms, PAIRS = $pairs, BRIDGES = $bridge_count, PREFIXES = $prefixes };
enum { ESTIMATE_TERMS = $estimate_terms, ESTIMATE_DEGREE = $estimate_degree, DEVIATIONS = $deviations };

/* The variables are exp(-r / RANGE), or 1 / r if RANGE is 0. */
static const double RANGE = $range, CONSTANT = $constant, COLLISION = $collision, TETHER_LENGTH = $tether_length;
static const double FLOOR_LEVEL = $floor_level, CUSHION = $cushion;
static const double LEAST_ERROR = $least_error, TOLERATED_ERROR = $tolerated_error, GROWTH_LENGTH = $growth_length;

$tables
/* The length of pair p, and the unit vector along it. */
static double measure(const double *x, int p, double *unit) {
    double square = 0;
    for (int k = 0; k < 3; k++) {
        unit[k] = x[3 * second[p] + k] - x[3 * first[p] + k];
        square += unit[k] * unit[k];
    }
    double r = sqrt(square);
    for (int k = 0; k < 3; k++) unit[k] /= r;
    return r;
}

static void pull(int p, double slope, const double *unit, double *gradient) {
    for (int k = 0; k < 3; k++) {
        gradient[3 * second[p] + k] += slope * unit[k];
        gradient[3 * first[p] + k] -= slope * unit[k];
    }
}

/* The distance at which the guard holds pair p. */
static double hold(double r, int p, double *slope) {
    double edge = r < inner[p] ? inner[p] : r > outer[p] ? outer[p] : r;
    double excess = edge == r ? 0 : tanh((r - edge) / softness[p]);
    *slope = 1 - excess * excess;
    return edge + softness[p] * excess;
}

static double morse(double stretch, double well, double rate, double *slope) {
    double decay = exp(-rate * stretch);
    *slope = 2 * well * rate * decay * (1 - decay);
    return well * (1 - decay) * (1 - decay);
}

/* A monomial is a prefix times one variable, and so is a prefix. The derivatives come from the way back. */
static double polynomial(const double *y, double *dy) {
    static _Thread_local double prefix[PREFIXES], adjoint[PREFIXES];
    memset(dy, 0, PAIRS * sizeof *dy);
    prefix[0] = 1;
    for (int k = 0; k < PREFIXES - 1; k++) prefix[child[k]] = prefix[parent[k]] * y[factor[k]];
    for (int n = 0, entry = 0; n < PREFIXES; n++) {
        double total = 0, own = prefix[n];
        for (; entry < row_end[n]; entry++) {
            total += value[entry] * y[column[entry]];
            dy[column[entry]] += value[entry] * own;
        }
        adjoint[n] = total;
    }
    for (int k = PREFIXES - 2; k >= 0; k--) {
        adjoint[parent[k]] += adjoint[child[k]] * y[factor[k]];
        dy[factor[k]] += adjoint[child[k]] * prefix[parent[k]];
    }
    return adjoint[0];
}

/* The polynomial cannot dive through a floor, which rises as the variables leave their usual ranges. */
static double above_floor(double energy, const double *y, double *dy) {
    double floor = FLOOR_LEVEL, rise[PAIRS];
    for (int p = 0; p < PAIRS; p++) {
        double below = fmax(low[p] - y[p], 0), above = fmax(y[p] - high[p], 0);
        floor += under[p] * below * below + over[p] * above * above;
        rise[p] = 2 * (over[p] * above - under[p] * below);
    }
    double t = (floor + CUSHION - energy) / CUSHION;
    if (!(t > 0)) return energy;
    double left = 1 / (1 + t + t * t), share = (1 + 2 * t) * left * left;
    for (int p = 0; p < PAIRS; p++) dy[p] = share * dy[p] + (1 - share) * rise[p];
    return floor + CUSHION * left;
}

/* The polynomial and the tethers, on a geometry whose bridges are within their range. */
static double held_molecule(const double *x, double *gradient) {
    double energy = 0, unit[PAIRS][3], y[PAIRS], dy[PAIRS], dy_dr[PAIRS], tether_slope[PAIRS] = {0};
    for (int p = 0; p < PAIRS; p++) {
        double r = measure(x, p, unit[p]), held = r, held_slope = 1;
        if (!is_bridge[p]) {
            held = hold(r, p, &held_slope);
            if (r > outer[p]) energy += morse(r - outer[p], tether[p], 1 / TETHER_LENGTH, &tether_slope[p]);
        }
        double f = RANGE > 0 ? exp(-held / RANGE) : 1 / held;
        y[p] = (f - centre[p]) * scale[p];
        dy_dr[p] = -f / (RANGE > 0 ? RANGE : held) * scale[p] * held_slope;
    }
    energy += above_floor(polynomial(y, dy), y, dy);
    for (int p = 0; p < PAIRS; p++) pull(p, dy[p] * dy_dr[p] + tether_slope[p], unit[p], gradient);
    return energy;
}

/* Outside its range a bond follows its own Morse curve, and atoms that collide repel each other. */
static double walls(const double *x, double *gradient) {
    double energy = 0;
    for (int p = 0; p < PAIRS; p++) {
        double unit[3], r = measure(x, p, unit), slope = 0, held_slope, seen_slope;
        if (r >= inner[p] && r <= outer[p]) continue;
        double held = hold(r, p, &held_slope);
        energy += morse(r - rest[p], depth[p], steepness[p], &slope);
        energy -= morse(held - rest[p], depth[p], steepness[p], &seen_slope);
        slope -= seen_slope * held_slope;
        if (r < inner[p]) {
            energy += COLLISION * (r - inner[p]) * (r - inner[p]) * inner[p] / r;
            slope += COLLISION * inner[p] * (1 - inner[p] * inner[p] / (r * r));
        }
        pull(p, slope, unit, gradient);
    }
    return energy;
}

void ${name}_evaluate(const double *xyz, double *energy, double *gradient) {
    double seen[3 * ATOMS], unit[BRIDGES + 1][3], shrink[BRIDGES + 1], held_slope[BRIDGES + 1];
    memcpy(seen, xyz, sizeof seen);
    memset(gradient, 0, sizeof seen);
    /* A bridge, a bond in no ring, is brought back into range by moving one side of the molecule along it. */
    for (int b = 0; b < BRIDGES; b++) {
        double r = measure(xyz, bridge[b], unit[b]), held = hold(r, bridge[b], &held_slope[b]);
        shrink[b] = held / r;
        if (held != r)
            for (int i = 0; i < 3 * ATOMS; i++) seen[i] += side[b * ATOMS + i / 3] * (held - r) * unit[b][i % 3];
    }
    double total = held_molecule(seen, gradient);
    for (int b = 0; b < BRIDGES; b++) {
        if (shrink[b] == 1) continue;
        double sum[3] = {0}, along = 0;
        for (int i = 0; i < 3 * ATOMS; i++) sum[i % 3] += side[b * ATOMS + i / 3] * gradient[i];
        for (int k = 0; k < 3; k++) along += sum[k] * unit[b][k];
        pull(bridge[b], shrink[b] - 1, sum, gradient);
        pull(bridge[b], along * (held_slope[b] - shrink[b]), unit[b], gradient);
    }
    *energy = total + walls(xyz, gradient) + CONSTANT;
}

/* The error estimate: random polynomials that vanish among the data, and grow away from them. */
static double error_bound(const double *y) {
    double sum[DEVIATIONS + 1] = {0}, square = LEAST_ERROR * LEAST_ERROR;
    for (int term = 0, m = 0; term < ESTIMATE_TERMS; term++) {
        double total = 0;
        for (; m < estimate_end[term]; m++) {
            const int *factors = estimate_factor + m * ESTIMATE_DEGREE;
            double product = 1;
            for (int k = 0; k < ESTIMATE_DEGREE && factors[k] >= 0; k++) product *= y[factors[k]];
            total += product;
        }
        for (int k = 0; k < DEVIATIONS; k++) sum[k] += deviation[term * DEVIATIONS + k] * total;
    }
    for (int k = 0; k < DEVIATIONS; k++) square += sum[k] * sum[k];
    return sqrt(square);
}

void ${name}_outside(const double *xyz, double *angstrom) {
    double y[PAIRS], excess = 0;
    int guarded = 0;
    for (int p = 0; p < PAIRS; p++) {
        double unit[3], r = measure(xyz, p, unit);
        excess = fmax(excess, fmax(shortest[p] - r, r - longest[p]));
        guarded |= r < inner[p] || r > outer[p];
        y[p] = ((RANGE > 0 ? exp(-r / RANGE) : 1 / r) - centre[p]) * scale[p];
    }
    double grown = GROWTH_LENGTH * log(fmax(error_bound(y) / TOLERATED_ERROR, 1));
    *angstrom = ESTIMATE_TERMS && grown == 0 && !guarded ? 0 : fmax(excess, grown);
}

/* The names that Fortran compilers look for. */
void ${name}_evaluate_(const double *xyz, double *energy, double *gradient) { ${name}_evaluate(xyz, energy, gradient); }
void ${name}_outside_(const double *xyz, double *angstrom) { ${name}_outside(xyz, angstrom); }
""")


def c_source(surface: Surface, name: str = "surface") -> str:
    """C11 that defines `<name>_evaluate` and `<name>_outside`, so that one program can hold several surfaces."""
    if not re.fullmatch("[a-z][a-z0-9_]{0,39}", name):
        raise InputError("a name has at most 40 lower-case letters, digits and underscores, and starts with a letter")
    if surface.base:
        raise InputError(f"this surface is a correction to {surface.base}, which C cannot call; fit it without a base")
    definition, seen, pairs = surface.definition, surface.domain, pair_atoms(len(surface.symbols))
    guard, variables = definition.guard, definition.variables
    steps, matrix = factorise(definition.monomials, definition.coefficients, len(pairs))
    constant = float(definition.coefficients[(definition.monomials == NO_FACTOR).all(axis=1)].sum())
    estimate = surface.estimate or _NO_ESTIMATE
    curves = "inner", "outer", "softness", "depth", "steepness", "rest", "tether"
    tables = {
        **dict(zip(("first", "second"), pairs.T, strict=True)),
        **{curve: getattr(guard, curve) for curve in curves},
        **dict(zip(("child", "parent", "factor"), steps.T, strict=True)),
        **{curve: getattr(guard.floor, curve) for curve in ("low", "high", "under", "over")},
        "estimate_end": estimate.basis.sizes.cumsum(),
        "estimate_factor": estimate.basis.monomials,
        "deviation": estimate.deviations.T,
        "shortest": seen.shortest_angstrom,
        "longest": seen.longest_angstrom,
        "centre": variables.centre,
        "scale": variables.scale,
        "bridge": guard.bridges,
        "is_bridge": np.isin(np.arange(len(pairs)), guard.bridges),
        "side": guard.sides,
        "row_end": matrix.indptr[1:],
        "column": matrix.indices,
        "value": matrix.data,
    }
    return _SOURCE.substitute(
        name=name,
        formula=hill_formula(surface.symbols),
        charge=surface.charge,
        symbols=" ".join(surface.symbols),
        atoms=len(surface.symbols),
        pairs=len(pairs),
        bridge_count=len(guard.bridges),
        prefixes=matrix.shape[0],
        range=float(variables.range_angstrom or 0),
        constant=constant,
        floor_level=float(guard.floor.level - constant),
        cushion=float(guard.floor.cushion),
        estimate_terms=len(estimate.basis),
        estimate_degree=estimate.basis.monomials.shape[1],
        deviations=len(estimate.deviations),
        least_error=estimate.least_hartree,
        tolerated_error=estimate.tolerance_hartree,
        growth_length=GROWTH_ANGSTROM,
        collision=COLLISION,
        tether_length=TETHER_ANGSTROM,
        tables="".join(_array(*table) for table in tables.items()),
    )


def _array(name: str, values: ArrayLike) -> str:
    """Floats are written with every digit. C has no empty array, so that gets a zero."""
    flat = np.ravel(values)
    kind, width = ("double", 4) if flat.dtype.kind == "f" else ("int", 16)
    words = [repr(value) for value in (flat if kind == "double" else flat.astype(int)).tolist()] or ["0"]
    lines = (", ".join(words[start : start + width]) for start in range(0, len(words), width))
    return f"static const {kind} {name}[] = {{\n    " + ",\n    ".join(lines) + "\n};\n"
