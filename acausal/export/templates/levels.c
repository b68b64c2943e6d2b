
/* Least squares in levels: each level of equations uses only the freedom that those before it leave. */

enum { MOST_UNKNOWNS = $most_unknowns, NUDGES = $nudges };

typedef struct {
  Kernel *linearise;    /* Gives the residuals, level by level, and their Jacobian, row by row. */
  long unknowns, loops; /* The unknowns are free states, and then this many entries of z. */
  int levels;
  const long *ends;     /* The row after each level's last. */
  const double *nudges; /* A row to add to the first point for each attempt. */
} Levels;

static double dot(const double *a, const double *b, long n) {
  double sum = 0;
  for (long i = 0; i < n; i++) sum += a[i] * b[i];
  return sum;
}

static double norm(const double *a, long n) { return sqrt(dot(a, a, n)); }

static void add(double *to, double factor, const double *from, long n) {
  for (long i = 0; i < n; i++) to[i] += factor * from[i];
}

static void rotate(double *a, double *b, long n, double cosine, double sine) {
  for (long i = 0; i < n; i++) {
    const double first = a[i];
    a[i] = cosine * first - sine * b[i], b[i] = sine * first + cosine * b[i];
  }
}

static void divide(double *values, double divisor, long n) {
  for (long i = 0; i < n; i++) values[i] /= divisor;
}

/* Rotate pairs of equations, which keeps their least squares, until the first ones are independent and the
 * rest are zero. Returns how many those first are. */
static long reduce(double *rows, double *sides, long count, long n) {
  for (long rank = 0; rank < count; rank++) {
    double *top = rows + rank * n;
    long pivot = 0;
    for (long k = 0; k < (count - rank) * n; k++) pivot = fabs(top[k]) > fabs(top[pivot]) ? k : pivot;
    if (fabs(top[pivot]) <= 1e-10) {
      memset(top, 0, (count - rank) * n * sizeof(double));
      return rank;
    }
    for (long k = rank + 1; k < count; k++) {
      const double a = top[pivot % n], b = rows[k * n + pivot % n], length = hypot(a, b);
      if (b == 0) continue;
      rotate(top, rows + k * n, n, a / length, -b / length);
      rotate(sides + rank, sides + k, 1, a / length, -b / length);
    }
  }
  return count;
}

/* Take from a row what lies along `count` orthonormal ones. That is done twice, against round-off. */
static void project(double *row, const double *used, long count, long n) {
  for (long k = 0; k < 2 * count; k++) add(row, -dot(row, used + k % count * n, n), used + k % count * n, n);
}

/* The Gauss-Newton step. Each row of the Jacobian becomes a direction that is used up, or zero. */
static void gauss_newton(const Levels *s, double *residuals, double *jacobian, double *step) {
  const long n = s->unknowns;
  for (long j = 0; j < n; j++) step[j] = 0;
  for (long level = 0, first = 0, taken = 0; level < s->levels && taken < n; first = s->ends[level++]) {
    const long end = s->ends[level];
    double longest = 0;
    long rank;
    for (long i = first; i < end; i++) longest = fmax(longest, norm(jacobian + i * n, n));
    for (long i = first; i < end; i++) {
      double *row = jacobian + i * n;
      const double length = fmax(level ? longest : norm(row, n), 1e-30);
      residuals[i] = (residuals[i] + dot(row, step, n)) / length;
      divide(row, length, n);
      project(row, jacobian, first, n);
    }
    taken += rank = reduce(jacobian + first * n, residuals + first, end - first, n);
    for (long i = first; i < first + rank; i++) {
      double *row = jacobian + i * n, length;
      const double left = residuals[i] + dot(row, step, n);
      project(row, jacobian, i, n);
      divide(row, length = norm(row, n), n);
      add(step, -left / length, row, n);
    }
  }
}

static double *unknown(Model *m, const Levels *s, long j) {
  const long states = s->unknowns - s->loops;
  return j < states ? &m->own.y[free_states[j]] : &m->own.z[j - states];
}

/* Move to `point` + `share` x `step`, and tell whether the equations are finite there. */
static int linearise(Model *m, const Levels *s, const double *point, double share, const double *step) {
  const long rows = s->ends[s->levels - 1];
  double values[STARTS + 1] = {0};
  memcpy(values, &m->start, STARTS * sizeof(double));
  for (long j = 0; j < s->unknowns; j++) *unknown(m, s, j) = point[j] + share * step[j];
  return !run(m, s->linearise, values, m->own.residuals, m->own.jacobian, 0)
      && all_finite(m->own.residuals, rows) && all_finite(m->own.jacobian, rows * s->unknowns);
}

/* Damped Gauss-Newton from `point`, which it moves. Returns the first level's largest relative error. */
static double iterate(Model *m, const Levels *s, double *point) {
  const long n = s->unknowns, hard = s->ends[0];
  double step[MOST_UNKNOWNS + 1] = {0}, *residuals = m->own.residuals, *jacobian = m->own.jacobian;
  double damping = 1, previous = HUGE_VAL, worst = 0;
  int finite = linearise(m, s, point, 0, step);
  for (int k = 0; k < 200 && finite; k++) {
    const double error = norm(residuals, hard), slope = norm(jacobian, hard * n);
    double size = 0, share, allowed;
    gauss_newton(s, residuals, jacobian, step);
    for (long j = 0; j < n; j++) size = fmax(size, fabs(step[j]) / (fabs(point[j]) + 1e-3));
    if (size < 1e-13 || (previous <= size && size < 1e-9)) {
      linearise(m, s, point, 0, step);
      break;
    }
    share = damping = k > 5 && size >= previous ? fmax(damping / 2, 1.0 / 32) : fmin(damping * 1.2, 1);
    previous = size;
    /* The first level may not get worse, unless it is met and a later one is moving along it. */
    allowed = s->levels == 1 ? error : 10 * error + slope * norm(step, n);
    for (int tries = 1;; tries++, share /= 2) {
      finite = linearise(m, s, point, share, step);
      if (tries == 30 || (finite && norm(residuals, hard) <= allowed)) break;
    }
    add(point, share, step, n);
  }
  for (long i = 0; i < hard; i++) {
    double size = 1e-6;
    for (long j = 0; j < n; j++) size += fabs(jacobian[i * n + j]) * (fabs(point[j]) + 1e-3);
    if (!(fabs(residuals[i]) / size <= DBL_MAX)) return HUGE_VAL;
    worst = fmax(worst, fabs(residuals[i]) / size);
  }
  return worst;
}

/* Move the unknowns to a solution, or as near as was found, and tell whether the first level is met. */
static int solve_levels(Model *m, const Levels *s) {
  double first[MOST_UNKNOWNS + 1] = {0}, best[MOST_UNKNOWNS + 1] = {0}, point[MOST_UNKNOWNS + 1] = {0};
  double least = HUGE_VAL;
  const long n = s->unknowns;
  for (long j = 0; j < n; j++) first[j] = best[j] = *unknown(m, s, j);
  for (long attempt = 0; attempt < NUDGES; attempt++) {
    double error;
    copy(point, first, n);
    add(point, 1, s->nudges + attempt * n, n);
    if ((error = iterate(m, s, point)) <= 1e-6) return 1;
    if (error < least / 2) least = error, copy(best, point, n);
  }
  for (long j = 0; j < n; j++) *unknown(m, s, j) = best[j];
  return 0;
}
