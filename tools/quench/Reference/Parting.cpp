// A run on LibTorch tells which operators run, in what order, and how large their results are. They
// are then probed in batches that fit in memory, each in a variant of its own. Most models need
// one.
#include "tools/quench/Reference/Parting.h"

#include "lib/Import/TorchScript/Locations.h"
#include "lib/Support/SourceLines.h"
#include "tools/quench/Reference/Differences.h"
#include "tools/quench/Reference/Runs.h"
#include "tools/quench/Reference/Variants.h"

#include "llvm/ADT/MapVector.h"
#include "llvm/ADT/StringExtras.h"

namespace quench {
namespace {

namespace jit = torch::jit;
using c10::IValue;

constexpr int64_t kMaxBatchElements = int64_t{1} << 26;
constexpr size_t kMaxBatchProbes = 1000;

struct Entry {
  size_t probe;
  at::Tensor value;
};

template <typename Run>
std::vector<Entry> traceOf(Run &run) {
  std::vector<Entry> entries;
  IValue trace = run.attribute(kTraceAttribute);
  for (const IValue &entry : trace.toListRef())
    entries.emplace_back(entry.toTupleRef().elements()[0].toInt(),
                         entry.toTupleRef().elements()[1].toTensor());
  return entries;
}

/// A number is compared as a result of its type would be.
IValue asProbed(const at::Tensor &value, const c10::TypePtr &type) {
  if (type->cast<c10::ListType>() && type->containedType(0)->cast<c10::IntType>())
    return std::vector(value.const_data_ptr<int64_t>(),
                       value.const_data_ptr<int64_t>() + value.numel());
  if (type->cast<c10::ListType>() || type->cast<c10::TensorType>())
    return value;
  return value.item();
}

std::string modulePathOf(jit::Node *node) {
  std::vector<std::string> names;
  if (std::optional<jit::InlinedCallStackPtr> stack = node->callstack())
    for (const auto &[function, range, module] : (*stack)->vec())
      if (module && !module->instance_name().empty() && module->instance_name() != "SELF")
        names.push_back(module->instance_name());
  return llvm::is_contained(names, "INSTANCE_NAME_UNKNOWN") ? "" : llvm::join(names, ".");
}

class Finder {
public:
  Finder(const std::shared_ptr<ArchiveFile> &file, llvm::ArrayRef<Call> calls, Tolerance tolerance)
      : file(file), calls(calls), tolerance(tolerance), survey(file),
        values(survey.prepareProbes(calls)) {
    for (size_t index = 0; index < values.size(); ++index)
      survey.addProbe(index, /*onlySize=*/true);
    LibTorchRun run(survey.module);
    for (const Call &call : calls) {
      run.call(call);
      callEnds.push_back(run.attribute(kTraceAttribute).toListRef().size());
    }
    isRandom = run.hasDrawn();
    for (const auto &[probe, size] : traceOf(run)) {
      c10::TypePtr type = values[probe]->type();
      bool isSize = type->cast<c10::TensorType>() || type->isSubtypeOf(*c10::ListType::ofTensors());
      demands.insert({probe, {steps.size(), 0}}).first->second.elements +=
          isSize ? size.item<int64_t>() : 1;
      steps.push_back(probe);
    }
  }

  llvm::Expected<std::vector<Parting>> find(CompileVariant compile) {
    // A later batch may hold an earlier iteration of a loop.
    for (auto next = demands.begin();
         next != demands.end() && next->second.firstStep < lastStep();) {
      std::set<size_t> batch;
      int64_t elements = 0;
      do {
        batch.insert(next->first);
        elements += next->second.elements;
      } while (++next != demands.end() && batch.size() < kMaxBatchProbes &&
               elements + next->second.elements <= kMaxBatchElements);
      if (llvm::Error error = check(batch, compile))
        return error;
    }
    std::vector<Parting> partings;
    if (!differences.empty())
      for (size_t step : std::set{differences.begin()->first, lastStep()})
        if (step < steps.size())
          partings.push_back(describe(step));
    return partings;
  }

private:
  /// The last that is to be reported, as far as is known yet, or else the end.
  size_t lastStep() const {
    for (const auto &[step, difference] : differences) {
      bool isFirst = step == differences.begin()->first;
      bool isOfIntegers = difference.tolerance == 0 && difference.mismatch.empty();
      if (isFirst ? !isOfIntegers : difference.tolerance != 0 && hasAgreeingOperands(step))
        return step;
    }
    return steps.size();
  }

