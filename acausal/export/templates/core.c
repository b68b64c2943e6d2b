/* Starts and runs ${name}. The mathematics is in ${name}_equations.c. */
#include "${name}.h"

#include <float.h>
#include <math.h>
#include <string.h>

${private}typedef ${name}_instance Model;
enum { OK = ${NAME}_OK, STOPPED = ${NAME}_STOPPED, BAD_VALUE = ${NAME}_BAD_VALUE, FAILED = ${NAME}_FAILED };

/* y holds the states, the modes, the offsets of the event indicators and a log; z the unknowns of
 * loops; w the signals' values and then their slopes. */
enum {
  NY = $y, NZ = $z, STATES = $states, SIGNALS = $signals, PEAKS = $peaks, STEADY = $steady,
  PARAMETERS = $parameters, STARTS = $starts, INPUTS = $inputs, OUTPUTS = $outputs, LIMITS = $limit_count,
  CONTACTS = $contacts, MODES = $modes, SWITCHES = $switches, FIRST_SWITCH = $first_switch,
  EVENT_TIME = $event_time, STATUS = $status, HAS_EVENTS = $has_events
};

typedef struct { long index; double low, high; int whole; const char *message; } Limit;
typedef struct {
  long input, rate; /* Places among the inputs, or -1. */
  int ramped;       /* The model differentiates it, so it may not jump. */
  int sensitive;    /* It can change the modes or the loops. */
  long rows;        /* Of its series. */
  const double (*series)[3]; /* Time, value, and the slope after it. */
} Signal;

/* Each table ends in a spare entry, as C has no empty arrays. */
$tables

typedef int Kernel(const double **arg, double **res, long long *iw, double *w, int mem);
$kernels

static int run(Model *m, Kernel *kernel, const double *extra, double *a, double *b, double *c) {
  const double t = m->own.origin + m->own.elapsed;
  const double *arg[$arguments];
  double *res[$results + 3];
  arg[0] = &t, arg[1] = m->own.y, arg[2] = m->own.z, arg[3] = m->own.p, arg[4] = m->own.w, arg[5] = extra;
  res[0] = a, res[1] = b, res[2] = c;
  return kernel(arg, res, m->own.integers, m->own.work, 0);
}

static int report(Model *m, int status, const char *message) {
  size_t n = strlen(message);
  if (n >= sizeof m->message) {
    for (n = sizeof m->message - 1; (message[n] & 0xC0) == 0x80;) n--; /* Cut between characters. */
  }
  memcpy(m->message, message, n);
  m->message[n] = 0;
  return status;
}

static void copy(double *to, const double *from, long n) {
  for (long i = 0; i < n; i++) to[i] = from[i];
}

static int same(const double *a, const double *b, long n) {
  for (long i = 0; i < n; i++) {
    if (a[i] != b[i]) return 0;
  }
  return 1;
}

static int all_finite(const double *values, long n) {
  for (long i = 0; i < n; i++) {
    if (!(fabs(values[i]) <= DBL_MAX)) return 0;
  }
  return 1;
}

static int check(Model *m, const double *values, const Limit *limits, long n) {
  for (long i = 0; i < n; i++) {
    const double value = values[limits[i].index];
    if (!(value >= limits[i].low && value <= limits[i].high) || (limits[i].whole && value != floor(value))) {
      return report(m, BAD_VALUE, limits[i].message);
    }
  }
  return OK;
}

/* Compute all parameters from those that can be set. */
static int tune(Model *m) {
  double given[PARAMETERS + 1], fault;
  memcpy(given, &m->parameters, PARAMETERS * sizeof(double));
  given[PARAMETERS] = m->own.origin;
  m->own.tuned[PARAMETERS] = NAN; /* Until these are accepted. */
  run(m, ${name}_kernel_parameters, given, m->own.p, 0, 0);
  if (check(m, m->own.p, parameter_limits, LIMITS)) return BAD_VALUE;
  run(m, ${name}_kernel_fault, 0, &fault, 0, 0);
  if (fault) return report(m, BAD_VALUE, parameter_faults[(long)fault - 1]);
  run(m, ${name}_kernel_peaks, 0, m->own.peaks, 0, 0);
  copy(m->own.tuned, given, PARAMETERS + 1);
  return OK;
}

/* Times closer than this count as the same. */
static double round_off(const Model *m) {
  return 4 * DBL_EPSILON * (fabs(m->own.origin) + fabs(m->own.elapsed));
}

/* Go on from here along the signals' present values and slopes. */
static void anchor(Model *m) {
  copy(m->own.base, m->own.w, SIGNALS);
  m->own.anchor = m->own.elapsed;
}

