/* The functions of FMI 3.0 for Model Exchange. */
#include <stdio.h>

static bool is_known(fmi3ValueReference vr) { return vr >= VR_KNOWNS && vr < VR_KNOWNS + KNOWNS; }
static bool is_row(fmi3ValueReference vr) { return vr >= VR_ROWS && vr < VR_ROWS + N_ROWS; }

/* Where a Float64 variable is kept, and how many elements it has. */
static double* locate(Car* car, fmi3ValueReference vr, size_t* size) {
  *size = 1;
  if (is_known(vr)) return car->knowns + (vr - VR_KNOWNS);
  if (is_row(vr)) return car->rows + (vr - VR_ROWS);
  if (vr >= VR_PARAMETERS && vr < VR_ROWS) return car->parameters + (vr - VR_PARAMETERS);
  if (vr == VR_TIME) return &car->time;
  if (vr == VR_LENGTH) return &car->track.length;
  if (vr < VR_STARTS || vr >= VR_STARTS + TABLES) return NULL;
  *size = car->track.capacity * table_width(vr - VR_STARTS);
  return car->track.tables[vr - VR_STARTS];
}

/* ---- Creation ---- */

#ifdef _WIN32
/* Paths are UTF-8, which fopen on Windows would misread beyond ASCII. */
__declspec(dllimport) int __stdcall MultiByteToWideChar(unsigned, unsigned long, const char*, int,
                                                        wchar_t*, int);

static FILE* open_file(const char* path) {
  enum { UTF8 = 65001, LONGEST = 4096 };
  wchar_t wide[LONGEST];
  return MultiByteToWideChar(UTF8, 0, path, -1, wide, LONGEST) ? _wfopen(wide, L"rb") : NULL;
}
#else
static FILE* open_file(const char* path) { return fopen(path, "rb"); }
#endif

static bool read_numbers(FILE* file, double* values, size_t count) {
  return fread(values, sizeof(double), count, file) == count;
}

/* Start values are a resource, so that one binary serves every setup and every track. */
static bool read_start(Car* car, FILE* file) {
  Track* track = &car->track;
  struct {
    double capacity, rows, closed, segments, grip_rows, length;
  } head;
  if (!read_numbers(file, car->knowns, KNOWNS) || !read_numbers(file, car->nominals, KNOWNS) ||
      !read_numbers(file, car->parameters, N_PARAMETERS) ||
      !read_numbers(file, &head.capacity, 6) ||
      !(head.capacity <= 1e8 && head.rows <= head.capacity && head.segments >= 1 &&
        head.grip_rows >= 0) ||
      !(fmax(head.segments, head.grip_rows) <= head.rows) || !resize(track, (size_t)head.capacity))
    return false;
  track->closed = head.closed, track->length = head.length;
  track->segments = (size_t)head.segments, track->grip_rows = (size_t)head.grip_rows;
  for (int table = 0; table < TABLES; ++table)
    if (!read_numbers(file, track->tables[table], (size_t)head.rows * table_width(table)))
      return false;
  return true;
}

fmi3Status fmi3Reset(fmi3Instance instance) {
  Car* car = instance;
  car->for_optimiser = car->configuring = car->initialised = car->has_road = false;
  car->time = 0, car->track.segments = car->track.grip_rows = 0;
  changed(car);
  FILE* file = open_file(car->start_file);
  bool complete = file && read_start(car, file);
  if (file) fclose(file);
  return complete ? fmi3OK : fail(car, "cannot read resources/" START_FILE);
}

void fmi3FreeInstance(fmi3Instance instance) {
  Car* car = instance;
  if (car) free(car->track.tables[0]), free(car->start_file), free(car);
}

