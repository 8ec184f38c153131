/* The inner loop: call an FMU once for each row of a batch. `PythonLoop` in loop.py mirrors it. */
#include <math.h>
#include <stdbool.h>
#include <stddef.h>

enum { MOVE = 1, SETTLE = 2, READ = 4, DIRECTIONAL = 8, ADJOINT = 16 };
enum { BAD_STATUS = 1, NOT_FINITE, UNSETTLED, JUMPED };
enum { WARNING = 1, MOST_EVENT_ITERATIONS = 100 };

typedef const unsigned* Refs;
typedef void (*Function)(void);
typedef struct {
  int again, terminate, rescaled, jumped, timed;
  double when;
} EventInfo2;

typedef struct {
  void* instance;
  Function set_states, get_states, set, get, enter_event, update, leave_event, directional, adjoint;
  Refs inputs, read, varied;
  const unsigned char* actions;
  const double *points, *seeds;
  double *results, *scratch;
  size_t version, states, knowns, unknowns, n_inputs, n_read, n_varied;
  size_t period, rows, seed_width, seeds_per_point, seeds_per_step, width, fault;
} Job;

#define CALL(function, types, ...) \
  if (((int(*) types)job->function)(__VA_ARGS__) > WARNING) return BAD_STATUS

static int transfer(const Job* job, Function function, Refs refs, size_t n, double* x,
                    size_t size) {
  if (n == 0) return 0;
  int status = job->version == 2
                   ? ((int (*)(void*, Refs, size_t, double*))function)(job->instance, refs, n, x)
                   : ((int (*)(void*, Refs, size_t, double*, size_t))function)(job->instance, refs,
                                                                               n, x, size);
  return status > WARNING ? BAD_STATUS : 0;
}

static int move(const Job* job, const double* point) {
  CALL(set_states, (void*, const double*, size_t), job->instance, point, job->states);
  double* inputs = (double*)point + job->states;
  return transfer(job, job->set, job->inputs, job->n_inputs, inputs, job->knowns - job->states);
}

static int update(const Job* job, EventInfo2* info) {
  if (job->version == 2) {
    CALL(update, (void*, EventInfo2*), job->instance, info);
    return 0;
  }
  bool flag[5] = {false};
  CALL(update, (void*, bool*, bool*, bool*, bool*, bool*, double*), job->instance, flag, flag + 1,
       flag + 2, flag + 3, flag + 4, &info->when);
  info->again = flag[0], info->terminate = flag[1], info->jumped = flag[3];
  return 0;
}

/* Without an event iteration, every `if` on a state would keep the branch of an earlier point. */
static int settle(const Job* job, const double* point) {
  EventInfo2 info = {.again = 1};
  bool jumped = false;
  CALL(enter_event, (void*), job->instance);
  for (int round = 0; info.again; ++round) {
    if (update(job, &info)) return BAD_STATUS;
    if (info.terminate || round == MOST_EVENT_ITERATIONS) return UNSETTLED;
    jumped = jumped || info.jumped;
  }
  CALL(leave_event, (void*), job->instance);
  if (!jumped) return 0;
  CALL(get_states, (void*, double*, size_t), job->instance, job->scratch, job->states);
  for (size_t k = 0; k < job->states; ++k)
    if (job->scratch[k] != point[k]) return JUMPED;
  return 0;
}

static int derive(const Job* job, int action, const double* seed, double* result) {
  if (job->version == 2) {
    CALL(directional, (void*, Refs, size_t, Refs, size_t, const double*, double*), job->instance,
         job->read, job->n_read, job->varied, job->n_varied, seed, result);
    return 0;
  }
  Function function = action & ADJOINT ? job->adjoint : job->directional;
  int status =
      ((int (*)(void*, Refs, size_t, Refs, size_t, const double*, size_t, double*,
                size_t))function)(job->instance, job->read, job->n_read, job->varied, job->n_varied,
                                  seed, job->seed_width, result, job->width);
  return status > WARNING ? BAD_STATUS : 0;
}

static int step(const Job* job, size_t row, int action) {
  const double* point = job->points + row * job->knowns;
  double* result = job->results + row * job->width;
  int derived = action & (DIRECTIONAL | ADJOINT), fault = 0;
  if (action & MOVE) fault = move(job, point);
  if (!fault && action & SETTLE) fault = settle(job, point);
  if (!fault && action & READ)
    fault = transfer(job, job->get, job->read, job->n_read, derived ? job->scratch : result,
                     job->unknowns);
  size_t seed = row / job->period * job->seeds_per_point + row % job->period * job->seeds_per_step;
  if (!fault && derived) fault = derive(job, action, job->seeds + seed, result);
  for (size_t k = 0; !fault && k < job->width; ++k)
    if (!isfinite(result[k])) fault = NOT_FINITE;
  return fault;
}

/* Returns the first row that failed, or the number of rows. */
EXPORT size_t run(Job* job, size_t first) {
  for (size_t row = first; row < job->rows; ++row) {
    int action = job->actions[row % job->period] | (row == first ? MOVE | SETTLE | READ : 0);
    if ((job->fault = step(job, row, action))) return row;
  }
  return job->rows;
}
