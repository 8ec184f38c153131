/* The car at one point: its algebraic variables, results and Jacobian, each found when needed. */
#include "fmi3Functions.h"

enum {
  STATES = 1 + N_STATES, /* s comes first */
  FREE = STATES + N_CONTROLS,
  KNOWNS = FREE + N_ALGEBRAICS,
  LOOP = N_ALGEBRAICS + !N_ALGEBRAICS /* C has no empty arrays */
};

typedef struct {
  fmi3InstanceEnvironment environment;
  fmi3LogMessageCallback log;
  char* start_file;
  bool for_optimiser, configuring, initialised;
  bool has_road, has_point, has_rows, has_jacobian;
  Track track;
  double time, knowns[KNOWNS], nominals[KNOWNS], parameters[N_PARAMETERS + 1];
  /* `point` is `knowns` with the algebraic variables solved for. */
  double point[KNOWNS], road[ROAD_SIZE], road_rate[ROAD_SIZE];
  double rows[N_ROWS], jacobian[N_ROWS][KNOWNS];
} Car;

static fmi3Status fail(const Car* car, const char* message) {
  if (car && car->log) car->log(car->environment, fmi3Error, "logStatusError", message);
  return fmi3Error;
}

typedef int (*Generated)(const double**, double**, casadi_int*, double*, int);

static void call(const Car* car, Generated function, const double* more, double* result) {
  const double* arguments[SZ_ARG] = {car->point + 1, car->road, car->parameters, more};
  double *results[SZ_RES] = {result}, work[SZ_W];
  long long indices[SZ_IW];
  function(arguments, results, indices, work, 0);
}

/* Overwrite `right`, which has `width` columns, with inverse(matrix) right.
   With `uphill`, the pivots are taken in order and without their signs. */
static bool solve(const double* matrix, double* right, int width, bool uphill) {
  double a[LOOP][LOOP];
  memcpy(a, matrix, sizeof a);
  for (int k = 0; k < LOOP; ++k) {
    int pivot = k;
    if (uphill) a[k][k] = fabs(a[k][k]);
    else
      for (int i = k; i < LOOP; ++i)
        if (fabs(a[i][k]) > fabs(a[pivot][k])) pivot = i;
    double size = a[pivot][k], held;
    if (!(fabs(size) > 0)) return false;
    for (int j = 0; j < LOOP; ++j) held = a[pivot][j], a[pivot][j] = a[k][j], a[k][j] = held / size;
    for (double *to = right + k * width, *from = right + pivot * width;
         to < right + (k + 1) * width;)
      held = *from, *from++ = *to, *to++ = held / size;
    for (int i = 0; i < LOOP; ++i) {
      double factor = i == k ? 0 : a[i][k];
      for (int j = 0; j < LOOP; ++j) a[i][j] -= factor * a[k][j];
      for (int j = 0; j < width; ++j) right[i * width + j] -= factor * right[k * width + j];
    }
  }
  return true;
}

/* Newton's method, always from zero, so that the result is a function of the knowns alone.

   Past a tyre's peak a slope changes sign, and plain steps would circle there for ever. Scaled by
   the first Jacobian, all pivots start as 1. `uphill` keeps them positive, which carries the
   iteration on to a stable root, and `damping` adds to them while the residuals are large. Each
   variable's steps are limited, and shrink when they turn back. */
