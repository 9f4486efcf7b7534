/* Changes the rounding mode between calls of the static library `model`, which multiplies by 0.1.
 */
#include "model.h"

#include <assert.h>
#include <fenv.h>

enum { kCount = 1 << 21 };

/* A pool whose thread has a mode of its own, and gets that back. */
static void runTowardZero(void *pool, void (*task)(void *, int64_t), void *argument,
                          int64_t count) {
  int callers = fegetround();
  fesetround(FE_TOWARDZERO);
  for (int64_t i = 0; i < count; ++i)
    task(argument, i);
  volatile float seven = 7, tenth = 0.1f, own = seven * tenth;
  assert(own < 0.70000001);
  fesetround(callers);
}

static void check(QuenchInstance *instance) {
  static float input[kCount];
  for (int i = 0; i < kCount; ++i)
    input[i] = 7;
  for (int call = 0; call < 8; ++call) {
    fesetround(call % 2 ? FE_DOWNWARD : FE_UPWARD);
    QuenchTensor tensor = {input, QUENCH_F32, 1, {kCount}, {1}};
    QuenchValue result;
    assert(model_forward(instance, &tensor, &result) == 0);
    model_api()->tensor(result, &tensor);
    for (int i = 0; i < kCount; i += 101) /* The exact product is 0.7000000104. */
      assert((((float *)tensor.data)[i] < 0.70000001) == call % 2);
    model_api()->release(instance, result);
  }
  model_api()->destroy(instance);
}

int main(void) {
  QuenchOptions options = {.size = sizeof options, .threads = 3, .parallel = runTowardZero};
  check(model_api()->create(3));
  check(model_api()->create_with(&options));
  return 0;
}
