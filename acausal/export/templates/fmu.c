/* The FMI 3.0 interface of ${name}. Co-simulation is the model's own `advance`. */
#include "${name}.c"

#include <stdlib.h>

#include "fmi3Functions.h"

#if defined(__GNUC__)
#pragma GCC diagnostic ignored "-Wunused-parameter" /* The standard fixes the signatures. */
#endif

enum { INDICATORS = CONTACTS + SWITCHES, FIRST_OFFSET = FIRST_SWITCH + SWITCHES };
typedef enum { TIME, PARAMETER, CALCULATED, INPUT, VARIABLE, INDICATOR } Kind;
typedef struct { Kind kind; long index, start; int whole; } Reference;

$tables
enum { REFERENCES = sizeof references / sizeof *references - 1 };

/* Everything that fmi3GetFMUState saves. */
typedef struct {
  Model model;
  double crossed[INDICATORS + 1]; /* The indicators on entering event mode. */
  double first_inputs[INPUTS + 1];
  int has_rate[SIGNALS + 1];
  int running; /* Initialisation is over. */
} State;

typedef struct {
  State state;
  Model view; /* The model with what has been set since, for reading without side effects. */
  int exchange, may_return_early, view_is_current, inputs_were_set;
  fmi3InstanceEnvironment environment;
  fmi3LogMessageCallback log;
} Instance;

static const char token[] = $token;

static fmi3Status complain(Instance *c, fmi3Status status, const char *message) {
  if (c && c->log) c->log(c->environment, status, "logStatusError", message);
  return status;
}

static fmi3Status verdict(Instance *c, const Model *m, int status) {
  return status < 0 ? complain(c, fmi3Error, m->message) : fmi3OK;
}

/* The model, to be changed. */
static Model *model(fmi3Instance instance) {
  Instance *c = instance;
  c->view_is_current = 0;
  return &c->state.model;
}

static double *numbers(void *structure) { return structure; }

/* In model exchange: make the model consistent with the time, states and inputs that were set. */
static fmi3Status evaluate(Instance *c) {
  State *s = &c->state;
  Model *m = &s->model;
  if (c->inputs_were_set) {
    double inputs[INPUTS + 1] = {0};
    if (read_input_values(m, inputs)) return verdict(c, m, BAD_VALUE);
    for (long i = 0; i < SIGNALS; i++) {
      const Signal *signal = &signals[i];
      if (signal->rate < 0) continue;
      s->has_rate[i] |= inputs[signal->rate] != 0;
      if (!s->has_rate[i] && inputs[signal->input] != s->first_inputs[signal->input]) {
        return complain(c, fmi3Error, missing_rates[i]);
      }
    }
    feed_signals(m, inputs, -1);
    c->inputs_were_set = 0;
  }
  return solve_loops(m) ? complain(c, fmi3Discard, m->message) : fmi3OK;
}

static fmi3Status update_view(Instance *c) {
  Model *view = &c->view;
  int status = OK;
  if (c->view_is_current) return fmi3OK;
  if (c->state.running && c->exchange) {
    const fmi3Status found = evaluate(c);
    if (found != fmi3OK) return found;
  }
  memcpy(view, &c->state.model, offsetof(Model, own.work));
  if (!c->state.running) {
    status = begin(view);
  } else if (c->exchange) {
    status = publish(view, retune(view, 1));
  } else if (view->own.ended != FAILED) {
    status = advance(view, view->own.elapsed);
  }
  c->view_is_current = status >= 0;
  return verdict(c, view, status);
}

static fmi3Status get(Instance *c, fmi3ValueReference reference, int whole, double *value) {
  const Reference *r = &references[reference < REFERENCES ? reference : REFERENCES];
  Model *m = &c->state.model;
  double indicators[INDICATORS + 1];
  fmi3Status status;
  if (reference >= REFERENCES || r->whole != whole) return complain(c, fmi3Error, "No such variable.");
  if (r->kind == TIME) *value = c->state.running ? m->own.origin + m->own.elapsed : m->time;
  else if (r->kind == PARAMETER) *value = numbers(&m->parameters)[r->index];
  else if (r->kind == INPUT) *value = numbers(&m->inputs)[r->index];
  else if (r->start >= 0 && !c->state.running) *value = numbers(&m->start)[r->start];
  else if ((status = update_view(c)) != fmi3OK) return status;
  else if (r->kind == CALCULATED) *value = c->view.own.p[r->index];
  else if (r->kind == VARIABLE) *value = numbers(&c->view.outputs)[r->index];
  else run(&c->view, ${name}_kernel_indicators, 0, indicators, 0, 0), *value = indicators[r->index];
  return fmi3OK;
}