fmi3Instance fmi3InstantiateModelExchange(fmi3String name, fmi3String token, fmi3String resources,
                                          fmi3Boolean visible, fmi3Boolean logging,
                                          fmi3InstanceEnvironment environment,
                                          fmi3LogMessageCallback log) {
  Car* car = calloc(1, sizeof(Car));
  if (!car) return NULL;
  car->environment = environment, car->log = log;
  if (!token || strcmp(token, TOKEN) || !resources) {
    fail(car, "the instantiation token is wrong, or the resource path is missing");
  } else if ((car->start_file = malloc(strlen(resources) + sizeof START_FILE + 1))) {
    sprintf(car->start_file, "%s/%s", resources, START_FILE);
    if (fmi3Reset(car) == fmi3OK) return car;
  }
  fmi3FreeInstance(car);
  return NULL;
}

/* ---- Modes. The car has no events. ---- */

const char* fmi3GetVersion(void) { return fmi3Version; }

fmi3Status fmi3SetDebugLogging(fmi3Instance instance, fmi3Boolean on, size_t n,
                               const fmi3String names[]) {
  return fmi3OK;
}

fmi3Status fmi3EnterConfigurationMode(fmi3Instance instance) {
  ((Car*)instance)->configuring = true;
  return fmi3OK;
}

fmi3Status fmi3ExitConfigurationMode(fmi3Instance instance) {
  ((Car*)instance)->configuring = false;
  return fmi3OK;
}

fmi3Status fmi3EnterInitializationMode(fmi3Instance instance, fmi3Boolean has_tolerance,
                                       fmi3Float64 tolerance, fmi3Float64 start,
                                       fmi3Boolean has_stop, fmi3Float64 stop) {
  return fmi3SetTime(instance, start);
}

fmi3Status fmi3ExitInitializationMode(fmi3Instance instance) {
  ((Car*)instance)->initialised = true;
  return fmi3OK;
}

fmi3Status fmi3EnterEventMode(fmi3Instance instance) { return fmi3OK; }
fmi3Status fmi3EnterContinuousTimeMode(fmi3Instance instance) { return fmi3OK; }
fmi3Status fmi3Terminate(fmi3Instance instance) { return fmi3OK; }

fmi3Status fmi3UpdateDiscreteStates(fmi3Instance instance, fmi3Boolean* again,
                                    fmi3Boolean* terminate, fmi3Boolean* rescaled,
                                    fmi3Boolean* jumped, fmi3Boolean* timed, fmi3Float64* when) {
  *again = *terminate = *rescaled = *jumped = *timed = false;
  return fmi3OK;
}

fmi3Status fmi3CompletedIntegratorStep(fmi3Instance instance, fmi3Boolean no_rollback,
                                       fmi3Boolean* event, fmi3Boolean* terminate) {
  *event = *terminate = false;
  return fmi3OK;
}

/* ---- Variables ---- */

fmi3Status fmi3SetTime(fmi3Instance instance, fmi3Float64 time) {
  ((Car*)instance)->time = time;
  return fmi3OK;
}

fmi3Status fmi3GetFloat64(fmi3Instance instance, const fmi3ValueReference vr[], size_t n,
                          fmi3Float64 values[], size_t room) {
  Car* car = instance;
  for (size_t k = 0, size; k < n; ++k, room -= size) {
    fmi3Status status = is_row(vr[k]) && !car->has_rows ? update_rows(car) : fmi3OK;
    const double* kept = locate(car, vr[k], &size);
    if (status) return status;
    if (!kept || size > room) return fail(car, "no such Float64 variable, or too few values");
    for (size_t element = 0; element < size; ++element) *values++ = kept[element];
  }
  return fmi3OK;
}

fmi3Status fmi3SetFloat64(fmi3Instance instance, const fmi3ValueReference vr[], size_t n,
                          const fmi3Float64 values[], size_t given) {
  Car* car = instance;
  changed(car);
  for (size_t k = 0, size; k < n; ++k, given -= size) {
    double* kept = locate(car, vr[k], &size);
    if (!kept || size > given || is_row(vr[k]) || vr[k] == VR_TIME)
      return fail(car, "no such settable Float64 variable, or too few values");
    for (size_t element = 0; element < size; ++element) kept[element] = *values++;
    if (vr[k] >= VR_LENGTH) car->has_road = false;
  }
  return given ? fail(car, "there are more values than elements") : fmi3OK;
}

