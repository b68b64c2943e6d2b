/* An example: run ${name} and print a table. Build it with `cc -O2 *.c -lm`. */
#include <stdio.h>

#include "${name}.h"

int main(void) {
  static ${name}_instance m; /* A large model would not fit on the stack. */
  int status;

  ${name}_defaults(&m);
  /* Change m.parameters and m.start here. */
  status = ${name}_init(&m);
  puts("time$shown_names");
  for (long k = 0; status == ${NAME}_OK && k < $example_steps; k++) {
    /* Set m.inputs here. */
    status = ${name}_step(&m, 0.01);
    if (k % 100 == 99 || status != ${NAME}_OK) printf("%.9g$shown_formats\n", m.time$shown_values);
  }
  if (status != ${NAME}_OK) fprintf(stderr, "At %g s: %s\n", m.time, m.message);
  return status < 0;
}
