// Answers the library's commonest questions about a tensor without running their definitions,
// only to save compile time.
#include "conversions/TsToNd/Builtins/Builtins.h"

using namespace mlir;

namespace quench::evaluation {

Fact shortcut(Evaluator &e, StringRef schema, Facts arguments) {
  if (arguments.empty() || !arguments[0]->is(Kind::Tensor))
    return nullptr;
  int64_t rank = std::ssize(arguments[0]->sizes);
  if (schema == "aten::dim")
    return e.integer(rank);
  if (schema == "prim::dtype")
    return e.integer(arguments[0]->dtype());
  if (schema == "aten::size.int" && arguments[1]->is(Kind::Int))
    if (std::optional<int64_t> d = arguments[1]->integer.constant(); d && *d >= -rank && *d < rank)
      return e.integer(e.integers.simplify(arguments[0]->sizes[*d < 0 ? *d + rank : *d]));
  return nullptr;
}

} // namespace quench::evaluation
