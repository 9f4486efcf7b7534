/* Calls a compiled model through the C interface, as docs/reference/c-api.md shows. */
#include <quench/quench.h>
#include <stdio.h>

int main(void) {
  const QuenchApi *api = quench_api();
  QuenchInstance *instance = api->create(1);
  float samples[] = {1, 2, 3};
  QuenchTensor tensor = {samples, QUENCH_F32, 1, {3}, {1}};
  QuenchValue arguments[2] = {{0}, {QUENCH_FLOAT, 0, {.real = 0.5}}}, result;
  if (api->make_tensor(instance, &tensor, NULL, NULL, &arguments[0]) ||
      api->call(instance, 0, arguments, 2, &result)) {
    fprintf(stderr, "%s\n", api->error(instance));
    return 1;
  }
  api->tensor(result, &tensor);
  for (int64_t i = 0; i < tensor.sizes[0]; ++i)
    printf("%g\n", ((float *)tensor.data)[i * tensor.strides[0]]);
  api->release(instance, result);
  api->release(instance, arguments[0]);
  api->destroy(instance);
  return 0;
}
