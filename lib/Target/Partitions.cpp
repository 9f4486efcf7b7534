#include "lib/Target/Partitions.h"

#include "lib/Target/HostFrames.h"

#include "llvm/Analysis/LoopInfo.h"
#include "llvm/Bitcode/BitcodeWriter.h"
#include "llvm/IR/Dominators.h"
#include "llvm/IR/Instructions.h"
#include "llvm/Transforms/Utils/Cloning.h"
#include "llvm/Transforms/Utils/CodeExtractor.h"

using namespace llvm;

namespace quench {

/// LLVM's optimiser takes more than linear time on a function.
constexpr size_t kLongFunction = 5000;
constexpr size_t kInstructionsPerPartition = 4000;

static bool launches(const BasicBlock *block) {
  return any_of(*block, [](const Instruction &instruction) {
    const auto *call = dyn_cast<CallInst>(&instruction);
    return call && call->getCalledOperand()->getName().starts_with("quench_rt_launch");
  });
}

/// The extractor visits all uses of a loop's inputs, and the whole function uses its arguments and
/// its frame. So the loop gets copies of those.
static void copyCommonInputs(Loop &loop, Instruction *before) {
  DenseMap<Value *, Value *> copies;
  for (BasicBlock *block : loop.blocks())
    for (Instruction &instruction : *block)
      for (Use &use : instruction.operands())
        if (isa<Argument, AllocaInst>(use)) {
          Value *&copy = copies[use];
          if (!copy)
            copy = new BitCastInst(use, use->getType(), "", before->getIterator());
          use.set(copy);
        }
}

/// A loop that launches no kernel does its own work, as in a sort, and needs the optimiser.
static void outlineScalarLoops(Function &host) {
  DominatorTree dominators(host);
  LoopInfo loops(dominators);
  std::vector<std::vector<BasicBlock *>> regions;
  for (SmallVector<Loop *> pending(loops.begin(), loops.end()); !pending.empty();) {
    Loop *loop = pending.pop_back_val();
    if (any_of(loop->blocks(), launches)) {
      append_range(pending, loop->getSubLoops());
      continue;
    }
    regions.emplace_back(loop->getBlocks());
    copyCommonInputs(*loop, dominators[loop->getHeader()]->getIDom()->getBlock()->getTerminator());
  }
  // With the host's own cache, each loop would search all uses of the frame, to move it inside.
  std::unique_ptr<Function> empty(
      Function::Create(host.getFunctionType(), GlobalValue::ExternalLinkage));
  CodeExtractorAnalysisCache cache(*empty);
  for (const std::vector<BasicBlock *> &region : regions)
    if (Function *outlined = CodeExtractor(region).extractCodeRegion(cache))
      unmarkAsHost(*outlined);
}

std::vector<SmallString<0>> cutIntoPartitions(Module &code) {
  SmallVector<Function *> hosts;
  for (Function &function : code)
    if (function.getInstructionCount() > kLongFunction &&
        any_of(make_pointer_range(function), launches))
      hosts.push_back(&function);
  for (Function *host : hosts)
    outlineScalarLoops(*host);

  DenseMap<const GlobalValue *, size_t> partitionOf;
  size_t count = 1, filled = kInstructionsPerPartition;
  for (Function &function : code) {
    if (function.isDeclaration() || is_contained(hosts, &function))
      continue;
    if (filled >= kInstructionsPerPartition) {
      ++count;
      filled = 0;
    }
    filled += function.getInstructionCount();
    partitionOf[&function] = count - 1;
  }
  for (GlobalValue &value : code.global_values())
    if (value.hasLocalLinkage()) {
      value.setLinkage(GlobalValue::ExternalLinkage);
      value.setVisibility(GlobalValue::HiddenVisibility);
    }
  std::vector<SmallString<0>> partitions(count);
  for (auto [number, bitcode] : enumerate(partitions)) {
    ValueToValueMapTy copies;
    raw_svector_ostream stream(bitcode);
    auto belongs = [&](const GlobalValue *value) { return partitionOf.lookup(value) == number; };
    WriteBitcodeToFile(*CloneModule(code, copies, belongs), stream);
  }
  return partitions;
}

} // namespace quench
