/* A potential energy surface of $formula with charge $charge, exported by qcassay. It needs only libm.

   The atoms, in this order: $symbols
   xyz holds x, y and z of each atom in turn, in angstrom. The energy is in hartree, and the gradient, which is
   laid out like xyz, in hartree/angstrom. The functions may be called from several threads.

     void ${name}_evaluate(const double *xyz, double *energy, double *gradient);
     void ${name}_outside(const double *xyz, double *angstrom);   how far beyond the data, or 0 if trusted
     void ${name}_dipole(const double *xyz, double *debye);       x, y and z about the origin, if HAS_DIPOLE

   From Fortran, with real(8) :: xyz(3, $atoms), energy, gradient(3, $atoms), either as it stands or by bind(c):

     call ${name}_evaluate(xyz, energy, gradient)
*/
#include <math.h>
#include <string.h>

#define HAS_DIPOLE $has_dipole

/* The widest vectors that the processor has are chosen when the program starts, with no flag for the compiler. */
#if defined(__GNUC__) && !defined(__clang__) && defined(__x86_64__) && defined(__GLIBC__)
#define FOR_EACH_PROCESSOR \
    __attribute__((target_clones("avx512f", "fma", "default"), optimize("tree-vectorize", "fp-contract=fast")))
#define EACH_LANE _Pragma("GCC unroll 16") for (int n = 0; n < LANES; n++)
#else
#define FOR_EACH_PROCESSOR
#define EACH_LANE for (int n = 0; n < LANES; n++)
#endif

enum { ATOMS = $atoms, PAIRS = $pairs, BRIDGES = $bridge_count, LANES = $lanes };
enum { ESTIMATE_TERMS = $estimate_terms, ESTIMATE_DEGREE = $estimate_degree, DEVIATIONS = $deviations };

/* The variables are exp(-r / RANGE), or 1 / r if RANGE is 0. */
static const double RANGE = $range, CONSTANT = $constant, COLLISION = $collision, TETHER_LENGTH = $tether_length;
static const double FLOOR_LEVEL = $floor_level, CUSHION = $cushion;
static const double LEAST_ERROR = $least_error, TOLERATED_ERROR = $tolerated_error, GROWTH_LENGTH = $growth_length;

struct polynomial {
    int variables, runs, bands;
    const int *run_factor, *run_end, *child, *parent, *band_end, *column;
    const double *value;
};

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

/* A monomial is a prefix times one variable, and so is a prefix. The derivatives come from the way back.
   The coefficients lie in tiles of LANES prefixes, so that the compiler can take each tile as a few vectors. */
FOR_EACH_PROCESSOR static double polynomial(const struct polynomial *t, const double *restrict y, double *restrict dy,
                                            double *restrict prefix, double *restrict adjoint) {
    _Alignas(64) double lanes[ATOMS + PAIRS][LANES];
    const int *restrict child = t->child, *restrict parent = t->parent, *restrict column = t->column;
    memset(lanes, 0, t->variables * sizeof *lanes);
    prefix[0] = 1;
    for (int run = 0, k = 0; run < t->runs; run++)
        for (double factor = y[t->run_factor[run]]; k < t->run_end[run]; k++) prefix[child[k]] = prefix[parent[k]] * factor;
    for (int band = 0, tile = 0; band < t->bands; band++) {
        double total[LANES] = {0}, own[LANES];
        EACH_LANE own[n] = prefix[band * LANES + n];
        for (int end = t->band_end[band]; tile < end; tile++) {
            const double *restrict value = t->value + tile * LANES, variable = y[column[tile]];
            double *restrict slope = lanes[column[tile]];
            EACH_LANE total[n] += value[n] * variable;
            EACH_LANE slope[n] += value[n] * own[n];
        }
        EACH_LANE adjoint[band * LANES + n] = total[n];
    }
    for (int p = 0; p < t->variables; p++) {
        double slope = 0;
        EACH_LANE slope += lanes[p][n];
        dy[p] = slope;
    }
    for (int run = t->runs - 1; run >= 0; run--) {
        double factor = y[t->run_factor[run]], slope = 0;
        for (int k = run ? t->run_end[run - 1] : 0, end = t->run_end[run]; k < end; k++) {
            double own = adjoint[child[k]];
            adjoint[parent[k]] += own * factor;
            slope += own * prefix[parent[k]];
        }
        dy[t->run_factor[run]] += slope;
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
    static _Thread_local _Alignas(64) double prefix[ENERGY_PREFIXES], adjoint[ENERGY_PREFIXES];
    energy += above_floor(polynomial(&energy_polynomial, y, dy, prefix, adjoint), y, dy);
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

#if HAS_DIPOLE
/* Each atom's charge is the slope of one polynomial in a variable of that atom, whose value does not matter. */
void ${name}_dipole(const double *xyz, double *debye) {
    static _Thread_local _Alignas(64) double prefix[CHARGES_PREFIXES], adjoint[CHARGES_PREFIXES];
    double y[ATOMS + PAIRS] = {0}, charges[ATOMS + PAIRS], centroid[3] = {0};
    for (int p = 0; p < PAIRS; p++) {
        double unit[3], r = measure(xyz, p, unit), edge = fmin(fmax(r, dipole_inner[p]), dipole_outer[p]);
        double held = edge == r ? r : edge + DIPOLE_SOFTNESS * tanh((r - edge) / DIPOLE_SOFTNESS);
        y[ATOMS + p] = (exp(-held / DIPOLE_RANGE) - dipole_centre[p]) * dipole_scale[p];
    }
    polynomial(&charges_polynomial, y, charges, prefix, adjoint);
    for (int i = 0; i < 3 * ATOMS; i++) centroid[i % 3] += xyz[i] / ATOMS;
    for (int k = 0; k < 3; k++) debye[k] = DEBYE * $charge * centroid[k];
    for (int i = 0; i < 3 * ATOMS; i++) debye[i % 3] += DEBYE * charges[i / 3] * (xyz[i] - centroid[i % 3]);
}

void ${name}_dipole_(const double *xyz, double *debye) { ${name}_dipole(xyz, debye); }
#endif

/* The names that Fortran compilers look for. */
void ${name}_evaluate_(const double *xyz, double *energy, double *gradient) { ${name}_evaluate(xyz, energy, gradient); }
void ${name}_outside_(const double *xyz, double *angstrom) { ${name}_outside(xyz, angstrom); }