fmi3Status fmi3GetBoolean(fmi3Instance instance, const fmi3ValueReference vr[], size_t n,
                          fmi3Boolean values[], size_t room) {
  const Car* car = instance;
  for (size_t k = 0; k < n; ++k)
    if (vr[k] == VR_FOR_OPTIMISER) values[k] = car->for_optimiser;
    else if (vr[k] == VR_CLOSED) values[k] = car->track.closed;
    else return fail(car, "no such Boolean variable");
  return fmi3OK;
}

fmi3Status fmi3SetBoolean(fmi3Instance instance, const fmi3ValueReference vr[], size_t n,
                          const fmi3Boolean values[], size_t given) {
  Car* car = instance;
  changed(car), car->has_road = false;
  for (size_t k = 0; k < n; ++k)
    if (vr[k] == VR_FOR_OPTIMISER && !car->initialised) car->for_optimiser = values[k];
    else if (vr[k] == VR_CLOSED) car->track.closed = values[k];
    else return fail(car, "no such Boolean variable can be set now");
  return fmi3OK;
}

fmi3Status fmi3GetUInt64(fmi3Instance instance, const fmi3ValueReference vr[], size_t n,
                         fmi3UInt64 values[], size_t room) {
  const Car* car = instance;
  for (size_t k = 0; k < n; ++k)
    if (vr[k] == VR_CAPACITY) values[k] = car->track.capacity;
    else if (vr[k] == VR_SEGMENTS) values[k] = car->track.segments;
    else if (vr[k] == VR_GRIP_ROWS) values[k] = car->track.grip_rows;
    else return fail(car, "no such UInt64 variable");
  return fmi3OK;
}

fmi3Status fmi3SetUInt64(fmi3Instance instance, const fmi3ValueReference vr[], size_t n,
                         const fmi3UInt64 values[], size_t given) {
  Car* car = instance;
  changed(car), car->has_road = false;
  for (size_t k = 0; k < n; ++k)
    if (vr[k] == VR_SEGMENTS && values[k] <= car->track.capacity) car->track.segments = values[k];
    else if (vr[k] == VR_GRIP_ROWS && values[k] <= car->track.capacity)
      car->track.grip_rows = values[k];
    else if (vr[k] != VR_CAPACITY || !car->configuring || !resize(&car->track, values[k]))
      return fail(car,
                  "a track has at most track.capacity rows, which is set in configuration mode");
  return fmi3OK;
}

/* ---- States ---- */

static fmi3Status copy_states(const Car* car, double* to, const double* from, size_t n) {
  if (n != STATES) return fail(car, "wrong number of continuous states");
  memcpy(to, from, STATES * sizeof(double));
  return fmi3OK;
}

fmi3Status fmi3SetContinuousStates(fmi3Instance instance, const fmi3Float64 x[], size_t n) {
  changed(instance);
  return copy_states(instance, ((Car*)instance)->knowns, x, n);
}

fmi3Status fmi3GetContinuousStates(fmi3Instance instance, fmi3Float64 x[], size_t n) {
  return copy_states(instance, x, ((Car*)instance)->knowns, n);
}

fmi3Status fmi3GetNominalsOfContinuousStates(fmi3Instance instance, fmi3Float64 x[], size_t n) {
  return copy_states(instance, x, ((Car*)instance)->nominals, n);
}

fmi3Status fmi3GetContinuousStateDerivatives(fmi3Instance instance, fmi3Float64 rates[], size_t n) {
  fmi3Status status = update_rows(instance);
  return status ? status : copy_states(instance, rates, ((Car*)instance)->rows, n);
}

fmi3Status fmi3GetEventIndicators(fmi3Instance instance, fmi3Float64 values[], size_t n) {
  return fmi3OK;
}

