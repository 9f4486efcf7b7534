// The nd dialect's operations. docs/dialects.md says what it holds and leaves out.
//
// Nothing here checks anything at run time: the operator library has done so before.
include "dialects/nd/IR/NdTypes.td"
include "mlir/IR/BuiltinAttributeInterfaces.td"
include "mlir/IR/EnumAttr.td"
include "mlir/Interfaces/InferTypeOpInterface.td"
include "mlir/Interfaces/SideEffectInterfaces.td"

class Nd_Enum<string name, list<string> cases>
    : I32EnumAttr<name, name, !foreach(i, !range(cases), I32EnumAttrCase<
          !toupper(!substr(cases[i], 0, 1)) # !substr(cases[i], 1), i, cases[i]>)> {
  let cppNamespace = "::quench::nd";
}

// `like` is its last operand, with the strides that an operator on the others, its models, gives.
// `div` and `rem` truncate. Over integers they give an unspecified value where C would trap.
// Complex elements are only moved, cast, taken apart and put together: the operator library does
// their arithmetic on the parts.
def Nd_Function : Nd_Enum<"Function", [
  "cast", "like", "select", "real", "imag", "complex", "fma",
  "add", "sub", "mul", "div", "rem", "pow", "max", "min", "atan2", "copysign",
  "and", "or", "xor", "shl", "shr", "eq", "ne", "lt", "le", "gt", "ge",
  "neg", "abs", "floor", "ceil", "trunc", "round", "sqrt", "exp", "expm1", "log", "log1p", "log2",
  "log10", "tanh", "erf", "sin", "cos", "tan", "asin", "acos", "atan", "sinh", "cosh"]>;
def Nd_Reduction : Nd_Enum<"Reduction", ["sum", "product", "max", "min"]>;

def Nd_Number : AnyTypeOf<[I1, I64, F64]>;

