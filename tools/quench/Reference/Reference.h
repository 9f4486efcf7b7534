// Runs a model as its owner does, for `quench verify` to compare with. No compiled model uses this.
#pragma once

#include "lib/Support/InputType.h"
#include "tools/quench/Reference/Comparison.h"

namespace quench {

struct Rejection {
  Raised error;
  int64_t progress; ///< How many operators have run before.
};

/// An operator whose result differs.
struct Parting {
  size_t call;           ///< Its index.
  int64_t execution;     ///< The operator's in that call, counted from 1.
  int64_t executions;    ///< Which are more than one in a loop.
  std::string operation; ///< As in aten::tanh.
  std::string module;    ///< The path to it from the method's own, if it is known.
  std::string traceback; ///< As SourceLines.h writes one.
  Difference difference;
};

/// Normal numbers for floats. Integers are all `fill`, or if that is 0, a mix of 0 and 1, which
/// are valid as indices.
llvm::Expected<QuenchValue> randomTensor(Invocation &ours, DType dtype,
                                         llvm::ArrayRef<int64_t> sizes, int64_t fill);

/// Compiles the variant of the model at a path, for the same methods and types.
using CompileVariant =
    llvm::function_ref<llvm::Expected<Build>(const std::string &path, bool isSeeded)>;

/// Each sequence of calls starts from the model's first state, and carries that from call to call.
class Reference {
public:
  /// The archive must have been imported, which confines LibTorch and declares the stub schemas.
  static llvm::Expected<std::unique_ptr<Reference>> open(const std::string &path,
                                                         const Build &build);
  /// Gives LibTorch torchvision's own kernels, if the imported archive calls any.
  static llvm::Error loadTorchvision();
  virtual ~Reference() = default;

  /// As in "LibTorch".
  virtual const char *name() const = 0;
  /// The inputs that the model was traced or exported with, or made-up ones of their sizes.
  virtual llvm::Expected<std::optional<std::vector<QuenchValue>>>
  examples(Invocation &ours, const std::string &method) = 0;
  /// The integers that the model's attributes hold and the method's code mentions, in order.
  virtual std::vector<int64_t> integers(const std::string &method) = 0;

  /// Why it raises in the last call, if it does. A model without state is not copied.
  virtual std::optional<Rejection> attempt(llvm::ArrayRef<Call> calls, bool hasState) = 0;
  virtual llvm::Expected<std::vector<Comparison>> compare(const Build &build,
                                                          llvm::ArrayRef<Call> calls) = 0;

  /// Whether the model can be edited, which the next two need.
  virtual bool hasVariants() const { return false; }
  /// A variant that draws the same random numbers as LibTorch.
  virtual llvm::Expected<Build> compileSeeded(CompileVariant compile) {
    llvm_unreachable("it has no variants");
  }
  /// Gives the first, or none if all values agree that both sides come to compute. Rounding may
  /// decide an order or an index, so a first of integers is followed by the next that makes
  /// different floats of operands that agree.
  virtual llvm::Expected<std::vector<Parting>>
  findPartings(llvm::ArrayRef<Call> calls, Tolerance tolerance, CompileVariant compile) {
    llvm_unreachable("it has no variants");
  }
};

} // namespace quench
