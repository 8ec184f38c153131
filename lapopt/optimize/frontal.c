/* A frontal LDL^T factorisation of IPOPT's step equations, behind the calling convention of MA27.

   A lap's equations couple only neighbouring nodes, so one small dense front can sweep along the
   track. General sparse solvers spend most of their time managing thousands of tiny fronts.
   Pivots are 1x1 or 2x2, pass a threshold test or are delayed, and give the inertia (the method of
   Irons, with the pivoting of Duff and Reid). The caller supplies the order with set_order.

   All state lives in IPOPT's arrays:
     keep  order[n], position[n], then a flag that the entries are sorted
     iw    ints and reals used, then start[n + 1], sorted entry[nz], its other variable[nz], pivots
     a     the matrix's nz values, n updates of the diagonal, then the factors
   A pivot's ints are: size, count, its two variables, count variables, count, size. Its reals are
   the inverse of the block (1 or 3), then count multipliers for each of its variables. */
#include <math.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

enum { BAD_CALL = -1, INTS_FULL = -3, REALS_FULL = -4, SINGULAR = -5, HEADER = 2 };
/* A pivot is taken alone only if it is this many times its link to a waiting equation. */
#define ALONE 1e3
#define ZERO 1e-25
/* Delayed pivots are tried again once this many more have gathered. */
#define RETRY_AFTER 6
#define MOST_OUTSIDE 64
/* The start line's influence fades along the lap, and is dropped once it is this small. */
#define FADED 1e-30
/* A row takes the updates of up to this many pivots at once, a strip at a time in registers. */
enum { PANEL = 24, STRIP = 32 };

#if defined(__x86_64__) && defined(__GLIBC__) && !defined(__clang__)
#define VECTORISED __attribute__((flatten, target_clones("avx512f", "avx2", "default")))
#else
#define VECTORISED
#endif

static _Thread_local const int *given_order;
static _Thread_local int given_size, given_multipliers;

/* What is still to be subtracted from a row, from column `from` on: multiples of panel rows. */
typedef struct {
  int count, from, pivots[PANEL];
  double multipliers[PANEL];
} Debt;

typedef struct {
  void *memory;
  double *values;             /* capacity x capacity, both triangles, then the panel */
  Debt *debts;                /* one for each slot */
  int in_panel;               /* the rows of the latest pivots */
  int *variable, *pending;    /* the variable in each slot or -1; the fully summed slots */
  int *touched, *slot;        /* scratch; the slot of each variable or -1 */
  int capacity, top, waiting, negatives, status;
  int first_multiplier, reached; /* how many multipliers the sweep has met */
  int *ints, *ints_end;
  double *reals, *reals_end, threshold;
} Front;

static double *row(const Front *f, int slot) { return f->values + (size_t)slot * f->capacity; }

typedef double Four __attribute__((vector_size(32), may_alias));

static void pay_strip(const Front *f, const Debt *debt, double *r, int from, const int width) {
  Four sum[STRIP / 4], *target = (Four *)(r + from);
  for (int j = 0; j < width / 4; ++j) sum[j] = target[j];
  for (int k = 0; k < debt->count; ++k) {
    const Four *pivot = (Four *)(row(f, debt->pivots[k]) + from);
    for (int j = 0; j < width / 4; ++j) sum[j] -= debt->multipliers[k] * pivot[j];
  }
  for (int j = 0; j < width / 4; ++j) target[j] = sum[j];
}

/* A row with its debt paid. */
static double *current(const Front *f, int slot) {
  Debt *debt = f->debts + slot;
  double *r = row(f, slot);
  if (!debt->count) return r;
  int j = debt->from;
  for (; j + STRIP - 8 < f->top; j += STRIP) pay_strip(f, debt, r, j, STRIP);
  for (; j < f->top; j += 8) pay_strip(f, debt, r, j, 8);
  debt->count = 0;
  return r;
}

static void empty_panel(Front *f) {
  for (int i = 0; i < f->top; ++i) current(f, i);
  f->in_panel = 0;
}

static int grow(Front *f) {
  /* An odd number of cache lines a row spreads a column over the whole cache. */
  int capacity = f->capacity ? 2 * f->capacity + 8 : 88;
  size_t reals = (size_t)capacity * (capacity + PANEL);
  size_t bytes = reals * sizeof(double) + capacity * (sizeof(Debt) + 3 * sizeof(int));
  char *memory = calloc(1, 64 + bytes);
  if (!memory) return 0;
  double *values = (double *)(memory + 64 - (uintptr_t)memory % 64);
  Debt *debts = (Debt *)(values + reals);
  int *variable = (int *)(debts + capacity);
  empty_panel(f);
  for (int i = 0; i < f->top; ++i) {
    memcpy(values + (size_t)i * capacity, row(f, i), f->top * sizeof(double));
    variable[i] = f->variable[i];
  }
  for (int i = 0; i < f->waiting; ++i) variable[capacity + i] = f->pending[i];
  free(f->memory);
  f->memory = memory, f->values = values, f->debts = debts;
  f->variable = variable, f->pending = variable + capacity, f->touched = variable + 2 * capacity;
  f->capacity = capacity;
  return 1;
}

