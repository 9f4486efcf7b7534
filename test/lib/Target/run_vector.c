/* Calls the static library `model` on the floats of standard input, and writes those of its result.
 */
#include "model.h"

#include <stdio.h>

int main(void) {
  static float input[1 << 16];
  QuenchTensor tensor = {input, QUENCH_F32, 1, {0}, {1}};
  tensor.sizes[0] = (int64_t)fread(input, sizeof *input, sizeof input / sizeof *input, stdin);
  QuenchInstance *instance = model_api()->create(2);
  QuenchValue result;
  if (model_forward(instance, &tensor, &result)) {
    fprintf(stderr, "%s\n", model_api()->error(instance));
    return 1;
  }
  model_api()->tensor(result, &tensor);
  fwrite(tensor.data, sizeof(float), (size_t)tensor.sizes[0], stdout);
  model_api()->release(instance, result);
  model_api()->destroy(instance);
  return 0;
}