fmi3Status fmi3GetNumberOfEventIndicators(fmi3Instance instance, size_t* n) {
  *n = 0;
  return fmi3OK;
}

fmi3Status fmi3GetNumberOfContinuousStates(fmi3Instance instance, size_t* n) {
  *n = STATES;
  return fmi3OK;
}

/* ---- Derivatives, of outputs and of the states' derivatives by states and inputs ---- */

static fmi3Status check_request(const Car* car, const fmi3ValueReference unknowns[], size_t rows,
                                const fmi3ValueReference knowns[], size_t columns,
                                bool sizes_match) {
  bool valid = sizes_match;
  for (size_t i = 0; i < rows; ++i) valid = valid && (is_row(unknowns[i]) || is_known(unknowns[i]));
  for (size_t j = 0; j < columns; ++j) valid = valid && is_known(knowns[j]);
  return valid ? fmi3OK
               : fail(car, "derivatives are by states and inputs, with one value for each");
}

/* The states are outputs too. */
static double slope(const Car* car, fmi3ValueReference unknown, fmi3ValueReference known) {
  return is_row(unknown) ? car->jacobian[unknown - VR_ROWS][known - VR_KNOWNS] : unknown == known;
}

fmi3Status fmi3GetDirectionalDerivative(fmi3Instance instance, const fmi3ValueReference unknowns[],
                                        size_t rows, const fmi3ValueReference knowns[],
                                        size_t columns, const fmi3Float64 seed[], size_t n_seed,
                                        fmi3Float64 result[], size_t n_result) {
  Car* car = instance;
  fmi3Status status =
      check_request(car, unknowns, rows, knowns, columns, n_seed == columns && n_result == rows);
  if (status || (status = update_jacobian(car))) return status;
  memset(result, 0, rows * sizeof(double));
  for (size_t j = 0; j < columns; ++j)
    for (size_t i = 0; seed[j] != 0 && i < rows; ++i)
      result[i] += slope(car, unknowns[i], knowns[j]) * seed[j];
  return fmi3OK;
}

/* An optimiser asks about the core rows only and not about s, which one reverse sweep answers. */
static bool sweep(Car* car, const fmi3ValueReference unknowns[], size_t rows,
                  const fmi3ValueReference knowns[], size_t columns, const double* seed,
                  double* result) {
  double weights[N_CORE_ROWS] = {0}, gradient[KNOWNS];
  if (!car->for_optimiser || car->has_jacobian) return false;
  for (size_t j = 0; j < columns; ++j)
    if (knowns[j] == VR_KNOWNS) return false;
  for (size_t i = 0; i < rows; ++i) {
    if (unknowns[i] < VR_ROWS || unknowns[i] >= VR_ROWS + N_CORE_ROWS) return false;
    weights[unknowns[i] - VR_ROWS] += seed[i];
  }
  call(car, exact_adjoint, weights, gradient + 1);
  for (size_t j = 0; j < columns; ++j) result[j] = gradient[knowns[j] - VR_KNOWNS];
  return true;
}

fmi3Status fmi3GetAdjointDerivative(fmi3Instance instance, const fmi3ValueReference unknowns[],
                                    size_t rows, const fmi3ValueReference knowns[], size_t columns,
                                    const fmi3Float64 seed[], size_t n_seed, fmi3Float64 result[],
                                    size_t n_result) {
  Car* car = instance;
  fmi3Status status =
      check_request(car, unknowns, rows, knowns, columns, n_seed == rows && n_result == columns);
  if (status || (status = update_point(car))) return status;
  if (sweep(car, unknowns, rows, knowns, columns, seed, result)) return fmi3OK;
  if ((status = update_jacobian(car))) return status;
  memset(result, 0, columns * sizeof(double));
  for (size_t i = 0; i < rows; ++i)
    for (size_t j = 0; seed[i] != 0 && j < columns; ++j)
      result[j] += seed[i] * slope(car, unknowns[i], knowns[j]);
  return fmi3OK;
}