static fmi3Status set(Instance *c, fmi3ValueReference reference, int whole, double value) {
  const Reference *r = &references[reference < REFERENCES ? reference : REFERENCES];
  Model *m = model(c);
  if (reference >= REFERENCES || r->whole != whole) return complain(c, fmi3Error, "No such variable.");
  if (r->kind == PARAMETER) numbers(&m->parameters)[r->index] = value;
  else if (r->kind == INPUT) numbers(&m->inputs)[r->index] = value, c->inputs_were_set = 1;
  else if (r->start >= 0 && !c->state.running) numbers(&m->start)[r->start] = value;
  else return complain(c, fmi3Error, "Only parameters, inputs and, before the run, start values can be set.");
  return fmi3OK;
}

static fmi3Instance instantiate(
    fmi3String given, fmi3InstanceEnvironment environment, fmi3LogMessageCallback log, int exchange, int early) {
  Instance *c;
  if (!given || strcmp(given, token)) {
    if (log) log(environment, fmi3Error, "logStatusError", "The instantiation token is of another model.");
    return NULL;
  }
  if (!(c = calloc(1, sizeof *c))) return NULL;
  c->environment = environment, c->log = log, c->exchange = exchange, c->may_return_early = early;
  preset(&c->state.model);
  return c;
}

/* Common functions */

const char *fmi3GetVersion(void) { return fmi3Version; }

fmi3Status fmi3SetDebugLogging(fmi3Instance c, fmi3Boolean on, size_t n, const fmi3String categories[]) {
  return fmi3OK; /* Only errors are logged, and always. */
}

fmi3Instance fmi3InstantiateModelExchange(fmi3String name, fmi3String given, fmi3String resources,
    fmi3Boolean visible, fmi3Boolean logging, fmi3InstanceEnvironment environment, fmi3LogMessageCallback log) {
  return instantiate(given, environment, log, 1, 0);
}

fmi3Instance fmi3InstantiateCoSimulation(fmi3String name, fmi3String given, fmi3String resources,
    fmi3Boolean visible, fmi3Boolean logging, fmi3Boolean event_mode, fmi3Boolean early_return,
    const fmi3ValueReference required[], size_t n, fmi3InstanceEnvironment environment,
    fmi3LogMessageCallback log, fmi3IntermediateUpdateCallback update) {
  if (!event_mode) return instantiate(given, environment, log, 0, early_return);
  if (log) log(environment, fmi3Error, "logStatusError", "Co-simulation handles events itself, with no event mode.");
  return NULL;
}

fmi3Instance fmi3InstantiateScheduledExecution(fmi3String name, fmi3String given, fmi3String resources,
    fmi3Boolean visible, fmi3Boolean logging, fmi3InstanceEnvironment environment, fmi3LogMessageCallback log,
    fmi3ClockUpdateCallback update, fmi3LockPreemptionCallback lock, fmi3UnlockPreemptionCallback unlock) {
  return NULL;
}

void fmi3FreeInstance(fmi3Instance c) { free(c); }

fmi3Status fmi3EnterInitializationMode(fmi3Instance c, fmi3Boolean has_tolerance, fmi3Float64 tolerance,
    fmi3Float64 start, fmi3Boolean has_stop, fmi3Float64 stop) {
  model(c)->time = start;
  return fmi3OK;
}

fmi3Status fmi3ExitInitializationMode(fmi3Instance instance) {
  Instance *c = instance;
  Model *m = model(c);
  int status;
  for (long i = 0; i < SIGNALS && !c->exchange; i++) {
    if (signals[i].rate >= 0) numbers(&m->inputs)[signals[i].rate] = 0;
  }
  status = begin(m);
  memcpy(c->state.first_inputs, &m->inputs, INPUTS * sizeof(double));
  c->state.running = status >= 0, c->inputs_were_set = 1;
  return verdict(c, m, status);
}

