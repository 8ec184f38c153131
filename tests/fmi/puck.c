/* A point mass on a plane, as an FMI 2 FMU of scalars or an FMI 3 FMU of arrays (FMI3 defined).
   The parameter `fault` makes it misbehave, mostly above the speed `threshold`. */
#include <math.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { V, ODOMETER, PUSH, SIDE, FX, FY, FZ, FACTOR, KNOWNS };
enum { DER_V = KNOWNS, DER_ODOMETER, YAW_RATE, GRIP, AX, MASS, MU, THRESHOLD, WEIGHT, REALS };
enum {
  NONE,
  NOT_A_NUMBER,
  STATUS,
  CRASH,
  HANG,
  HYSTERESIS,
  WRONG_SLOPE,
  WRONG_IN_BAND,
  CLOCK,
  TIME_EVENT,
  JUMP,
  CHATTER,
  NOISE,
  SWITCH,
  HIDDEN_IN_BAND,
  REFUSES,
  SLOPES_CRASH
};

typedef struct {
  double r[REALS], time;
  int fault;
  bool high, spoilt;
} Puck;
typedef const unsigned* Refs;

static double extra_grip(const Puck* p, double v) {
  double over = v - p->r[THRESHOLD];
  if (p->fault == CLOCK) return 1e-3 * p->time;
  if (p->fault == HYSTERESIS) return p->high ? 0.1 : 0;
  if (p->fault == NOISE) return 1e-10 * sin(1e13 * v);
  return p->fault == SWITCH && p->high ? 1e-3 * over * over : 0;
}

static bool in_band(const Puck* p) { return fabs(p->r[V] - p->r[THRESHOLD]) < 0.01; }

static void compute(const Puck* p, double* r) {
  double load = r[MASS] * 9.81 - r[FZ], most = (r[MU] * r[FACTOR] + extra_grip(p, r[V])) * load;
  r[AX] = r[DER_V] = (r[PUSH] + r[FX]) / r[MASS];
  if (p->fault == HIDDEN_IN_BAND && in_band(p)) r[DER_V] += 1e-4 * r[SIDE];
  r[DER_ODOMETER] = r[V];
  r[YAW_RATE] = (r[SIDE] + r[FY]) / (r[MASS] * r[V]);
  r[GRIP] = (r[PUSH] * r[PUSH] + r[SIDE] * r[SIDE]) / (most * most);
  r[WEIGHT] = r[MASS] * 9.81;
}

static int evaluate(Puck* p) {
  compute(p, p->r);
  if (p->fault == CHATTER) puts("chatter"), fflush(stdout);
  if (p->r[V] > p->r[THRESHOLD]) {
    if (p->fault == CRASH) puts("about to crash"), fflush(stdout), raise(SIGSEGV);
    while (p->fault == HANG) *(volatile double*)&p->time += 1;
    if (p->fault == STATUS) puts("too fast for the tyre table"), fflush(stdout);
    p->spoilt |= p->fault == STATUS || p->fault == NOT_A_NUMBER;
  }
  /* Only a reset clears a failure, as with a solver that starts from its last answer. */
  if (p->spoilt) p->r[GRIP] = NAN;
  return p->spoilt && p->fault == STATUS ? 3 : 0;
}

/* In FMI 3 the states, their derivatives, the controls and the force are each one array. */
static int width(unsigned vr) {
#ifdef FMI3
  return vr == FX ? 3 : vr == V || vr == PUSH || vr == DER_V ? 2 : 1;
#else
  return 1;
#endif
}

static int gather(const double* r, Refs vr, size_t n, double* values) {
  for (size_t k = 0; k < n; values += width(vr[k++])) memcpy(values, r + vr[k], 8 * width(vr[k]));
  return 0;
}

static int scatter(double* r, Refs vr, size_t n, const double* values) {
  for (size_t k = 0; k < n; values += width(vr[k++])) memcpy(r + vr[k], values, 8 * width(vr[k]));
  return 0;
}

