// Rewrites the IR that would have become PTX, so that it runs on the CPU: what only a GPU can do
// becomes a call of lib/Runtime/Emulator, and so does the check of each access to its memories.
#include "lib/Target/GpuCode.h"

#include "llvm/ADT/StringSwitch.h"
#include "llvm/Analysis/ValueTracking.h"
#include "llvm/IR/IRBuilder.h"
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

/// The operands are four words of the left factor, two of the right one, and four sums.
Value *emulateProduct(IRBuilder<> &b, CallInst &call, StringRef type) {
  constexpr unsigned kWords = 6;
  BasicBlock &entry = call.getFunction()->getEntryBlock();
  Value *room =
      IRBuilder<>(&entry, entry.begin()).CreateAlloca(b.getInt32Ty(), b.getInt32(call.arg_size()));
  auto slot = [&](unsigned number) { return b.CreateConstGEP1_32(b.getInt32Ty(), room, number); };
  for (auto [number, operand] : enumerate(call.args()))
    b.CreateStore(b.CreateBitCast(operand, b.getInt32Ty()), slot(number));
  callEmulator(b, "mma_" + type, b.getVoidTy(), {room, slot(kWords)});
  return b.CreateLoad(call.getType(), slot(kWords));
}

void emulateIntrinsic(CallInst &call, StringRef name) {
  IRBuilder<> b(&call);
  Value *result = nullptr;
  if (name.consume_front("read.ptx.sreg.") && name.consume_back(".x")) {
    result =
        b.CreateLoad(b.getInt32Ty(),
                     call.getModule()->getOrInsertGlobal((kPrefix + name).str(), b.getInt32Ty()));
  } else if (name.starts_with("mma.")) {
    result = emulateProduct(b, call, name.ends_with(".f32") ? "f16" : name.rsplit('.').second);
  } else {
    StringRef ours = StringSwitch<StringRef>(name)
                         .Case("barrier.cta.sync.aligned.all", "barrier")
                         .Case("shfl.sync.bfly.i32", "shuffle")
                         .Case("f2tf32.rna", "to_tf32")
                         .Default("");
    if (ours.empty())
      reportFatalInternalError("the emulator lacks llvm.nvvm." + name);
    result = callEmulator(b, ours, call.getType(), to_vector_of<Value *>(call.args()));
  }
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
      if (StringRef name = call->getCalledOperand()->getName(); name.consume_front("llvm.nvvm."))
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
    Value *place = b.CreateLoad(
        b.getPtrTy(), b.CreateConstGEP1_32(b.getPtrTy(), thread->getArg(0), argument.getArgNo()));
    Type *whole = argument.getParamByValType();
    arguments.push_back(whole ? place : b.CreateLoad(argument.getType(), place));
    bytes +=
        alignTo(module.getDataLayout().getTypeStoreSize(whole ? whole : argument.getType()), 8);
  }
  b.CreateCall(&kernel, arguments);
  b.CreateRetVoid();

  kernel.getFnAttribute("nvvm.maxntid")
      .getValueAsString()
      .split(',')
      .first.getAsInteger(10, threads);
  GlobalVariable *shared = module.getNamedGlobal(("__wg_" + kernel.getName() + "_0").str());
  return ConstantStruct::getAnon(
      {b.CreateGlobalString(kernel.getName()), thread, b.getInt64(threads), b.getInt64(bytes),
       shared ? ConstantExpr::getPtrToInt(shared, b.getInt64Ty()) : b.getInt64(0),
       b.getInt64(shared ? module.getDataLayout().getTypeStoreSize(shared->getValueType()) : 0)});
}

} // namespace

void emulate(Module &grids) {
  SmallVector<Constant *> table;
  for (Function *function : to_vector(make_pointer_range(grids))) {
    if (function->isDeclaration())
      continue;
    rewrite(*function);
    if (function->getCallingConv() == CallingConv::PTX_Kernel) {
      function->setCallingConv(CallingConv::C);
      table.push_back(describe(*function));
    }
    function->setLinkage(GlobalValue::InternalLinkage);
    function->setAttributes({});
  }
  table.push_back(Constant::getNullValue(table[0]->getType()));
  Constant *all = ConstantArray::get(ArrayType::get(table[0]->getType(), table.size()), table);
  (new GlobalVariable(grids, all->getType(), /*isConstant=*/true, GlobalValue::ExternalLinkage, all,
                      kImage))
      ->setVisibility(GlobalValue::HiddenVisibility);
}

} // namespace quench