fmi3Status fmi3Terminate(fmi3Instance c) { return fmi3OK; }

fmi3Status fmi3Reset(fmi3Instance c) {
  memset(&((Instance *)c)->state, 0, sizeof(State));
  preset(model(c));
  return fmi3OK;
}

#define ACCESS(Type, whole) \
  fmi3Status fmi3Get##Type(fmi3Instance c, const fmi3ValueReference r[], size_t n, fmi3##Type v[], size_t count) { \
    fmi3Status status = n == count ? fmi3OK : complain(c, fmi3Error, "Each variable is one number."); \
    double value = 0; \
    for (size_t i = 0; i < n && !status; i++) { \
      status = get(c, r[i], whole, &value); \
      v[i] = (fmi3##Type)(whole ? floor(value + 0.5) : value); \
    } \
    return status; \
  } \
  fmi3Status fmi3Set##Type( \
      fmi3Instance c, const fmi3ValueReference r[], size_t n, const fmi3##Type v[], size_t count) { \
    fmi3Status status = n == count ? fmi3OK : complain(c, fmi3Error, "Each variable is one number."); \
    for (size_t i = 0; i < n && !status; i++) status = set(c, r[i], whole, v[i]); \
    return status; \
  }
ACCESS(Float64, 0)
ACCESS(Int32, 1)

fmi3Status fmi3GetFMUState(fmi3Instance c, fmi3FMUState *saved) {
  if (!*saved && !(*saved = malloc(sizeof(State)))) return complain(c, fmi3Error, "Out of memory.");
  memcpy(*saved, &((Instance *)c)->state, sizeof(State));
  return fmi3OK;
}

fmi3Status fmi3SetFMUState(fmi3Instance instance, fmi3FMUState saved) {
  Instance *c = instance;
  memcpy(&c->state, saved, sizeof(State));
  c->view_is_current = 0, c->inputs_were_set = 1;
  return fmi3OK;
}

fmi3Status fmi3FreeFMUState(fmi3Instance c, fmi3FMUState *saved) {
  if (saved) free(*saved), *saved = NULL;
  return fmi3OK;
}

/* Model exchange */

static fmi3Status compute(Instance *c, Kernel *kernel, double *values, size_t n, size_t expected) {
  fmi3Status status;
  if (n != expected) return complain(c, fmi3Error, "The array has the wrong length.");
  if (!c->state.running) {
    if ((status = update_view(c)) == fmi3OK) run(&c->view, kernel, 0, values, 0, 0);
  } else if ((status = evaluate(c)) == fmi3OK) {
    run(&c->state.model, kernel, 0, values, 0, 0);
  }
  return status;
}

fmi3Status fmi3GetContinuousStateDerivatives(fmi3Instance c, fmi3Float64 values[], size_t n) {
  return compute(c, ${name}_kernel_rates, values, n, STATES);
}

fmi3Status fmi3GetEventIndicators(fmi3Instance c, fmi3Float64 values[], size_t n) {
  return compute(c, ${name}_kernel_indicators, values, n, INDICATORS);
}

fmi3Status fmi3EnterEventMode(fmi3Instance c) {
  return fmi3GetEventIndicators(c, ((Instance *)c)->state.crossed, INDICATORS) ? fmi3Error : fmi3OK;
}

