// The rt dialect: the host program's side of the runtime. docs/dialects.md has the overview.
include "dialects/nd/IR/NdTypes.td"
include "mlir/IR/SymbolInterfaces.td"
include "mlir/Interfaces/InferTypeOpInterface.td"
include "mlir/Interfaces/SideEffectInterfaces.td"

def Rt_Dialect : Dialect {
  let name = "rt";
  let cppNamespace = "::quench::rt";
  let summary = "Counted objects, state, errors and kernel launches";
  let useDefaultTypePrinterParser = 1;
}

def Rt_Any : TypeDef<Rt_Dialect, "Any"> {
  let mnemonic = "any";
  let summary = "a value that carries its kind: a QuenchValue";
}
def Rt_Object : TypeDef<Rt_Dialect, "Object"> {
  let mnemonic = "object";
  let summary = "a string, list, tuple, dictionary or object";
}

class Rt_Op<string mnemonic, list<Trait> traits = []> : Op<Rt_Dialect, mnemonic, traits>;

//===-- Values ------------------------------------------------------------------------------===//

def Rt_StringOp : Rt_Op<"string", [Pure]> {
  let arguments = (ins StrAttr:$text);
  let results = (outs Rt_Object:$result);
  let assemblyFormat = "$text attr-dict";
}

def Rt_PlaceholderOp : Rt_Op<"placeholder", [Pure]> {
  let summary = "Stands for a variable on a path that never reads it";
  let results = (outs AnyType:$result);
  let assemblyFormat = "attr-dict `:` type($result)";
}

def Rt_BoxOp : Rt_Op<"box", [Pure]> {
  let summary = "Attaches a QuenchKind and a detail to a value; None and its like have no value";
  let arguments = (ins Optional<AnyType>:$value, I32Attr:$kind, I32Attr:$detail);
  let results = (outs Rt_Any:$result);
  let assemblyFormat = "($value^ `:` type($value))? `as` $kind `,` $detail attr-dict";
}

def Rt_UnboxOp : Rt_Op<"unbox", [NoMemoryEffect]> {
  let arguments = (ins Rt_Any:$box);
  let results = (outs AnyType:$result);
  let assemblyFormat = "$box attr-dict `:` type($result)";
}

def Rt_IsOp : Rt_Op<"is", [Pure]> {
  let arguments = (ins Rt_Any:$box, I32Attr:$kind, I32Attr:$detail);
  let results = (outs I1:$result);
  let assemblyFormat = "$box `,` $kind `,` $detail attr-dict";
}

def Rt_CallOp : Rt_Op<"call", [DeclareOpInterfaceMethods<MemoryEffectsOpInterface>]> {
  let summary = "Calls a service of the runtime, which may fail";
  let description = [{ A `pure` call can be dropped if its result is not used. }];
  let arguments = (ins StrAttr:$service, Variadic<Rt_Any>:$arguments, UnitAttr:$pure);
  let results = (outs Optional<Rt_Any>:$result);
  let assemblyFormat = [{
    (`pure` $pure^)? $service `(` $arguments `)` attr-dict (`->` type($result)^)?
  }];
}

def Rt_RaiseOp : Rt_Op<"raise"> {
  let summary = "Ends the call with an error, reported at this operation's location";
  let arguments = (ins StrAttr:$exception, Rt_Object:$message);
  let assemblyFormat = "$exception `(` $message `)` attr-dict";
}

def Rt_GetStateOp : Rt_Op<"get_state", [MemoryEffects<[MemRead]>]> {
  let arguments = (ins I64Attr:$slot);
  let results = (outs Rt_Any:$result);
  let assemblyFormat = "$slot attr-dict";
}

def Rt_SetStateOp : Rt_Op<"set_state", [MemoryEffects<[MemWrite]>]> {
  let arguments = (ins I64Attr:$slot, Rt_Any:$value);
  let assemblyFormat = "$slot `=` $value attr-dict";
}

//===-- Tensors as memory: offsets and strides count elements -------------------------------===//

def Rt_AllocateOp : Rt_Op<"allocate", [SameVariadicOperandSize]> {
  let summary = "New memory, under strides that leave no gaps";
  let arguments = (ins Variadic<I64>:$sizes, Variadic<I64>:$strides);
  let results = (outs Res<Nd_Tensor, "", [MemAlloc]>:$result);
  let assemblyFormat = "`[` $sizes `]` `strides` `[` $strides `]` attr-dict `:` qualified(type($result))";
}

def Rt_AliasOp : Rt_Op<"alias", [SameVariadicOperandSize]> {
  let summary = "A new handle to the memory of another";
  let arguments = (ins Nd_Tensor:$base, I64:$offset, Variadic<I64>:$sizes, Variadic<I64>:$strides);
  let results = (outs Res<Nd_Tensor, "", [MemAlloc]>:$result);
  let assemblyFormat = [{
    $base `+` $offset `[` $sizes `]` `strides` `[` $strides `]` attr-dict
    `:` qualified(type($base)) `to` qualified(type($result))
  }];
}

def Rt_LoadOp : Rt_Op<"load"> {
  let arguments = (ins Arg<Nd_Tensor, "", [MemRead]>:$base, I64:$offset);
  let results = (outs AnyType:$result);
  let assemblyFormat = "$base `+` $offset attr-dict `:` qualified(type($base)) `->` type($result)";
}

def Rt_StoreOp : Rt_Op<"store"> {
  let arguments = (ins Arg<Nd_Tensor, "", [MemWrite]>:$base, I64:$offset, AnyType:$value);
  let assemblyFormat = "$base `+` $offset `=` $value attr-dict `:` qualified(type($base)) `,` type($value)";
}

def Rt_LaunchOp : Rt_Op<"launch"> {
  let summary = "Runs a kernel, on several threads if `work` makes that worthwhile";
  let description = [{
    The kernel sees a tensor as a memref of its first element. Work counts operations on elements.
    For profiles, the amount counts a product's floating-point operations, or else bytes.
  }];
  let arguments = (ins FlatSymbolRefAttr:$kernel, I64:$work, I64:$amount, UnitAttr:$product,
                       Variadic<AnyType>:$arguments);
  let assemblyFormat = [{
    $kernel `(` $arguments `)` `work` $work `amount` $amount attr-dict `:` type($arguments)
  }];
}

//===-- Ownership: an operation borrows its operands and owns its results -------------------===//

class Rt_CountOp<string mnemonic> : Rt_Op<mnemonic> {
  let arguments = (ins AnyType:$value);
  let assemblyFormat = "$value attr-dict `:` type($value)";
}
def Rt_RetainOp : Rt_CountOp<"retain">;
def Rt_ReleaseOp : Rt_CountOp<"release">;

def Rt_CheckOp : Rt_Op<"check"> {
  let summary = "If the operation before it failed, releases these values and leaves the function";
  let arguments = (ins Variadic<AnyType>:$held);
  let assemblyFormat = "($held^ `:` type($held))? attr-dict";
}