static int slot_of(Front *f, int variable) {
  if (f->slot[variable] >= 0) return f->slot[variable];
  int slot = 0;
  while (slot < f->top && f->variable[slot] >= 0) ++slot;
  if (slot == f->capacity && !grow(f)) return f->status = BAD_CALL, 0;
  if (slot == f->top) ++f->top;
  f->variable[slot] = variable, f->reached += variable >= f->first_multiplier;
  return f->slot[variable] = slot;
}

static double largest_except(const Front *f, int p, int q) {
  /* Magnitudes order as their bits do, and a maximum of integers is vectorised. */
  double *r = current(f, p), at_p = r[p], at_q = r[q], largest;
  int64_t most = 0, bits;
  r[p] = r[q] = 0;
  for (int j = 0, end = (f->top + 7) & ~7; j < end; ++j) {
    memcpy(&bits, r + j, sizeof bits);
    most = (bits & INT64_MAX) > most ? bits & INT64_MAX : most;
  }
  r[p] = at_p, r[q] = at_q;
  memcpy(&largest, &most, sizeof most);
  return largest;
}

/* Move a pivot's current row to the panel, and free its slot. */
static void take(Front *f, int p) {
  double *restrict into = row(f, f->capacity + f->in_panel++), *restrict r = row(f, p);
  for (int j = 0; j < f->capacity; ++j) into[j] = fabs(r[j]) < FADED ? 0 : r[j], r[j] = 0;
  for (int i = 0, top = f->top; i < top; ++i) row(f, i)[p] = 0;
  for (int k = 0; k < f->in_panel; ++k) row(f, f->capacity + k)[p] = 0;
  f->variable[p] = -1;
  for (int k = f->waiting - 1; k >= 0; --k)
    if (f->pending[k] == p) {
      f->pending[k] = f->pending[--f->waiting];
      break;
    }
}

static void owe(Front *f, int count, const double *multipliers, int pivot) {
  const int from = f->touched[0] & ~7;
  for (int k = 0; k < count; ++k) {
    Debt *debt = f->debts + f->touched[k];
    const int place = debt->count;
    debt->from = place && debt->from < from ? debt->from : from;
    debt->pivots[place] = pivot, debt->multipliers[place] = multipliers[k];
    debt->count = place + (multipliers[k] != 0);
  }
}

static int has_room(Front *f, int count) {
  if (f->ints + count + 6 > f->ints_end) f->status = INTS_FULL;
  if (f->reals + 2 * count + 3 > f->reals_end) f->status = REALS_FULL;
  return !f->status;
}

static void close_record(Front *f, int size, int count) {
  f->ints[0] = f->ints[5 + count] = size, f->ints[1] = f->ints[4 + count] = count;
  f->ints += count + 6, f->reals += 2 * size - 1 + size * count;
}

/* Eliminate a variable that no pivot has touched, such as a slack, without it entering the front. */
static int eliminate_outside(Front *f, int variable, int entries, const int *entry,
                             const int *other, const double *a, double *diagonal) {
  if (entries > MOST_OUTSIDE || !has_room(f, entries)) return 0;
  int count = 0, *index = f->ints + 4, slots[MOST_OUTSIDE];
  double pivot = diagonal[variable], largest = 0, *l = f->reals + 1, x[MOST_OUTSIDE];
  for (int k = 0; k < entries; ++k) {
    double value = a[entry[k]];
    if (other[k] == variable) pivot += value;
    else index[count] = other[k], x[count++] = value;
    if (other[k] != variable && fabs(value) > largest) largest = fabs(value);
  }
  if (!(fabs(pivot) > ZERO && fabs(pivot) >= f->threshold * largest)) return 0;
  f->reals[0] = 1 / pivot, f->negatives += pivot < 0;
  f->reached += variable >= f->first_multiplier;
  for (int k = 0; k < count; ++k) l[k] = x[k] * f->reals[0];
  if (count == 1 && f->slot[index[0]] < 0 && (pivot > 0 || index[0] < f->first_multiplier)) {
    diagonal[index[0]] -= l[0] * x[0];
  } else {
    for (int k = 0; k < count; ++k) slots[k] = slot_of(f, index[k]);
    for (int k = 0; k < count; ++k)
      for (int j = 0; j < count; ++j) row(f, slots[k])[slots[j]] -= l[k] * x[j];
  }
  f->ints[2] = f->ints[3] = variable;
  close_record(f, 1, count);
  return 1;
}

