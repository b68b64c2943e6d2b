
void ${name}_default_values(${name}_parameters *parameters, ${name}_inputs *inputs) {
  memcpy(parameters, parameter_presets, PARAMETERS * sizeof(double));
  memcpy(inputs, input_presets, INPUTS * sizeof(double));
}

int ${name}_evaluate(${time_argument}const ${name}_parameters *parameters, const ${name}_inputs *inputs,
    ${name}_outputs *outputs) {
  Model m;
  int status;
  preset(&m);
  memcpy(&m.parameters, parameters, PARAMETERS * sizeof(double));
  memcpy(&m.inputs, inputs, INPUTS * sizeof(double));
  m.time = $time_value;
  status = begin(&m);
  if (status == OK) *outputs = m.outputs;
  return status;
}
