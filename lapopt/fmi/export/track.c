/* The track: its splines and grip map, and the road about one station. */
#include <math.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

enum { TERMS = 6, SURFACE_SIZE = 1 + N_CHANNELS * TERMS, GRIP_SIZE = ROAD_SIZE - SURFACE_SIZE };

/* A track's tables: where each segment starts, a matrix for each spline, and the grip map. */
enum { STARTS, GRIP = 1 + N_CHANNELS, TABLES };

typedef struct {
  size_t capacity, segments, grip_rows;
  double length, *tables[TABLES];
  bool closed;
} Track;

static size_t table_width(int table) {
  return table == STARTS ? 1 : table == GRIP ? GRIP_SIZE : TERMS;
}

static bool resize(Track* track, size_t capacity) {
  if (capacity < 1 || capacity > 100000000) return false;
  double *before = track->tables[0], *next = calloc(capacity * ROAD_SIZE, sizeof(double));
  if (!next) return false;
  if (track->segments > capacity) track->segments = capacity;
  if (track->grip_rows > capacity) track->grip_rows = capacity;
  for (int table = 0; table < TABLES; next += capacity * table_width(table++)) {
    size_t rows = table == GRIP ? track->grip_rows : track->segments;
    if (rows) memcpy(next, track->tables[table], rows * table_width(table) * sizeof(double));
    track->tables[table] = next;
  }
  free(before);
  track->capacity = capacity;
  return true;
}

/* Constant time on uniform knots, and a binary search otherwise. */
static size_t segment_at(const Track* track, double s) {
  const double* starts = track->tables[STARTS];
  size_t last = track->segments - 1, low = (size_t)(s / track->length * track->segments),
         high = last;
  if (low < last && starts[low] <= s && s < starts[low + 1]) return low;
  for (low = 0; low < high;) {
    size_t middle = (low + high + 1) / 2;
    if (starts[middle] <= s) low = middle;
    else high = middle - 1;
  }
  return low;
}

static void shift(double* terms, double offset) {
  for (int done = 0; done < TERMS - 1; ++done)
    for (int power = TERMS - 2; power >= done; --power) terms[power] += offset * terms[power + 1];
}

/* The grip map's rows are evenly spread over the length, and linear in between. */
static void look_up_grip(const Track* track, double s, double* grip, double* rate) {
  double density = (track->grip_rows - 1) / track->length;
  size_t before = (size_t)fmin(s * density, track->grip_rows - 2);
  const double* row = track->tables[GRIP] + before * GRIP_SIZE;
  for (int k = 0; k < GRIP_SIZE; ++k) {
    double change = row[GRIP_SIZE + k] - row[k];
    grip[k] = row[k] + (s * density - before) * change, rate[k] = density * change;
  }
}

/* The road about s, and its derivative by s: the splines' Taylor coefficients, then the grip.
   An open track goes on along its end tangents. */
static void look_up(const Track* track, double s, double* road, double* rate) {
  double inside = track->closed ? s - track->length * floor(s / track->length) : s;
  inside = fmin(fmax(inside, 0), track->length);
  bool beyond = !track->closed && fabs(s - inside) > 1e-12 * track->length;
  size_t segment = segment_at(track, inside);
  memset(road, 0, ROAD_SIZE * sizeof(double)), memset(rate, 0, ROAD_SIZE * sizeof(double));
  if (track->grip_rows > 1) look_up_grip(track, inside, road + SURFACE_SIZE, rate + SURFACE_SIZE);
  if (beyond) memset(rate, 0, ROAD_SIZE * sizeof(double));
  road[0] = s, rate[0] = 1;
  for (int channel = 0; channel < N_CHANNELS; ++channel) {
    double* terms = road + 1 + channel * TERMS;
    memcpy(terms, track->tables[1 + channel] + segment * TERMS, TERMS * sizeof(double));
    shift(terms, inside - track->tables[STARTS][segment]);
    if (beyond)
      memset(terms + 2, 0, (TERMS - 2) * sizeof(double)), terms[0] += (s - inside) * terms[1];
    for (int power = 1; power < TERMS; ++power)
      rate[channel * TERMS + power] = power * terms[power];
  }
}