/* Eliminate slot p alone if q == p, or else the pair. */
static void eliminate(Front *f, int p, int q) {
  int size = p == q ? 1 : 2, count = 0, *ints = f->ints;
  if (!has_room(f, f->top)) return;
  if (f->in_panel + size > PANEL) empty_panel(f);
  const int first = f->capacity + f->in_panel;
  double a = row(f, p)[p], b = row(f, p)[q], c = row(f, q)[q], *d = f->reals;
  double *x = row(f, first), *y = row(f, first + size - 1), *l = d + 2 * size - 1;
  ints[2] = f->variable[p], ints[3] = f->variable[q];
  take(f, p);
  if (size == 2) take(f, q);
  for (int j = 0, top = f->top, *touched = f->touched; j < top; ++j) {
    touched[count] = j;
    count += (x[j] != 0) | (y[j] != 0);
  }
  if (size == 1) {
    d[0] = 1 / a;
    f->negatives += a < 0;
    for (int k = 0; k < count; ++k) l[k] = x[f->touched[k]] * d[0];
  } else {
    double determinant = a * c - b * b;
    d[0] = c / determinant, d[1] = -b / determinant, d[2] = a / determinant;
    f->negatives += determinant < 0 ? 1 : 2 * (a < 0);
    for (int k = 0; k < count; ++k) {
      l[k] = d[0] * x[f->touched[k]] + d[1] * y[f->touched[k]];
      l[count + k] = d[1] * x[f->touched[k]] + d[2] * y[f->touched[k]];
    }
    owe(f, count, l + count, first + 1);
  }
  owe(f, count, l, first);
  for (int k = 0; k < count; ++k) ints[4 + k] = f->variable[f->touched[k]];
  close_record(f, size, count);
  while (f->top && f->variable[f->top - 1] < 0) --f->top;
}

static int try_pivot(Front *f, int p) {
  const double *r = current(f, p), a = r[p];
  int q = -1;
  double b = 0;
  for (int k = 0; k < f->waiting; ++k)
    if (f->pending[k] != p && fabs(r[f->pending[k]]) > b) b = fabs(r[q = f->pending[k]]);
  /* A variable that goes with a waiting equation keeps the block of the other equations zero. */
  if (fabs(a) > ZERO && fabs(a) >= ALONE * b && fabs(a) >= f->threshold * largest_except(f, p, p))
    return eliminate(f, p, p), !f->status;
  if (b <= ZERO) return 0;
  double c = current(f, q)[q], determinant = fabs(a * c - b * b);
  double beside_p = largest_except(f, p, q), beside_q = largest_except(f, q, p);
  if (!(determinant > 1e-10 * b * b) ||
      f->threshold * (fabs(c) * beside_p + b * beside_q) > determinant ||
      f->threshold * (b * beside_p + fabs(a) * beside_q) > determinant)
    return 0;
  return eliminate(f, p, q), !f->status;
}

static int retry_delayed(Front *f) {
  int before = f->waiting;
  for (int k = f->waiting - 1; k >= 0; --k)
    if (k < f->waiting) try_pivot(f, f->pending[k]);
  return f->waiting < before;
}

/* Group the entries by the step at which the earlier of their two variables is summed. */
static void sort_entries(int n, int nz, const int *rows, const int *columns, const int *position,
                         int *start) {
  int *entry = start + n + 1, *other = entry + nz;
  memset(start, 0, (n + 1) * sizeof(int));
  for (int pass = 0; pass < 2; ++pass) {
    for (int k = nz - 1; k >= 0; --k) {
      int i = rows[k] - 1, j = columns[k] - 1, i_first = position[i] < position[j];
      int *count = start + position[i_first ? i : j];
      if (pass) entry[--*count] = k, other[*count] = i_first ? j : i;
      else ++*count;
    }
    for (int step = 0; !pass && step < n; ++step) start[step + 1] += start[step];
  }
}

EXPORT void set_order(const int *order, int size) {
  given_order = order, given_size = size, given_multipliers = 0;
}

/* After set_order: the last `count` unknowns are multipliers, and only a matrix with that many
   negative eigenvalues is of use. Each multiplier that the sweep has not met will bring one. So
   once there are more than it has met, it stops, and reports too many. */
EXPORT void set_multipliers(int count) { given_multipliers = count; }

EXPORT void ma27id(int *controls, double *real_controls) {
  memset(controls, 0, 30 * sizeof(int));
  memset(real_controls, 0, 5 * sizeof(double));
}

