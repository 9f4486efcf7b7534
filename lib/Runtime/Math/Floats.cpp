// The functions on floats that kernels do not expand themselves.
#include "lib/Runtime/Math/Doubles.h"

extern "C" {
float sinf(float x) { return static_cast<float>(sin(x)); }
float cosf(float x) { return static_cast<float>(cos(x)); }
float tanf(float x) { return static_cast<float>(tan(x)); }
float fmodf(float x, float y) { return static_cast<float>(fmod(x, y)); }
}