fmi3Status fmi3UpdateDiscreteStates(fmi3Instance instance, fmi3Boolean *again, fmi3Boolean *terminate,
    fmi3Boolean *nominals_changed, fmi3Boolean *states_changed, fmi3Boolean *has_next, fmi3Float64 *next) {
  Instance *c = instance;
  Model *m = model(c);
  const double slack = round_off(m) + 2e-9 * fabs(m->own.elapsed); /* Importers merge nearby times. */
  double before[STATES + 1] = {0}, fired[SWITCHES + 1] = {0}, *crossed = c->state.crossed, *y = m->own.y;
  int status = m->own.ended;
  if (evaluate(c)) return fmi3Error;
  copy(before, y, STATES);
  /* Sliding friction that the solver has taken past rest is at rest, however far it overshot. */
  for (long i = 0; i < CONTACTS; i++) {
    if (y[STATES + i] != 0 && crossed[i] < 0) y[FIRST_OFFSET + i] -= crossed[i];
  }
  for (long i = 0; i < SWITCHES; i++) fired[i] = crossed[CONTACTS + i] <= 0;
  if (status == OK) status = retune(m, 1);
  if (status == OK) {
    note_steady(m);
    pass_rows(m, slack);
    status = resettle(m, 1, fired);
  }
  for (long i = 0; i < INDICATORS; i++) crossed[i] = 1;
  if (status == STOPPED) m->own.ended = STOPPED;
  *again = *nominals_changed = fmi3False;
  *terminate = status == STOPPED;
  *states_changed = !same(before, y, STATES);
  *next = m->own.origin + next_break(m, slack);
  *has_next = *next < HUGE_VAL;
  return verdict(c, m, status);
}

fmi3Status fmi3EnterContinuousTimeMode(fmi3Instance c) { return fmi3OK; }

fmi3Status fmi3CompletedIntegratorStep(
    fmi3Instance c, fmi3Boolean final, fmi3Boolean *event, fmi3Boolean *terminate) {
  double indicators[INDICATORS + 1];
  *event = *terminate = fmi3False;
  if (fmi3GetEventIndicators(c, indicators, INDICATORS)) return fmi3Error;
  for (long i = 0; i < INDICATORS; i++) *event |= indicators[i] < 0;
  return fmi3OK;
}

fmi3Status fmi3SetTime(fmi3Instance c, fmi3Float64 time) {
  Model *m = model(c);
  move_to(m, time - m->own.origin);
  for (long i = 0; i < SIGNALS; i++) ((Instance *)c)->inputs_were_set |= signals[i].rate >= 0;
  return fmi3OK;
}

fmi3Status fmi3SetContinuousStates(fmi3Instance c, const fmi3Float64 values[], size_t n) {
  if (n != STATES) return complain(c, fmi3Error, "The array has the wrong length.");
  copy(model(c)->own.y, values, STATES);
  return fmi3OK;
}

fmi3Status fmi3GetContinuousStates(fmi3Instance instance, fmi3Float64 values[], size_t n) {
  Instance *c = instance;
  if (n != STATES) return complain(c, fmi3Error, "The array has the wrong length.");
  if (!c->state.running && update_view(c)) return fmi3Error;
  copy(values, c->state.running ? c->state.model.own.y : c->view.own.y, STATES);
  return fmi3OK;
}

fmi3Status fmi3GetNominalsOfContinuousStates(fmi3Instance c, fmi3Float64 values[], size_t n) {
  if (n != STATES) return complain(c, fmi3Error, "The array has the wrong length.");
  copy(values, nominals, STATES);
  return fmi3OK;
}

fmi3Status fmi3GetNumberOfEventIndicators(fmi3Instance c, size_t *n) { return *n = INDICATORS, fmi3OK; }

fmi3Status fmi3GetNumberOfContinuousStates(fmi3Instance c, size_t *n) { return *n = STATES, fmi3OK; }

/* Co-simulation */

fmi3Status fmi3DoStep(fmi3Instance c, fmi3Float64 time, fmi3Float64 step, fmi3Boolean final,
    fmi3Boolean *event, fmi3Boolean *terminate, fmi3Boolean *early, fmi3Float64 *reached) {
  Model *m = model(c);
  int status;
  if (!(fabs(time - m->time) <= 1e-5 * fabs(step) + 1e3 * round_off(m))) {
    return complain(c, fmi3Error, "A step must begin where the last one ended.");
  }
  status = advance(m, time - m->own.origin + step);
  *event = fmi3False;
  *terminate = status == STOPPED;
  *early = *terminate && ((Instance *)c)->may_return_early;
  *reached = m->time;
  return verdict(c, m, status);
}

/* The standard asks for every function, even those of capabilities that the description does not claim. */