static bool iterate(Car* car, bool uphill, double damping, int most_steps) {
  double found[LOOP + LOOP * LOOP], first[LOOP * LOOP], reach[LOOP], last[LOOP] = {0};
  double *unknowns = car->point + FREE, *step = found, *slopes = found + LOOP;
  const double* sizes = car->nominals + FREE;
  for (int k = 0; k < N_ALGEBRAICS; ++k) unknowns[k] = 0, reach[k] = sizes[k];
  for (int count = 0; count < most_steps; ++count) {
    call(car, saturating_newton, NULL, found);
    if (count == 0) memcpy(first, slopes, sizeof first);
    if (!solve(first, step, 1, false) || !solve(first, slopes, LOOP, false)) return false;
    double distance = 0;
    for (int k = 0; k < N_ALGEBRAICS; ++k) distance = fmax(distance, fabs(step[k]) / sizes[k]);
    for (int k = 0; k < LOOP; ++k) slopes[k * LOOP + k] += damping * fmin(1, 100 * distance);
    if (!solve(slopes, step, 1, uphill)) return false;
    bool converged = true;
    for (int k = 0; k < N_ALGEBRAICS; ++k) {
      if (isnan(step[k])) return false;
      converged = converged && fabs(step[k]) < 1e-11 * sizes[k];
      if (step[k] * last[k] < 0) reach[k] = fmax(0.6 * fabs(last[k]), 0.3 * reach[k]);
      else reach[k] = fmin(1.3 * reach[k], 4 * sizes[k]);
      unknowns[k] -= last[k] = fmax(-reach[k], fmin(reach[k], step[k]));
    }
    if (converged) return true;
  }
  return false;
}

static bool solve_algebraics(Car* car) {
  return iterate(car, true, 0, 60) || iterate(car, true, 0.1, 400) || iterate(car, true, 1, 400) ||
         iterate(car, false, 0, 100);
}

static fmi3Status update_point(Car* car) {
  if (car->has_point) return fmi3OK;
  if (!(isfinite(car->knowns[0]) && car->track.length > 0 && car->track.segments > 0))
    return fail(car, "s must be finite, and the track needs a length and a segment");
  if (!car->has_road || car->road[0] != car->knowns[0])
    look_up(&car->track, car->knowns[0], car->road, car->road_rate);
  car->has_road = true;
  memcpy(car->point, car->knowns, sizeof car->point);
  if (N_ALGEBRAICS && !car->for_optimiser && !solve_algebraics(car)) {
    if (car->log)
      car->log(car->environment, fmi3Discard, "logStatusDiscard",
               "the algebraic variables have no solution in this state");
    return fmi3Discard;
  }
  car->has_point = true;
  return fmi3OK;
}

static fmi3Status update_rows(Car* car) {
  fmi3Status status = update_point(car);
  if (status || car->has_rows) return status;
  call(car, car->for_optimiser ? exact_values : saturating_values, NULL, car->rows);
  car->has_rows = true;
  return fmi3OK;
}

/* By the implicit function theorem, d(algebraics) = -inverse(dg/d(algebraics)) dg/d(the rest). */
static bool eliminate_algebraics(double jacobian[N_ROWS][KNOWNS]) {
  double slopes[LOOP][LOOP], response[LOOP][KNOWNS];
  for (int k = 0; k < N_ALGEBRAICS; ++k) {
    memcpy(response[k], jacobian[STATES + k], sizeof response[k]);
    memcpy(slopes[k], jacobian[STATES + k] + FREE, sizeof slopes[k]);
  }
  if (!solve(slopes[0], response[0], KNOWNS, false)) return false;
  for (int row = 0; row < N_ROWS; ++row)
    for (int k = 0; k < N_ALGEBRAICS; ++k) {
      for (int j = 0; j < FREE; ++j) jacobian[row][j] -= jacobian[row][FREE + k] * response[k][j];
      jacobian[row][FREE + k] = 0;
    }
  return true;
}

static fmi3Status update_jacobian(Car* car) {
  fmi3Status status = update_point(car);
  if (status || car->has_jacobian) return status;
  call(car, car->for_optimiser ? exact_jacobian : saturating_jacobian, car->road_rate,
       car->jacobian[0]);
  if (N_ALGEBRAICS && !car->for_optimiser && !eliminate_algebraics(car->jacobian))
    return fail(car, "the algebraic variables have no derivatives in this state");
  car->has_jacobian = true;
  return fmi3OK;
}

static void changed(Car* car) { car->has_point = car->has_rows = car->has_jacobian = false; }