static int directional(Puck* p, Refs unknowns, size_t m, Refs knowns, size_t n, const double* seed,
                       double* out) {
  double d[REALS] = {0}, up[REALS], down[REALS], h = 1e-4;
  if (p->fault == SLOPES_CRASH) raise(SIGSEGV);
  scatter(d, knowns, n, seed);
  if (p->fault == WRONG_SLOPE || (p->fault == WRONG_IN_BAND && in_band(p))) d[SIDE] *= 1.5;
  for (int k = 0; k < REALS; ++k) up[k] = p->r[k] + h * d[k], down[k] = p->r[k] - h * d[k];
  compute(p, up), compute(p, down);
  for (int k = 0; k < REALS; ++k) d[k] = (up[k] - down[k]) / (2 * h);
  return gather(d, unknowns, m, out);
}

/* A reset keeps the parameters, as in tools that hold them in static memory. */
static int reset(Puck* p) { return p->spoilt = p->high = p->time = 0; }

static void* create(void) {
  Puck* p = calloc(1, sizeof(Puck));
  p->r[V] = 10, p->r[FACTOR] = 1, p->r[MASS] = 100, p->r[MU] = 1, p->r[THRESHOLD] = 1000;
  return p;
}

static bool event(Puck* p) {
  double over = p->r[V] - p->r[THRESHOLD];
  p->high = p->fault == HYSTERESIS && fabs(over) < 2 ? p->high : over > 0;
  if (p->fault == JUMP && over > 0) p->r[V] -= over;
  return p->fault == JUMP && over > 0;
}

#ifdef FMI3
#define FMI(name) EXPORT int fmi3##name
EXPORT void* fmi3InstantiateModelExchange() { return create(); }
FMI(GetFloat64)(Puck* p, Refs vr, size_t n, double* x) {
  return evaluate(p) + gather(p->r, vr, n, x);
}
FMI(SetFloat64)(Puck* p, Refs vr, size_t n, const double* x) { return scatter(p->r, vr, n, x); }
FMI(SetInt32)(Puck* p, Refs vr, size_t n, const int* x) { return p->fault = *x, 0; }
FMI(UpdateDiscreteStates)(Puck* p, bool* again, bool* end, bool* scaled, bool* jumped, bool* timed,
                          double* when) {
  *jumped = event(p), *timed = p->fault == TIME_EVENT, *when = 0.01;
  return *again = *end = *scaled = 0;
}
FMI(GetDirectionalDerivative)(Puck* p, Refs u, size_t m, Refs k, size_t n, const double* seed,
                              size_t size, double* out) {
  return directional(p, u, m, k, n, seed, out);
}
#else
#define FMI(name) EXPORT int fmi2##name
typedef struct {
  int again, end, scaled, jumped, timed;
  double when;
} EventInfo;
EXPORT void* fmi2Instantiate() { return create(); }
FMI(SetupExperiment)() { return 0; }
FMI(GetReal)(Puck* p, Refs vr, size_t n, double* x) { return evaluate(p) + gather(p->r, vr, n, x); }
FMI(SetReal)(Puck* p, Refs vr, size_t n, const double* x) { return scatter(p->r, vr, n, x); }
FMI(SetInteger)(Puck* p, Refs vr, size_t n, const int* x) { return p->fault = *x, 0; }
FMI(NewDiscreteStates)(Puck* p, EventInfo* info) {
  *info = (EventInfo){.jumped = event(p), .timed = p->fault == TIME_EVENT, .when = 0.01};
  return 0;
}
FMI(GetDirectionalDerivative)(Puck* p, Refs u, size_t m, Refs k, size_t n, const double* seed,
                              double* out) {
  return directional(p, u, m, k, n, seed, out);
}
#endif

FMI(Reset)(Puck* p) { return reset(p); }
FMI(EnterInitializationMode)() { return 0; }
FMI(ExitInitializationMode)(Puck* p) {
  return p->fault == REFUSES ? puts("no licence"), fflush(stdout), 3 : 0;
}
FMI(EnterEventMode)() { return 0; }
FMI(EnterContinuousTimeMode)() { return 0; }
FMI(SetTime)(Puck* p, double time) { return p->time = time, 0; }
FMI(SetContinuousStates)(Puck* p, const double* x) {
  return p->r[V] = x[0], p->r[ODOMETER] = x[1], 0;
}
FMI(GetContinuousStates)(Puck* p, double* x) { return x[0] = p->r[V], x[1] = p->r[ODOMETER], 0; }
