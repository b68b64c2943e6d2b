
/* The start: the state that meets the start values, then the parts' preferences, then the guesses. */

enum { FREE = $free, TIED_LOOPS = $tied_loops, SHIFTS = $shifts, START_NEEDS_MODES = $start_needs_modes };
#define START_LENGTH 1e-2 /* The scale of time for the first transition. */

/* A first idea of the modes, from a state that may not be consistent yet. */
static void classify(Model *m) {
  for (int k = 0; k < 8 * HAS_EVENTS; k++) {
    double *y = m->own.next_y;
    run(m, ${name}_kernel_classify, 0, y, 0, 0);
    for (long i = 0; i < NY; i++) y[i] = all_finite(y + i, 1) ? y[i] : 0;
    if (same(y, m->own.y, NY)) break;
    copy(m->own.y, y, NY);
  }
}

/* Take the modes and switches that a transition would choose here, and leave the rest. */
static void decide_modes(Model *m) {
  const double extra[3 + SWITCHES] = {START_LENGTH, 1};
  double *y = m->own.y, *settled = m->own.next_y;
  if (run(m, ${name}_kernel_settle, extra, settled, 0, 0) || !all_finite(settled, NY)) return;
  copy(y + STATES, settled + STATES, CONTACTS + MODES);
  copy(y + FIRST_SWITCH, settled + FIRST_SWITCH, SWITCHES);
}

/* Meet the start values in the present modes and decide the modes again, until neither changes. */
static int search(Model *m) {
  const long all_loops = NZ;
  const Levels start = {
    ${name}_kernel_levels, FREE + TIED_LOOPS, TIED_LOOPS, $levels, level_ends, start_nudges};
  const Levels loops = {${name}_kernel_loops, NZ, NZ, 1, &all_loops, loop_nudges};
  double begun[FREE + 1] = {0}, promising[FREE + 1] = {0}, before[NY + 1] = {0}, *y = m->own.y;
  copy(m->own.z, loop_guesses, NZ);
  classify(m);
  for (int k = 0, was_met = 0; k < 12; k++) {
    int met;
    for (long j = 0; j < FREE; j++) begun[j] = y[free_states[j]];
    if ((met = solve_levels(m, &start))) {
      copy(promising, begun, FREE), was_met = 1;
    } else if (was_met) { /* The last piece pointed too far, into a flat one. */
      for (long j = 0; j < FREE; j++) y[free_states[j]] = (promising[j] + begun[j]) / 2;
    }
    copy(before, y, NY);
    classify(m);
    if (NZ) solve_levels(m, &loops), classify(m);
    if (!START_NEEDS_MODES) return met;
    decide_modes(m);
    if (same(y, before, NY) && met == was_met) return met;
  }
  return 0;
}

static int solve_initial(Model *m) {
  double values[STARTS + 1] = {0}, guess[NY + 1] = {0}, *y = m->own.y;
  memcpy(values, &m->start, STARTS * sizeof(double));
  if (check(m, values, start_limits, STARTS)) return BAD_VALUE;
  run(m, ${name}_kernel_guess, values, guess, 0, 0);
  /* Where the guess lies in a gap or past a table's end, nothing shows the way. So try other places. */
  for (long k = 0; k < SHIFTS; k++) {
    copy(y, guess, NY);
    for (long j = 0; j < FREE; j++) y[free_states[j]] += start_shifts[k * FREE + j];
    if (search(m)) {
      copy(y + STATES + CONTACTS, guess + STATES + CONTACTS, MODES);
      return settle(m, START_LENGTH, 1, 0);
    }
  }
  return report(m, BAD_VALUE, "The start values conflict, or no start was found that meets them.");
}

static void preset(Model *m) {
  memset(m, 0, sizeof *m);
  memcpy(&m->parameters, parameter_presets, PARAMETERS * sizeof(double));
  memcpy(&m->start, start_presets, STARTS * sizeof(double));
  memcpy(&m->inputs, input_presets, INPUTS * sizeof(double));
  m->max_attempts = 1000;
}

static int begin(Model *m) {
  double inputs[INPUTS + 1] = {0};
  int status;
  m->own.origin = m->time;
  m->own.elapsed = m->own.carry = m->own.due = m->own.ready = m->own.ended = 0;
  if (!all_finite(&m->time, 1)) return report(m, BAD_VALUE, "The time must be finite.");
  if (tune(m) || read_input_values(m, inputs)) return BAD_VALUE;
  for (long i = 0; i < SIGNALS; i++) {
    m->own.w[i] = signals[i].rows ? signals[i].series[0][1] : 0;
    m->own.w[SIGNALS + i] = m->own.rows[i] = 0;
  }
  pass_rows(m, round_off(m));
  feed_signals(m, inputs, -1);
  status = solve_initial(m);
  if (status == BAD_VALUE) return status;
  m->own.ready = 1;
  return publish(m, status);
}
