
static void move_to(Model *m, double elapsed) {
  m->own.elapsed = elapsed;
  for (long i = 0; i < SIGNALS; i++) {
    m->own.w[i] = m->own.base[i] + m->own.w[SIGNALS + i] * (elapsed - m->own.anchor);
  }
}

/* The next row of a series, or flank of a pulse, more than `slack` after now. */
static double next_break(const Model *m, double slack) {
  double next = HUGE_VAL;
  for (long i = 0; i < SIGNALS; i++) {
    const long row = m->own.rows[i];
    if (row < signals[i].rows) next = fmin(next, signals[i].series[row][0] - m->own.origin);
  }
  for (long i = 0; i < PEAKS; i++) {
    const double peak = m->own.peaks[i] - m->own.origin;
    if (peak > m->own.elapsed + slack) next = fmin(next, peak);
  }
  return next;
}

/* Call before signals change. It notes what may not jump with them. */
static void note_steady(Model *m) {
  if (STEADY) run(m, ${name}_kernel_steady, 0, m->own.steady[0], 0, 0);
}

/* Settle the modes after signals changed. */
static int resettle(Model *m, double length, const double *fired) {
  const int status = settle(m, length, 0, fired);
  double jumped = 0;
  if (STEADY > 0 && status == OK) run(m, ${name}_kernel_steady, m->own.steady[0], m->own.steady[1], &jumped, 0);
  return jumped ? report(m, FAILED, jumps[(long)jumped - 1]) : status;
}

static int retune(Model *m, double length) {
  if (m->own.tuned[PARAMETERS] == m->own.origin
      && !memcmp(m->own.tuned, &m->parameters, PARAMETERS * sizeof(double))) return OK;
  return tune(m) ? BAD_VALUE : settle(m, length, 0, 0);
}

/* Integrate to `end`. An interval that fails, or hides an event, is cut finer. So that accuracy does not
 * hang on the step, one of over 10 ms is also cut as finely as a simulation up to `end` would be. */
static int integrate(Model *m, double end) {
  const double whole = fmin(end - m->own.elapsed, fmax(end / $min_intervals, 0.01));
  double longest = whole, guard[2], span[2];
  long attempts = 0;
  int status = OK;
  while (status == OK && m->own.elapsed < end) {
    const double slack = round_off(m) + 4 * DBL_EPSILON * end;
    double stop = next_break(m, slack);
    int failed;
    if (stop > end - slack) stop = end;
    if (stop - m->own.elapsed > 1.1 * longest) {
      stop = m->own.elapsed + longest;
      if (++attempts >= m->max_attempts) {
        return report(m, FAILED, "The step needs more than max_attempts. Take shorter steps, or raise it.");
      }
    }
    span[0] = m->own.elapsed, span[1] = stop - m->own.elapsed;
    failed = run(m, ${name}_kernel_integrate, span, m->own.next_y, m->own.next_z, guard)
        || !all_finite(m->own.next_y, NY) || !all_finite(m->own.next_z, NZ);
    if (failed || guard[0] < 0) {
      longest = span[1] / 16;
      attempts++;
      if (longest < 1e-10 * whole || longest < 4 * slack) {
        return report(m, FAILED, "The solver cannot go on: a singularity, or events without end.");
      }
      if (!failed) status = settle(m, longest, 0, 0);
      continue;
    }
    longest = fmin(2 * longest, whole);
    copy(m->own.y, m->own.next_y, NY);
    copy(m->own.z, m->own.next_z, NZ);
    if ((status = outcome(m)) != OK) {
      move_to(m, m->own.y[EVENT_TIME]);
      return solve_loops(m) ? FAILED : status;
    }
    move_to(m, stop);
    if (next_break(m, HUGE_VAL) <= stop + slack) {
      note_steady(m);
      if (pass_rows(m, slack)) status = resettle(m, span[1], 0);
    }
    m->own.due = guard[1] < 0 ? span[1] : 0;
  }
  return status;
}

/* Take up the parameters and inputs, and go to `end`, which counts from the start. */
static int advance(Model *m, double end) {
  const double step = end - m->own.elapsed, length = step > 0 ? step : 1e-2;
  double inputs[INPUTS + 1] = {0};
  int status;
  if (!m->own.ready) return report(m, BAD_VALUE, "The model has not been initialised.");
  if (m->own.ended) return m->own.ended;
  if (!(step >= 0 && step <= DBL_MAX)) return report(m, BAD_VALUE, "The step must be finite and not negative.");
  if (read_input_values(m, inputs) || (status = retune(m, length)) == BAD_VALUE) return BAD_VALUE;
  note_steady(m);
  if (status == OK && feed_signals(m, inputs, step)) status = resettle(m, length, 0);
  return publish(m, status == OK ? integrate(m, end) : status);
}

void ${name}_defaults(Model *m) { preset(m); }

int ${name}_init(Model *m) { return begin(m); }

int ${name}_step(Model *m, double step) {
  /* The carry keeps the sum of many steps exact. */
  const double from = m->own.elapsed, full = step > 0 ? fmax(step + m->own.carry, 0) : step, end = from + full;
  const int status = advance(m, end);
  if (status == OK && step > 0) m->own.carry = full - (end - from);
  return status;
}

size_t ${name}_size(void) { return sizeof(Model); }

const char *${name}_message(const Model *m) { return m->message; }

double *${name}_find(Model *m, const char *path) {
  static const struct { const char *path; size_t offset; } places[] = {
$places
  };
  for (size_t i = 0; i < sizeof places / sizeof *places; i++) {
    if (!strcmp(places[i].path, path)) return (double *)(void *)((char *)m + places[i].offset);
  }
  return NULL;
}
