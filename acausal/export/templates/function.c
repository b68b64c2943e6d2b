
void ${name}_default_values(${name}_parameters *parameters, ${name}_inputs *inputs) {
  memcpy(parameters, default_parameters, PARAMETERS * sizeof(double));
  memcpy(inputs, default_inputs, INPUTS * sizeof(double));
}

int ${name}_evaluate(${time_argument}const ${name}_parameters *parameters, const ${name}_inputs *inputs,
    ${name}_outputs *outputs) {
  Model m;
  int status;
  set_defaults(&m);
  memcpy(&m.parameters, parameters, PARAMETERS * sizeof(double));
  memcpy(&m.inputs, inputs, INPUTS * sizeof(double));
  m.time = $time_value;
  status = begin(&m);
  if (status == OK) *outputs = m.outputs;
  return status;
}