#define ABSENT(function, ...) \
  fmi3Status function(fmi3Instance c, __VA_ARGS__) { return complain(c, fmi3Error, #function " is not supported."); }
#define NO_VARIABLES(function, ...) \
  fmi3Status function(fmi3Instance c, const fmi3ValueReference r[], size_t n, __VA_ARGS__) { \
    return n ? complain(c, fmi3Error, "No such variable.") : fmi3OK; \
  }
#define NO_TYPE(Type) \
  NO_VARIABLES(fmi3Get##Type, fmi3##Type v[], size_t count) \
  NO_VARIABLES(fmi3Set##Type, const fmi3##Type v[], size_t count)
#define NO_DERIVATIVE(function) \
  ABSENT(function, const fmi3ValueReference a[], size_t na, const fmi3ValueReference b[], size_t nb, \
      const fmi3Float64 seed[], size_t ns, fmi3Float64 result[], size_t nr)

NO_TYPE(Float32) NO_TYPE(Int8) NO_TYPE(UInt8) NO_TYPE(Int16) NO_TYPE(UInt16) NO_TYPE(UInt32)
NO_TYPE(Int64) NO_TYPE(UInt64) NO_TYPE(Boolean) NO_TYPE(String)
NO_VARIABLES(fmi3GetBinary, size_t sizes[], fmi3Binary v[], size_t count)
NO_VARIABLES(fmi3SetBinary, const size_t sizes[], const fmi3Binary v[], size_t count)
NO_VARIABLES(fmi3GetClock, fmi3Clock v[])
NO_VARIABLES(fmi3SetClock, const fmi3Clock v[])
NO_VARIABLES(fmi3GetIntervalDecimal, fmi3Float64 v[], fmi3IntervalQualifier q[])
NO_VARIABLES(fmi3GetIntervalFraction, fmi3UInt64 a[], fmi3UInt64 b[], fmi3IntervalQualifier q[])
NO_VARIABLES(fmi3GetShiftDecimal, fmi3Float64 v[])
NO_VARIABLES(fmi3GetShiftFraction, fmi3UInt64 a[], fmi3UInt64 b[])
NO_VARIABLES(fmi3SetIntervalDecimal, const fmi3Float64 v[])
NO_VARIABLES(fmi3SetIntervalFraction, const fmi3UInt64 a[], const fmi3UInt64 b[])
NO_VARIABLES(fmi3SetShiftDecimal, const fmi3Float64 v[])
NO_VARIABLES(fmi3SetShiftFraction, const fmi3UInt64 a[], const fmi3UInt64 b[])
NO_VARIABLES(fmi3GetOutputDerivatives, const fmi3Int32 orders[], fmi3Float64 v[], size_t count)
NO_DERIVATIVE(fmi3GetDirectionalDerivative)
NO_DERIVATIVE(fmi3GetAdjointDerivative)
ABSENT(fmi3GetNumberOfVariableDependencies, fmi3ValueReference r, size_t *n)
ABSENT(fmi3GetVariableDependencies, fmi3ValueReference r, size_t a[], fmi3ValueReference b[], size_t i[],
    fmi3DependencyKind kinds[], size_t n)
ABSENT(fmi3SerializedFMUStateSize, fmi3FMUState saved, size_t *size)
ABSENT(fmi3SerializeFMUState, fmi3FMUState saved, fmi3Byte bytes[], size_t size)
ABSENT(fmi3DeserializeFMUState, const fmi3Byte bytes[], size_t size, fmi3FMUState *saved)
ABSENT(fmi3ActivateModelPartition, fmi3ValueReference clock, fmi3Float64 time)
fmi3Status fmi3EnterConfigurationMode(fmi3Instance c) { return complain(c, fmi3Error, "Nothing to configure."); }
fmi3Status fmi3ExitConfigurationMode(fmi3Instance c) { return complain(c, fmi3Error, "Nothing to configure."); }
fmi3Status fmi3EnterStepMode(fmi3Instance c) { return complain(c, fmi3Error, "There is no event mode to leave."); }
fmi3Status fmi3EvaluateDiscreteStates(fmi3Instance c) { return fmi3OK; }
