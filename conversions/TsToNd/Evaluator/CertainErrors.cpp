#include "conversions/TsToNd/Evaluator/CertainErrors.h"

#include "dialects/rt/IR/Rt.h"
#include "quench/quench.h"

#include "mlir/IR/Matchers.h"
#include "llvm/ADT/StringExtras.h"

#include <fmt/format.h>

using namespace mlir;

namespace quench::evaluation {

constexpr const char *kUnknown = "?";
/// Strings can double in each step of a program.
constexpr int kMaxDepth = 8;

static std::string printed(Value value, int depth);

static std::string printedCall(rt::CallOp call, int depth) {
  auto parts = llvm::map_to_vector(call.getArguments(),
                                   [&](Value argument) { return printed(argument, depth + 1); });
  if (call.getService() == "new_list")
    return "[" + llvm::join(parts, ", ") + "]";
  if (call.getService() == "new_tuple")
    return "(" + llvm::join(parts, ", ") + (parts.size() == 1 ? ",)" : ")");
  if (call.getService() != "format")
    return kUnknown;
  std::string text;
  StringRef rest = parts[0];
  for (size_t next = 1; next < parts.size() && rest.contains("{}"); ++next) {
    text += rest.split("{}").first.str() + parts[next];
    rest = rest.split("{}").second;
  }
  return text + rest.str();
}

static std::string printed(Value value, int depth) {
  if (auto string = value.getDefiningOp<rt::StringOp>())
    return string.getText().str();
  if (auto unbox = value.getDefiningOp<rt::UnboxOp>())
    return printed(unbox.getBox(), depth);
  if (auto box = value.getDefiningOp<rt::BoxOp>()) {
    if (box.getKind() == QUENCH_NONE)
      return "None";
    return box.getValue() ? printed(box.getValue(), depth) : kUnknown;
  }
  if (auto call = value.getDefiningOp<rt::CallOp>())
    return depth < kMaxDepth ? printedCall(call, depth) : kUnknown;
  Attribute constant;
  matchPattern(value, m_Constant(&constant));
  if (auto truth = dyn_cast_if_present<BoolAttr>(constant))
    return truth.getValue() ? "True" : "False";
  if (auto whole = dyn_cast_if_present<IntegerAttr>(constant))
    return std::to_string(whole.getInt());
  if (auto real = dyn_cast_if_present<FloatAttr>(constant))
    return fmt::format("{}", real.getValueAsDouble());
  return kUnknown;
}

// The evaluator nests a path that raises in a branch only if another path goes on.
std::optional<CertainError> certainErrorOf(func::FuncOp method) {
  auto raises = method.front().getOps<rt::RaiseOp>();
  if (raises.empty())
    return std::nullopt;
  rt::RaiseOp raise = *raises.begin();
  std::string prefix = raise.getException().empty() ? "" : raise.getException().str() + ": ";
  return CertainError{raise.getLoc(), prefix + printed(raise.getMessage(), 0)};
}

} // namespace quench::evaluation
