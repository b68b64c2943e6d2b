/* ${name}: $summary
 * C99 that needs only the maths library. It uses no heap and no global state. */
#ifndef ${NAME}_H_INCLUDED
#define ${NAME}_H_INCLUDED

#include <stddef.h>

#ifdef __cplusplus
extern "C" {
#endif

enum {
  ${NAME}_OK = 0,
  ${NAME}_STOPPED = 1,    /* A stop condition ended the run. */
  ${NAME}_BAD_VALUE = -1, /* A parameter, start value, input or step is not allowed. */
  ${NAME}_FAILED = -2     /* The equations could not be solved, or a requirement failed. */
};

typedef struct {
$parameter_fields
} ${name}_parameters;

typedef struct {
$input_fields
} ${name}_inputs;

typedef struct {
$output_fields
} ${name}_outputs;

$interface
#ifdef __cplusplus
}
#endif

#endif
