/* An example: evaluate ${name} once. Build it with `cc -O2 *.c -lm`. */
#include <stdio.h>

#include "${name}.h"

int main(void) {
  ${name}_parameters parameters;
  ${name}_inputs inputs;
  ${name}_outputs outputs;

  ${name}_default_values(&parameters, &inputs);
  /* Change the parameters and inputs here. */
  if (${name}_evaluate($time_example&parameters, &inputs, &outputs) != ${NAME}_OK) return 1;
$shown_lines
  return 0;
}
