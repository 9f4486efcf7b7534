#include "lib/Target/HostFrames.h"

#include "llvm/IR/IRBuilder.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/IntrinsicInst.h"
#include "llvm/Transforms/Utils/Local.h"

using namespace llvm;

namespace quench {

constexpr StringLiteral kHostAttribute = "quench-host";
constexpr uint64_t kMaxStackBytes = 2048;
/// What the runtime's memory is aligned to.
constexpr Align kFrameAlignment = Align::Constant<16>();

void markAsHost(Function &function) { function.addFnAttr(kHostAttribute); }
void unmarkAsHost(Function &function) { function.removeFnAttr(kHostAttribute); }

/// The allocator spills what outlives its block or a call, what has many uses, and what finds no
/// register.
static SmallVector<Instruction *> findSpilledValues(Function &host) {
  constexpr unsigned kMinSpilledUses = 6, kMaxRegisters = 6;
  SmallVector<Instruction *> spilled;
  for (BasicBlock &block : host) {
    SmallVector<std::pair<Instruction *, unsigned>> live; // With the uses that are still to come.
    auto spillOldest = [&](size_t count) {
      append_range(spilled, make_first_range(ArrayRef(live).take_front(count)));
      live.erase(live.begin(), live.begin() + count);
    };
    for (Instruction &instruction : block) {
      if (!isa<PHINode>(instruction))
        for (auto &[value, left] : live)
          left -= count(instruction.operands(), value);
      erase_if(live, [](auto entry) { return entry.second == 0; });
      if (isa<CallInst>(instruction))
        spillOldest(live.size());
      if (instruction.use_empty() || isa<AllocaInst>(instruction))
        continue;
      if (instruction.hasNUsesOrMore(kMinSpilledUses))
        spilled.push_back(&instruction);
      else
        live.emplace_back(&instruction, instruction.getNumUses());
      spillOldest(live.size() > kMaxRegisters);
    }
    spillOldest(live.size());
  }
  return spilled;
}

/// Each use gets its own copy of an address within a variable, which then needs no register.
static void sinkAddresses(Function &host) {
  for (Instruction &instruction : make_early_inc_range(instructions(host)))
    if (auto *address = dyn_cast<GetElementPtrInst>(&instruction);
        address && isa<AllocaInst>(address->getPointerOperand()) &&
        address->hasAllConstantIndices())
      for (Use &use : make_early_inc_range(address->uses()))
        if (auto *user = cast<Instruction>(use.getUser());
            !isa<PHINode>(user) && address->getNextNode() != user) {
          Instruction *copy = address->clone();
          copy->insertBefore(user->getIterator());
          use.set(copy);
        }
}

static void demoteSpilledValues(Function &host) {
  sinkAddresses(host);
  for (Instruction *value : findSpilledValues(host))
    DemoteRegToStack(*value);
  for (BasicBlock &block : host)
    for (PHINode &phi : make_early_inc_range(block.phis()))
      DemotePHIToStack(&phi);
}

static void moveVariables(Function &host) {
  SmallVector<std::pair<AllocaInst *, uint64_t>> offsets;
  uint64_t bytes = 0;
  for (Instruction &instruction : host.getEntryBlock())
    if (auto *variable = dyn_cast<AllocaInst>(&instruction);
        variable && variable->isStaticAlloca() && variable->getAlign() <= kFrameAlignment) {
      bytes = offsets.emplace_back(variable, alignTo(bytes, variable->getAlign())).second;
      bytes += *variable->getAllocationSize(host.getDataLayout());
    }
  if (bytes <= kMaxStackBytes)
    return;

  BasicBlock *body = &host.getEntryBlock();
  IRBuilder<> b(BasicBlock::Create(host.getContext(), "", &host, body));
  FunctionCallee source = host.getParent()->getOrInsertFunction("quench_rt_frame", b.getPtrTy(),
                                                                b.getPtrTy(), b.getInt64Ty());
  cast<Function>(source.getCallee())->setVisibility(GlobalValue::HiddenVisibility);
  Value *frame = b.CreateCall(source, {host.getArg(0), b.getInt64(bytes)});
  BasicBlock *failure = BasicBlock::Create(host.getContext(), "", &host);
  b.CreateCondBr(b.CreateIsNull(frame), failure, body);
  ReturnInst::Create(host.getContext(), failure);

  for (auto [variable, offset] : offsets) {
    for (User *user : make_early_inc_range(variable->users()))
      if (isa<LifetimeIntrinsic>(user))
        cast<Instruction>(user)->eraseFromParent();
    while (!variable->use_empty()) {
      Use &use = *variable->use_begin();
      auto *user = cast<Instruction>(use.getUser());
      auto *phi = dyn_cast<PHINode>(user);
      b.SetInsertPoint(phi ? phi->getIncomingBlock(use)->getTerminator() : user);
      Value *address = b.CreatePtrAdd(frame, b.getInt64(offset));
      phi ? phi->setIncomingValueForBlock(phi->getIncomingBlock(use), address) : use.set(address);
    }
    variable->eraseFromParent();
  }
}

void moveHostFrames(Module &code, bool hasFastAllocator) {
  for (Function &function : code)
    if (function.hasFnAttribute(kHostAttribute) && !function.isDeclaration()) {
      if (hasFastAllocator)
        demoteSpilledValues(function);
      moveVariables(function);
    }
}

} // namespace quench