def Nd_SizedOp : OpInterface<"SizedOp"> {
  let cppNamespace = "::quench::nd";
  let description = [{ Gives a tensor, and has an operand for each `?` in that tensor's type. }];
  let methods = [InterfaceMethod<"", "::mlir::OperandRange", "getSizes">];
  let verify = [{ return verifySizes($_op); }];
}

class Nd_Op<string mnemonic, list<Trait> traits = []> : Op<Nd_Dialect, mnemonic, traits>;

class Nd_TensorOp<string mnemonic, dag inputs, string syntax, list<Trait> traits>
    : Nd_Op<mnemonic, !listconcat([Nd_SizedOp], traits)> {
  let arguments = !con(inputs, (ins Variadic<I64>:$sizes));
  let results = (outs Nd_Tensor:$result);
  let assemblyFormat = syntax # " (`sizes` `[` $sizes^ `]`)? attr-dict `:` " #
                       "functional-type(operands, results)";
}

//===-- New tensors: each reads its operands where it stands, and is row-major unless said --===//

class Nd_FreshOp<string mnemonic, dag inputs, string syntax, list<Trait> traits = []>
    : Nd_TensorOp<mnemonic, inputs, syntax, !listconcat(traits, [NativeOpTrait<"Fresh">,
                  MemoryEffects<[MemRead]>])> {
  let results = (outs Res<Nd_Tensor, "", [MemAlloc]>:$result);
}

def Nd_EmptyOp : Nd_FreshOp<"empty", (ins), "">;

def Nd_FillOp : Nd_FreshOp<"fill", (ins Nd_Number:$value), "$value">;

def Nd_IotaOp : Nd_FreshOp<"iota", (ins), ""> {
  let summary = "0, 1, 2 and so on";
}

def Nd_MapOp : Nd_FreshOp<"map",
    (ins Nd_Function:$function, Variadic<Nd_Tensor>:$inputs, UnitAttr:$dense),
    "$function `(` $inputs `)` (`dense` $dense^)?", [AttrSizedOperandSegments]> {
  let summary = "Applies a function to the elements of tensors of equal sizes";
  let description = [{
    Unless it is `dense`, the result's dimensions lie in memory in the order of the inputs'.
  }];
  let extraClassDeclaration = [{
    /// How many of the first inputs give only their strides.
    size_t countModels() { return getFunction() == Function::Like ? getInputs().size() - 1 : 0; }
  }];
  let hasVerifier = 1;
}

def Nd_GatherOp : Nd_FreshOp<"gather", (ins Nd_Tensor:$source, Variadic<Nd_Tensor>:$indices),
    "$source `[` $indices `]`", [AttrSizedOperandSegments]> {
  let summary = "result[p] = source[indices[0][p], indices[1][p], ...]";
  let hasVerifier = 1;
}

def Nd_ReduceOp : Nd_FreshOp<"reduce", (ins Nd_Reduction:$reduction, Nd_Tensor:$input),
    "$reduction $input"> {
  let summary = "Reduces the trailing dimensions that the result lacks";
  let hasVerifier = 1;
}

def Nd_ContractOp : Nd_FreshOp<"contract", (ins Nd_Tensor:$left, Nd_Tensor:$right, I64Attr:$batch),
    "$left `,` $right `batch` $batch"> {
  let summary = "result[b..., m..., n] = sum over k... of left[b..., m..., k...] * right[b..., k..., n]";
  let description = [{ 
    A convolution is this, with a view of overlapping windows on the left. On a GPU, 16-bit floats
    may be multiplied into f32.
  }];
  let extraClassDeclaration = [{
    /// How many dimensions are summed over.
    int64_t getDepth() { return getRight().getType().getRank() - getBatch() - 1; }
  }];
  let hasVerifier = 1;
}

def Nd_ConcatOp : Nd_FreshOp<"concat", (ins Variadic<Nd_Tensor>:$inputs, I64Attr:$dimension),
    "`(` $inputs `)` `along` $dimension", [AttrSizedOperandSegments]>;

def Nd_PadOp : Nd_FreshOp<"pad", (ins Nd_Tensor:$input, Nd_Number:$value, Variadic<I64>:$starts),
    "$input `at` `[` $starts `]` `with` $value", [AttrSizedOperandSegments]> {
  let summary = "Places a tensor inside a larger one that is filled with a value";
}

def Nd_DeviceCallOp : Nd_FreshOp<"device_call",
    (ins StrAttr:$service, StrArrayAttr:$kernels, Variadic<Nd_Tensor>:$inputs,
         Variadic<Nd_Number>:$numbers),
    "$service $kernels `(` $inputs `)` (`with` `[` $numbers^ `]`)?", [AttrSizedOperandSegments]> {
  let summary = "Has a service of the runtime fill the result, by kernels that are written for a GPU";
  let description = [{
    The service takes the result, the inputs, the numbers and the kernels' names, and honours any
    strides. The model carries the named kernels; an empty name is one that this call never needs.
  }];
}

//===-- Aliases -----------------------------------------------------------------------------===//

def Nd_ConstantOp : Nd_Op<"constant", [Pure]> {
  let summary = "Saved elements. Constants with equal attributes are the same memory";
  let arguments = (ins ElementsAttr:$elements);
  let results = (outs Nd_Tensor:$result);
  let assemblyFormat = "`(` $elements `)` attr-dict `:` qualified(type($result))";
}

def Nd_ViewOp : Nd_TensorOp<"view",
    (ins Nd_Tensor:$source, AffineMapAttr:$map, Variadic<I64>:$symbols),
    "$source `by` $map (`[` $symbols^ `]`)?", [AttrSizedOperandSegments, NoMemoryEffect]> {
  let summary = "result[p] is source[map(p)], where the map is linear in p";
  let description = [{ Slices, permutations, broadcasts, windows and diagonals are all this. }];
  let hasVerifier = 1;
}

def Nd_ReshapeOp : Nd_TensorOp<"reshape", (ins Nd_Tensor:$source, UnitAttr:$strict),
    "$source (`strict` $strict^)?", [MemoryEffects<[MemRead]>]> {
  let summary = "A view where the strides allow one; otherwise a copy or, if strict, an error";
  let results = (outs Res<Nd_Tensor, "", [MemAlloc]>:$result);
}

def Nd_ContiguousOp : Nd_TensorOp<"contiguous", (ins Nd_Tensor:$source), "$source",
    [MemoryEffects<[MemRead]>]> {
  let summary = "The source itself if it is row-major, and otherwise a copy";
  let results = (outs Res<Nd_Tensor, "", [MemAlloc]>:$result);
}

def Nd_ReinterpretOp : Nd_TensorOp<"reinterpret", (ins Nd_Tensor:$source), "$source",
    [MemoryEffects<[MemRead]>]> {
  let summary = "The same bytes as another dtype, or a copy of them if the strides allow no view";
  let description = [{ The narrower side has one more dimension, across a wider element. }];
  let results = (outs Res<Nd_Tensor, "", [MemAlloc]>:$result);
}

def Nd_CastOp : Nd_TensorOp<"cast", (ins Nd_Tensor:$source), "$source", [NoMemoryEffect]> {
  let summary = "The same tensor, under a type that shows more or fewer of its sizes";
}

//===-- Queries, elements and writes --------------------------------------------------------===//

class Nd_QueryOp<string mnemonic> : Nd_Op<mnemonic, [Pure]> {
  let arguments = (ins Nd_Tensor:$tensor, I64Attr:$dimension);
  let results = (outs I64:$result);
  let assemblyFormat = "$tensor `[` $dimension `]` attr-dict `:` qualified(type($tensor))";
}
def Nd_SizeOp : Nd_QueryOp<"size">;
def Nd_StrideOp : Nd_QueryOp<"stride">;

def Nd_LoadOp : Nd_Op<"load"> {
  let arguments = (ins Arg<Nd_Tensor, "", [MemRead]>:$source, Variadic<I64>:$indices);
  let results = (outs Nd_Number:$result);
  let assemblyFormat = "$source `[` $indices `]` attr-dict `:` qualified(type($source)) `->` type($result)";
}

def Nd_StoreOp : Nd_Op<"store"> {
  let arguments = (ins Arg<Nd_Tensor, "", [MemWrite]>:$target, Nd_Number:$value,
                       Variadic<I64>:$indices);
  let assemblyFormat = [{
    $target `[` $indices `]` `=` $value attr-dict `:` qualified(type($target)) `,` type($value)
  }];
}

def Nd_ScatterOp : Nd_Op<"scatter"> {
  let summary = "target[indices[0][p], ...] takes source[p], or is reduced with it";
  let description = [{
    A CPU goes through p in row-major order, and a GPU in any. The target overlaps no other operand.
  }];
  let arguments = (ins Arg<Nd_Tensor, "", [MemRead, MemWrite]>:$target,
                       Arg<Nd_Tensor, "", [MemRead]>:$source,
                       Arg<Variadic<Nd_Tensor>, "", [MemRead]>:$indices,
                       OptionalAttr<Nd_Reduction>:$reduction);
  let assemblyFormat = [{
    $target `[` $indices `]` `=` $source (`by` $reduction^)? attr-dict `:` type(operands)
  }];
  let hasVerifier = 1;
}

def Nd_CopyOp : Nd_Op<"copy"> {
  let summary = "Overwrites the target with the source's elements as they were before";
  let arguments = (ins Arg<Nd_Tensor, "", [MemWrite]>:$target, Arg<Nd_Tensor, "", [MemRead]>:$source);
  let assemblyFormat = [{
    $target `=` $source attr-dict `:` qualified(type($target)) `,` qualified(type($source))
  }];
  let hasVerifier = 1;
}
