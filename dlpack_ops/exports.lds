/* Those that dlpack_ops.h does not declare are only for the command and the Python extension. */
{
  global: dlo_*;
  local: *;
};