EXPORT void ma27ad(const int *n, const int *nz, const int *rows, const int *columns, int *iw,
                   const int *iw_size, int *keep, int *scratch, int *steps, const int *flag,
                   const int *controls, const double *real_controls, int *info, double *flops) {
  memset(info, 0, 20 * sizeof(int));
  if (*n != given_size) {
    info[0] = BAD_CALL;
    return;
  }
  for (int step = 0; step < *n; ++step) keep[step] = given_order[step], keep[*n + keep[step]] = step;
  keep[2 * *n] = 0, *steps = 1;
  info[4] = *nz + 24 * *n, info[5] = HEADER + 2 * *nz + 25 * *n;
}

VECTORISED EXPORT void ma27bd(const int *size, const int *nonzeros, const int *rows, const int *columns,
                   double *a, const int *a_size, int *iw, const int *iw_size, int *keep,
                   const int *steps, int *largest_front, int *scratch, const int *controls,
                   const double *real_controls, int *info) {
  const int n = *size, nz = *nonzeros;
  int *start = iw + HEADER, *entry = start + n + 1, *other = entry + nz, stuck = 0;
  if (!keep[2 * n]) sort_entries(n, nz, rows, columns, keep + n, start);
  Front f = {.slot = scratch, .ints = other + nz, .ints_end = iw + *iw_size, .reals = a + nz + n,
             .reals_end = a + *a_size, .threshold = real_controls[0],
             .first_multiplier = n - given_multipliers};
  memset(f.slot, -1, n * sizeof(int));
  double *diagonal = memset(a + nz, 0, n * sizeof(double));
  if (!grow(&f)) f.status = BAD_CALL;
  for (int step = 0; step < n && !f.status; ++step) {
    const int variable = keep[step], first = start[step], entries = start[step + 1] - first;
    if (f.slot[variable] < 0 &&
        eliminate_outside(&f, variable, entries, entry + first, other + first, a, diagonal))
      continue;
    int p = slot_of(&f, variable);
    row(&f, p)[p] += diagonal[variable];
    for (int k = first; k < first + entries; ++k) {
      int q = slot_of(&f, other[k]);
      row(&f, p)[q] += a[entry[k]];
      if (q != p) row(&f, q)[p] += a[entry[k]];
    }
    f.pending[f.waiting++] = p;
    try_pivot(&f, p);
    if (f.waiting < stuck) stuck = f.waiting;
    if (f.waiting >= stuck + RETRY_AFTER) retry_delayed(&f), stuck = f.waiting;
    /* So many delays mean NaN or a rank defect, and would make the sweep cubic. */
    if (f.waiting > 600) f.status = SINGULAR;
    if (given_multipliers && f.negatives > f.reached) {
      f.negatives = given_multipliers + 1, f.waiting = 0;
      break;
    }
  }
  while (!f.status && f.waiting)
    if (!retry_delayed(&f) && !f.status) f.status = SINGULAR;
  free(f.memory);
  /* IPOPT replaces iw when either array is full. */
  keep[2 * n] = f.status != INTS_FULL && f.status != REALS_FULL;
  memset(info, 0, 20 * sizeof(int));
  info[0] = f.status, info[1] = f.status == INTS_FULL ? *iw_size : *a_size, info[14] = f.negatives;
  iw[0] = (int)(f.ints - iw), iw[1] = (int)(f.reals - a), *largest_front = 1;
}

EXPORT void ma27cd(const int *n, const double *a, const int *a_size, const int *iw,
                   const int *iw_size, double *work, const int *largest_front, double *x,
                   int *scratch, const int *steps, const int *controls, const double *real_controls) {
  const int nz = iw[HEADER + *n], *first = iw + HEADER + *n + 1 + 2 * nz, *ints = first;
  const double *reals = a + nz + *n;
  while (ints < iw + iw[0]) {
    const int size = ints[0], count = ints[1], *index = ints + 4;
    const double p = x[ints[2]], q = x[ints[3]], *l = reals + 2 * size - 1;
    if (size == 1) {
      x[ints[2]] = reals[0] * p;
      for (int k = 0; k < count; ++k) x[index[k]] -= l[k] * p;
    } else {
      x[ints[2]] = reals[0] * p + reals[1] * q, x[ints[3]] = reals[1] * p + reals[2] * q;
      for (int k = 0; k < count; ++k) x[index[k]] -= l[k] * p + l[count + k] * q;
    }
    ints += count + 6, reals = l + size * count;
  }
  while (ints > first) {
    const int size = ints[-1], count = ints[-2];
    ints -= count + 6;
    for (int which = size - 1; which >= 0; --which) {
      double sum = 0;
      reals -= count;
      for (int k = 0; k < count; ++k) sum += reals[k] * x[ints[4 + k]];
      x[ints[2 + which]] -= sum;
    }
    reals -= 2 * size - 1;
  }
}
