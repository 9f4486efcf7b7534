// Rewrites the IR that would have become PTX, so that it runs on the CPU: what only a GPU can do
// becomes a call of lib/Runtime/Emulator, and so does the check of each access to its memories.
#include "lib/Target/GpuCode.h"

#include "llvm/ADT/StringSwitch.h"
#include "llvm/Analysis/ValueTracking.h"
#include "llvm/IR/IRBuilder.h"
#include "llvm/IR/InlineAsm.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/IntrinsicInst.h"

using namespace llvm;

namespace quench {
namespace {

constexpr unsigned kSharedMemory = 3;
constexpr StringLiteral kPrefix = "quench_emulated_";

Value *callEmulator(IRBuilder<> &b, const Twine &name, Type *result, ArrayRef<Value *> arguments) {
  auto types = map_to_vector(arguments, [](Value *value) { return value->getType(); });
  return b.CreateCall(b.GetInsertBlock()->getModule()->getOrInsertFunction(
                          (kPrefix + name).str(), FunctionType::get(result, types, false)),
                      arguments);
}

Value *roomFor(Instruction &user, Type *type) {
  BasicBlock &entry = user.getFunction()->getEntryBlock();
  return IRBuilder<>(&entry, entry.begin()).CreateAlloca(type);
}

/// The operands are four words of the left factor, two of the right one, and four sums.
Value *emulateProduct(IRBuilder<> &b, CallInst &call, StringRef type) {
  constexpr unsigned kWords = 6;
  Value *room = roomFor(call, ArrayType::get(b.getInt32Ty(), call.arg_size()));
  auto slot = [&](unsigned number) { return b.CreateConstGEP1_32(b.getInt32Ty(), room, number); };
  for (auto [number, operand] : enumerate(call.args()))
    b.CreateStore(b.CreateBitCast(operand, b.getInt32Ty()), slot(number));
  callEmulator(b, "mma_" + type, b.getVoidTy(), {room, slot(kWords)});
  return b.CreateLoad(call.getType(), slot(kWords));
}

void emulateInlinePtx(CallInst &call, StringRef text) {
  IRBuilder<> b(&call);
  if (text.starts_with("cvt.rn.bf16.f32")) {
    call.replaceAllUsesWith(callEmulator(b, "to_bf16", call.getType(), call.getArgOperand(0)));
  } else if (text.contains("wgmma.mma_async")) {
    // After the sums come two descriptors, three scales, and whether each factor is transposed.
    constexpr unsigned kOthers = 7;
    unsigned count = call.arg_size() - kOthers;
    Value *room = roomFor(call, call.getType());
    for (unsigned sum = 0; sum < count; ++sum)
      b.CreateStore(call.getArgOperand(sum), b.CreateConstGEP1_32(b.getFloatTy(), room, sum));
    callEmulator(b, "wgmma", b.getVoidTy(),
                 {room, b.getInt32(count), b.getInt32(text.contains("bf16")),
                  call.getArgOperand(count), call.getArgOperand(count + 1),
                  call.getArgOperand(count + 5), call.getArgOperand(count + 6)});
    call.replaceAllUsesWith(b.CreateLoad(call.getType(), room));
  } else if (!text.starts_with("fence.proxy")) {
    reportFatalInternalError("the emulator lacks " + text);
  }
  call.eraseFromParent();
}

void emulateIntrinsic(CallInst &call, StringRef name) {
  IRBuilder<> b(&call);
  Value *result = nullptr;
  if (name.consume_front("read.ptx.sreg.") && name.consume_back(".x")) {
    result =
        b.CreateLoad(b.getInt32Ty(),
                     call.getModule()->getOrInsertGlobal((kPrefix + name).str(), b.getInt32Ty()));
  } else if (name == "ex2.approx.ftz.f") {
    result = b.CreateUnaryIntrinsic(Intrinsic::exp2, call.getArgOperand(0));
  } else if (name.starts_with("mma.")) {
    result = emulateProduct(b, call, name.ends_with(".f32") ? "f16" : name.rsplit('.').second);
  } else if (name.consume_front("ldmatrix.sync.aligned.m8n8.x")) {
    Value *room = roomFor(call, call.getType());
    callEmulator(b, "load_matrices", b.getVoidTy(),
                 {b.CreatePtrToInt(call.getArgOperand(0), b.getInt64Ty()),
                  b.getInt32(name[0] - '0'), b.getInt32(name.contains("trans")), room});
    result = b.CreateLoad(call.getType(), room);
  } else if (name.consume_front("cp.async.ca.shared.global.") ||
             name.consume_front("cp.async.cg.shared.global.")) {
    unsigned bytes = 0;
    name.consumeInteger(10, bytes);
    callEmulator(b, "copy", b.getVoidTy(),
                 {call.getArgOperand(0), call.getArgOperand(1), b.getInt32(bytes),
                  call.arg_size() > 2 ? call.getArgOperand(2) : b.getInt32(bytes)});
  } else if (!name.starts_with("membar.") && !name.starts_with("wgmma.")) { // Nothing is late.
    StringRef ours = StringSwitch<StringRef>(name)
                         .Case("barrier.cta.sync.aligned.all", "barrier")
                         .Case("shfl.sync.bfly.i32", "shuffle")
                         .Case("vote.ballot.sync", "ballot")
                         .Case("f2tf32.rna", "to_tf32")
                         .Case("cp.async.commit.group", "commit_copies")
                         .Case("cp.async.wait.group", "wait_for_copies")
                         .Default("");
    if (ours.empty())
      reportFatalInternalError("the emulator lacks llvm.nvvm." + name);
    result = callEmulator(b, ours, call.getType(), to_vector_of<Value *>(call.args()));
  }
  if (result)
    call.replaceAllUsesWith(result);
  call.eraseFromParent();
}

/// Locals, constants and parameters stay where they are.
void checkAccess(Instruction &access, unsigned operand, Type *type, Align alignment) {
  Value *pointer = access.getOperand(operand);
  bool isShared = pointer->getType()->getPointerAddressSpace() == kSharedMemory;
  const Value *object = getUnderlyingObject(pointer, /*MaxLookup=*/0);
  if (const auto *argument = dyn_cast<Argument>(object);
      !isShared &&
      (isa<AllocaInst, GlobalVariable>(object) || (argument && argument->hasByValAttr())))
    return;
  IRBuilder<> b(&access);
  Value *address = callEmulator(b, isShared ? "shared" : "global", b.getInt64Ty(),
                                {b.CreatePtrToInt(pointer, b.getInt64Ty()),
                                 b.getInt64(access.getDataLayout().getTypeStoreSize(type)),
                                 b.getInt64(alignment.value())});
  access.setOperand(operand, b.CreateIntToPtr(address, pointer->getType()));
}

void rewrite(Function &function) {
  for (Instruction *step : to_vector(make_pointer_range(instructions(function)))) {
    if (auto *load = dyn_cast<LoadInst>(step)) {
      checkAccess(*load, 0, load->getType(), load->getAlign());
    } else if (auto *store = dyn_cast<StoreInst>(step)) {
      checkAccess(*store, 1, store->getValueOperand()->getType(), store->getAlign());
    } else if (auto *update = dyn_cast<AtomicRMWInst>(step)) {
      checkAccess(*update, 0, update->getType(), update->getAlign());
    } else if (auto *swap = dyn_cast<AtomicCmpXchgInst>(step)) {
      checkAccess(*swap, 0, swap->getCompareOperand()->getType(), swap->getAlign());
    } else if (auto *call = dyn_cast<CallInst>(step)) {
      if (auto *text = dyn_cast<InlineAsm>(call->getCalledOperand()))
        emulateInlinePtx(*call, text->getAsmString());
      else if (StringRef name = call->getCalledOperand()->getName();
               name.consume_front("llvm.nvvm."))
        emulateIntrinsic(*call, name);
    }
  }
}

/// Gives the kernel's runtime::EmulatedKernel.
Constant *describe(Function &kernel) {
  Module &module = *kernel.getParent();
  IRBuilder<> b(module.getContext());
  Function *thread =
      Function::Create(FunctionType::get(b.getVoidTy(), b.getPtrTy(), false),
                       GlobalValue::InternalLinkage, kernel.getName() + ".thread", module);
  b.SetInsertPoint(BasicBlock::Create(module.getContext(), "", thread));
  SmallVector<Value *> arguments;
  uint64_t bytes = 0, threads = 1024;
  for (Argument &argument : kernel.args()) {
    Type *type = argument.hasByValAttr() ? argument.getParamByValType() : argument.getType();
    bytes = alignTo(bytes, module.getDataLayout().getABITypeAlign(type));
    Value *place = b.CreateConstGEP1_64(b.getInt8Ty(), thread->getArg(0), bytes);
    arguments.push_back(argument.hasByValAttr() ? place : b.CreateLoad(type, place));
    bytes += module.getDataLayout().getTypeAllocSize(type);
  }
  b.CreateCall(&kernel, arguments);
  b.CreateRetVoid();

  kernel.getFnAttribute("nvvm.maxntid")
      .getValueAsString()
      .split(',')
      .first.getAsInteger(10, threads);
  return ConstantStruct::getAnon({b.CreateGlobalString(kernel.getName()), thread,
                                  b.getInt64(threads), b.getInt64(bytes),
                                  b.getInt64(needsWarpGroups(kernel))});
}

} // namespace

std::map<std::string, Constant *> emulate(Module &grids) {
  std::map<std::string, Constant *> images;
  for (Function *function : to_vector(make_pointer_range(grids))) {
    if (function->isDeclaration())
      continue;
    rewrite(*function);
    if (function->getCallingConv() == CallingConv::PTX_Kernel) {
      function->setCallingConv(CallingConv::C);
      images[function->getName().str()] = describe(*function);
    }
    function->setLinkage(GlobalValue::InternalLinkage);
    function->setAttributes({});
    function->addFnAttr("target-features", "+f16c,+fma"); // As every GPU has them.
  }
  if (GlobalVariable *shared = grids.getNamedGlobal("quench_shared"))
    shared->setVisibility(GlobalValue::HiddenVisibility);
  return images;
}

} // namespace quench
