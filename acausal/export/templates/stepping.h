/* Fill in the parameters, start values and inputs as exported, and time 0. Call this first. */
void ${name}_defaults(${name}_instance *m);

/* Find the state that meets the start values at m->time, and compute the outputs. */
int ${name}_init(${name}_instance *m);

/* Advance by exactly `step` seconds, through any events, and compute the outputs. A step of 0 only takes
 * up new inputs and parameters. After STOPPED or FAILED, m->time tells how far it got. */
int ${name}_step(${name}_instance *m, double step);

/* For other languages: the size of an instance, its message, and the number at a path or NULL.
 * A path is one in the comments above, "start(path)" or "time". */
size_t ${name}_size(void);
const char *${name}_message(const ${name}_instance *m);
double *${name}_find(${name}_instance *m, const char *path);

