#include "lib/Support/DType.h"

using namespace mlir;

namespace quench {

Type elementType(MLIRContext *context, DType dtype) {
  switch (dtype) {
  case QUENCH_B8:
    return IntegerType::get(context, 1);
  case QUENCH_U8:
    return IntegerType::get(context, 8, IntegerType::Unsigned);
  case QUENCH_F16:
    return Float16Type::get(context);
  case QUENCH_BF16:
    return BFloat16Type::get(context);
  case QUENCH_F32:
    return Float32Type::get(context);
  case QUENCH_F64:
    return Float64Type::get(context);
  case QUENCH_C64:
    return ComplexType::get(Float32Type::get(context));
  case QUENCH_C128:
    return ComplexType::get(Float64Type::get(context));
  default:
    return IntegerType::get(context, 8 * runtime::elementBytes(dtype));
  }
}

static std::optional<DType> findDType(function_ref<bool(DType)> matches) {
  for (int number = 0; number <= QUENCH_BF16; ++number)
    if (runtime::dtypeName(number) && matches(static_cast<DType>(number)))
      return static_cast<DType>(number);
  return std::nullopt;
}

DType dtypeOf(Type element) {
  return findDType([&](DType dtype) { return elementType(element.getContext(), dtype) == element; })
      .value();
}

std::optional<DType> parseDType(StringRef name) {
  return findDType([&](DType dtype) { return name == runtime::dtypeName(dtype); });
}

} // namespace quench
