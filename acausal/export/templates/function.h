/* Fill in the parameters and inputs as exported. */
void ${name}_default_values(${name}_parameters *parameters, ${name}_inputs *inputs);

/* Compute the outputs. Returns OK, BAD_VALUE or FAILED. */
int ${name}_evaluate(${time_argument}const ${name}_parameters *parameters, const ${name}_inputs *inputs,
    ${name}_outputs *outputs);

