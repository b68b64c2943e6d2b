typedef struct {
$start_fields
} ${name}_start;

/* One running model. It holds no pointers, so a copy is a snapshot. */
typedef struct {
  ${name}_parameters parameters; /* They may change between steps. */
  ${name}_start start;           /* Read by init. */
  ${name}_inputs inputs;         /* Held through each step, unless marked as ramped. */
  ${name}_outputs outputs;       /* Written by init and step. */
  double time;       /* [s] Read by init, and written by step. */
  long max_attempts; /* Bounds a step's work: each attempt is at most $max_steps solver steps. */
  char message[256]; /* Why the last call did not return OK. */
  struct {
    double origin, elapsed, carry, anchor, due;
    double y[$y + 1], z[$z + 1], p[$p], w[2 * $signals + 1], base[$signals + 1], peaks[$peaks + 1];
    double tuned[$parameters + 1], next_y[$y + 1], next_z[$z + 1], steady[2][$steady + 1];
    long rows[$signals + 1];
    int ready, ended;
    double work[$work + 1], residuals[$most_rows + 1], jacobian[$most_rows * $most_unknowns + 1];
    long long integers[$integers + 1];
  } own; /* Private. */
} ${name}_instance;