  bool hasAgreeingOperands(size_t step) const {
    return llvm::all_of(values[steps[step]]->node()->inputs(), [&](jit::Value *operand) {
      if (operand->node()->kind() == c10::prim::Constant)
        return true;
      for (size_t earlier = step; earlier-- > 0;)
        if (values[steps[earlier]] == operand)
          return agreeing.contains(earlier);
      // Of the values that have no probe, only weights and settings are likely to agree.
      return operand->node()->kind() == c10::prim::GetAttr;
    });
  }

  std::vector<Entry> runOnLibTorch(const jit::Module &module, bool isPerturbed) const {
    LibTorchRun run(module);
    for (const Call &call : calls)
      run.call(call, isPerturbed);
    return traceOf(run);
  }

  llvm::Error check(const std::set<size_t> &batch, CompileVariant compile) {
    Variant variant(file);
    (void)variant.prepareProbes(calls);
    for (size_t probe : batch)
      variant.addProbe(probe, /*onlySize=*/false);
    llvm::Expected<Build> build = variant.compile(compile, isRandom);
    if (!build)
      return build.takeError();
    std::vector<Entry> ours = [&] {
      QuenchRun run(*build);
      for (const Call &call : calls)
        run.call(call, parametersOf(methodOf(variant.module, call.method)));
      return traceOf(run);
    }();
    std::vector<Entry> theirs = runOnLibTorch(variant.module, /*isPerturbed=*/false);
    std::optional<std::vector<Entry>> perturbed;

    size_t index = 0;
    for (size_t step = 0; step < steps.size(); ++step) {
      size_t probe = steps[step];
      if (!batch.contains(probe))
        continue;
      auto valueIn = [&](const std::vector<Entry> &trace) {
        return index < trace.size() && trace[index].probe == probe
                   ? asProbed(trace[index].value, values[probe]->type())
                   : IValue();
      };
      // One side has raised, or has taken another branch for a reason that came earlier.
      if (valueIn(ours).isNone() || valueIn(theirs).isNone())
        break;
      std::optional<Difference> found = compare(valueIn(ours), valueIn(theirs), IValue());
      if (found && found->error > 0 && found->tolerance > 0) {
        if (!perturbed)
          perturbed = runOnLibTorch(variant.module, /*isPerturbed=*/true);
        found = compare(valueIn(ours), valueIn(theirs), valueIn(*perturbed));
      }
      if (found)
        differences[step] = *found;
      else
        agreeing.insert(step);
      ++index;
    }
    return llvm::Error::success();
  }

  std::optional<Difference> compare(const IValue &ours, const IValue &theirs,
                                    const IValue &perturbed) const {
    std::vector<Difference> all;
    collect(ours, theirs, perturbed, "", Randomness(), all);
    auto found = llvm::find_if(all, [&](const Difference &d) { return !tolerance.accepts(d); });
    return found == all.end() ? std::nullopt : std::optional(*found);
  }

  Parting describe(size_t step) const {
    size_t probe = steps[step];
    size_t call = llvm::upper_bound(callEnds, step) - callEnds.begin();
    jit::Node *node = values[probe]->node();
    auto executionsUpTo = [&](size_t end) -> int64_t {
      if (values[probe]->type()->isSubtypeOf(*c10::ListType::ofTensors()))
        return 1; // It has a step for each item.
      return llvm::count(
          llvm::ArrayRef(steps).take_front(end).drop_front(call ? callEnds[call - 1] : 0), probe);
    };
    mlir::MLIRContext context(mlir::MLIRContext::Threading::DISABLED);
    return {.call = call,
            .execution = executionsUpTo(step + 1),
            .executions = executionsUpTo(callEnds[call]),
            .operation = node->kind() == c10::prim::CallMethod
                             ? "the call of " + node->s(c10::attr::name)
                             : node->kind().toQualString(),
            .module = modulePathOf(node),
            .traceback = traceback(withCallers(nearestLocation(&context, node), node)),
            .difference = differences.at(step)};
  }

  struct Demand {
    size_t firstStep;
    int64_t elements;
  };

  const std::shared_ptr<ArchiveFile> &file;
  llvm::ArrayRef<Call> calls;
  Tolerance tolerance;

  Variant survey;
  llvm::ArrayRef<jit::Value *> values;
  std::vector<size_t> steps; ///< The probes, as often and in the order that LibTorch passes them.
  std::vector<size_t> callEnds;
  llvm::MapVector<size_t, Demand> demands;
  bool isRandom = false;

  /// By step. One that has not been compared is in neither.
  std::map<size_t, Difference> differences;
  llvm::DenseSet<size_t> agreeing;
};

} // namespace

llvm::Expected<std::vector<Parting>> findPartings(const std::shared_ptr<ArchiveFile> &file,
                                                  llvm::ArrayRef<Call> calls, Tolerance tolerance,
                                                  CompileVariant compile) {
  return Finder(file, calls, tolerance).find(compile);
}

} // namespace quench