/* Pass the series' rows up to `slack` after now, and tell whether the modes must settle for it. */
static int pass_rows(Model *m, double slack) {
  int sensitive = 0;
  for (long i = 0; i < SIGNALS; i++) {
    const Signal *s = &signals[i];
    long *row = &m->own.rows[i];
    const long before = *row;
    while (*row < s->rows && s->series[*row][0] - m->own.origin <= m->own.elapsed + slack) ++*row;
    if (*row > before) {
      const double *segment = s->series[*row - 1];
      m->own.w[i] = segment[1] + segment[2] * (m->own.elapsed - (segment[0] - m->own.origin));
      m->own.w[SIGNALS + i] = segment[2];
      sensitive |= s->sensitive;
    }
  }
  anchor(m);
  return sensitive;
}

/* Copy the inputs to the signals, and tell whether the modes must settle for it. Ramped inputs reach
 * their values after `ramp` seconds; if that is negative, they come with their rates. */
static int feed_signals(Model *m, const double *inputs, double ramp) {
  int sensitive = 0;
  for (long i = 0; i < SIGNALS; i++) {
    const Signal *s = &signals[i];
    double *w = m->own.w, value, slope = 0;
    if (s->input < 0 || (s->ramped && ramp == 0)) continue;
    value = inputs[s->input];
    if (s->ramped && ramp > 0) slope = (value - w[i]) / ramp, value = w[i];
    if (s->rate >= 0 && ramp < 0) slope = inputs[s->rate];
    if (value != w[i] || slope != w[SIGNALS + i]) sensitive |= s->sensitive;
    w[i] = value, w[SIGNALS + i] = slope;
  }
  anchor(m);
  return sensitive;
}

static int read_input_values(Model *m, double *inputs) {
  memcpy(inputs, &m->inputs, INPUTS * sizeof(double));
  return check(m, inputs, input_limits, INPUTS);
}

/* Newton's method, which backs off where the residual grows. A failure leaves z as it was. */
static int solve_loops(Model *m) {
  double first[NZ + 1] = {0}, last[NZ + 1] = {0}, *z = m->own.z, *step = m->own.next_z;
  double size, residual, previous = HUGE_VAL;
  int halvings = 0;
  if (!NZ) return OK;
  copy(first, z, NZ);
  for (int k = 0; k < 500; k++) {
    run(m, ${name}_kernel_newton, 0, step, &size, &residual);
    if (residual == 0) return OK;
    if (previous == HUGE_VAL && !(size < HUGE_VAL && residual < HUGE_VAL)) { /* Leave a singular point. */
      for (long i = 0; i < NZ; i++) z[i] += 1e-3 * (1 + fabs(z[i]));
    } else if (!(size < HUGE_VAL) || (size > 1e-9 && !(residual < previous) && halvings++ < 12)) {
      for (long i = 0; i < NZ; i++) z[i] = (z[i] + last[i]) / 2;
    } else {
      copy(last, z, NZ);
      for (long i = 0; i < NZ; i++) z[i] += step[i];
      if (size <= 1e-9) return OK;
      previous = fmin(residual, DBL_MAX), halvings = 0;
    }
  }
  copy(z, first, NZ);
  return report(m, FAILED, "No solution was found for a loop of equations.");
}

/* What the log in y says: OK, or why the run has ended. */
static int outcome(Model *m) {
  const long status = HAS_EVENTS ? (long)floor(m->own.y[STATUS] + 0.5) : 0;
  if (status > 0) return report(m, endings[status - 1].status, endings[status - 1].message);
  if (status == -1) return report(m, FAILED, "No choice of modes is consistent.");
  return status ? report(m, FAILED, jumps[-status - 2]) : OK;
}

/* Decide all modes anew. `length` is the scale of time, `look` takes what is a moment away as come, and
 * `fired` marks the switches that have crossed, or is null. */
static int settle(Model *m, double length, int look, const double *fired) {
  double extra[3 + SWITCHES] = {0};
  extra[0] = length, extra[1] = look, extra[2] = m->own.elapsed;
  if (fired) copy(extra + 3, fired, SWITCHES);
  if (run(m, ${name}_kernel_settle, extra, m->own.next_y, m->own.next_z, 0) || !all_finite(m->own.next_y, NY)) {
    return report(m, FAILED, "The equations do not give finite numbers.");
  }
  copy(m->own.y, m->own.next_y, NY);
  if (all_finite(m->own.next_z, NZ)) copy(m->own.z, m->own.next_z, NZ);
  return solve_loops(m) ? FAILED : outcome(m);
}

/* Where something switches at this very time, the outputs are those just after it. The state is not, as
 * the solver has yet to locate that event. */
static int publish(Model *m, int status) {
  double values[OUTPUTS + 1], y[NY + 1] = {0}, z[NZ + 1] = {0};
  copy(y, m->own.y, NY);
  copy(z, m->own.z, NZ);
  if (status == OK && m->own.due) settle(m, m->own.due, 1, 0);
  run(m, ${name}_kernel_outputs, 0, values, 0, 0);
  copy(m->own.y, y, NY);
  copy(m->own.z, z, NZ);
  memcpy(&m->outputs, values, OUTPUTS * sizeof(double));
  m->time = m->own.origin + m->own.elapsed;
  if (status == OK) m->message[0] = 0;
  if (status == STOPPED || status == FAILED) m->own.ended = status;
  return status;
}
