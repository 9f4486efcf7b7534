// The nd dialect's operations. docs/internals/nd.md says what it holds and leaves out.
include "dialects/nd/IR/NdTypes.td"
include "mlir/IR/BuiltinAttributeInterfaces.td"
include "mlir/IR/EnumAttr.td"
include "mlir/Interfaces/InferTypeOpInterface.td"
include "mlir/Interfaces/SideEffectInterfaces.td"

class Nd_Enum<string name, string summary, list<string> cases>
    : I32EnumAttr<name, summary, !foreach(i, !range(cases), I32EnumAttrCase<
          !toupper(!substr(cases[i], 0, 1)) # !substr(cases[i], 1), i, cases[i]>)> {
  let cppNamespace = "::quench::nd";
}

def Nd_Function : Nd_Enum<"Function", "elementwise function", [
  "cast", "like", "select", "real", "imag", "complex", "fma",
  "add", "sub", "mul", "div", "rem", "pow", "max", "min", "atan2", "copysign",
  "and", "or", "xor", "shl", "shr", "eq", "ne", "lt", "le", "gt", "ge",
  "neg", "abs", "floor", "ceil", "trunc", "round", "sqrt", "exp", "expm1", "log", "log1p", "log2",
  "log10", "tanh", "erf", "sin", "cos", "tan", "asin", "acos", "atan", "sinh", "cosh"]>;
def Nd_Reduction : Nd_Enum<"Reduction", "reduction", ["sum", "product", "max", "min"]>;

// lib/Abi/StrideRule.h defines each rule, under the same number.
def Nd_StrideRule : I32EnumAttr<"StrideRule", "one of LibTorch's rules for a result's strides", [
  I32EnumAttrCase<"Elementwise", 0, "elementwise">,
  I32EnumAttrCase<"ElementwiseWithNumber", 1, "with_number">,
  I32EnumAttrCase<"Preserve", 2, "preserve">,
  I32EnumAttrCase<"Contiguous", 3, "contiguous">,
  I32EnumAttrCase<"ToRowMajor", 4, "to_row_major">,
  I32EnumAttrCase<"ToChannelsLast", 5, "to_channels_last">,
  I32EnumAttrCase<"AnyChannelsLast", 6, "any_channels_last">,
  I32EnumAttrCase<"AllChannelsLast", 7, "all_channels_last">,
  I32EnumAttrCase<"DenseFormat", 8, "dense_format">,
  I32EnumAttrCase<"OrderIfRowsAreDense", 9, "order_if_rows_are_dense">]> {
  let cppNamespace = "::quench::nd";
}

def Nd_Number : AnyTypeOf<[I1, I64, F64], "bool, int or float">;
def Nd_IndexTensor : ShapedContainerType<[I32, I64], Nd_Tensor.predicate, "tensor", Nd_Tensor.cppType>;

def Nd_SizedOp : OpInterface<"SizedOp"> {
  let cppNamespace = "::quench::nd";
  let description = [{ Gives a tensor, and has an operand for each `?` in that tensor's type. }];
  let methods = [InterfaceMethod<"", "::mlir::OperandRange", "getSizes">];
  let verify = [{ return verifySizes($_op); }];
}

class Nd_SameDType<string first, string second = "result"> : AllElementTypesMatch<[first, second]>;
class Nd_SameRank<string first> : AllRanksMatch<[first, "result"]>;

class Nd_Op<string mnemonic, list<Trait> traits = []> : Op<Nd_Dialect, mnemonic, traits>;

class Nd_TensorOp<string mnemonic, dag inputs, string syntax, list<Trait> traits>
    : Nd_Op<mnemonic, !listconcat([Nd_SizedOp], traits)> {
  let arguments = !con(inputs, (ins Variadic<I64>:$sizes));
  let results = (outs Nd_Tensor:$result);
  let assemblyFormat = syntax # " (`sizes` `[` $sizes^ `]`)? attr-dict `:` " #
                       "functional-type(operands, results)";
}

//===-- New tensors -------------------------------------------------------------------------===//

class Nd_NewTensorOp<string mnemonic, dag inputs, string syntax, list<Trait> traits = []>
    : Nd_TensorOp<mnemonic, inputs, syntax, !listconcat(traits, [NativeOpTrait<"NewTensor">,
                  MemoryEffects<[MemRead]>])> {
  let results = (outs Res<Nd_Tensor, "", [MemAlloc]>:$result);
}

def Nd_EmptyOp : Nd_NewTensorOp<"empty", (ins), ""> {
  let summary = "A tensor whose elements are yet to be written";
  let description = [{
    ```mlir
    %y = nd.empty sizes[%rows] : (i64) -> !nd.tensor<?x3xf32>
    ```
  }];
}

def Nd_FillOp : Nd_NewTensorOp<"fill", (ins Nd_Number:$value), "$value"> {
  let summary = "A tensor with one value throughout";
  let description = [{
    The value is converted to the result's dtype.

    ```mlir
    %y = nd.fill %value : (f64) -> !nd.tensor<2x3xf32>
    ```
  }];
}

def Nd_IotaOp : Nd_NewTensorOp<"iota", (ins), ""> {
  let summary = "A vector of 0, 1, 2 and so on";
  let description = [{
    ```mlir
    %y = nd.iota sizes[%count] : (i64) -> !nd.tensor<?xi64>
    ```
  }];
  let hasVerifier = 1;
}

def Nd_MapOp : Nd_NewTensorOp<"map",
    (ins Nd_Function:$function, Variadic<Nd_Tensor>:$inputs, UnitAttr:$dense,
         OptionalAttr<Nd_StrideRule>:$rule),
    "$function `(` $inputs `)` (`dense` $dense^)? (`rule` $rule^)?", [AttrSizedOperandSegments]> {
  let summary = "Applies a function to the elements of tensors of equal sizes";
  let description = [{
    The inputs have one dtype, but for the condition of a `select`. So has the result, unless the
    function is a `cast`, a comparison, or one that takes a complex number apart or puts it together.
    The operator library does all other complex arithmetic, on the parts. `div` and `rem` truncate;
    over integers they give an unspecified value where C would trap.

    Unless the result is `dense`, its dimensions lie in memory in the order of the inputs'. `like`
    copies its last input, with the strides that the `rule` derives from the others, its *models*.

    ```mlir
    %y = nd.map add(%a, %b) sizes[%count]
        : (!nd.tensor<?xf32>, !nd.tensor<?xf32>, i64) -> !nd.tensor<?xf32>
    %z = nd.map like(%model, %values) rule preserve
        : (!nd.tensor<2x3xi64>, !nd.tensor<2x3xf32>) -> !nd.tensor<2x3xf32>
    ```
  }];
  let builders = [OpBuilder<(ins "::mlir::Type":$type, "Function":$function,
      "::mlir::ValueRange":$inputs, "bool":$dense, "::mlir::ValueRange":$sizes), [{
    build($_builder, $_state, type, function, inputs, dense, StrideRuleAttr(), sizes);
  }]>];
  let extraClassDeclaration = [{
    /// How many of the first inputs give only their strides.
    size_t countModels() { return getFunction() == Function::Like ? getInputs().size() - 1 : 0; }
  }];
  let hasVerifier = 1;
}

def Nd_GatherOp : Nd_NewTensorOp<"gather", (ins Nd_Tensor:$source, Variadic<Nd_IndexTensor>:$indices),
    "$source `[` $indices `]`", [AttrSizedOperandSegments, Nd_SameDType<"source">]> {
  let summary = "Picks elements by their indices";
  let description = [{
    `result[p] = source[indices[0][p], indices[1][p], ...]`. There is a tensor of indices for each
    dimension of the source, and each has the result's sizes.

    ```mlir
    %y = nd.gather %table[%rows, %columns]
        : (!nd.tensor<9x4xf32>, !nd.tensor<5xi64>, !nd.tensor<5xi64>) -> !nd.tensor<5xf32>
    ```
  }];
  let hasVerifier = 1;
}

def Nd_ReduceOp : Nd_NewTensorOp<"reduce", (ins Nd_Reduction:$reduction, Nd_Tensor:$input),
    "$reduction $input", [Nd_SameDType<"input">]> {
  let summary = "Reduces the trailing dimensions that the result lacks";
  let description = [{
    The dtype is an integer, `f32` or `f64`. A view brings other dimensions to the end.

    ```mlir
    %y = nd.reduce sum %x : (!nd.tensor<2x3x4xf32>) -> !nd.tensor<2xf32>
    ```
  }];
  let hasVerifier = 1;
}

def Nd_ContractOp : Nd_NewTensorOp<"contract",
    (ins Nd_Tensor:$left, Nd_Tensor:$right, ConfinedAttr<I64Attr, [IntNonNegative]>:$batch),
    "$left `,` $right `batch` $batch"> {
  let summary = "A matmul that sums over any number of dimensions";
  let description = [{
    `result[b..., m..., n]` is the sum over `k...` of `left[b..., m..., k...] * right[b..., k..., n]`,
    where `batch` counts the `b`. A convolution is this, with a view of overlapping windows on the
    left.

    It multiplies `f32` or `f64`; on a GPU also 16-bit floats into `f32`; and on a CPU `ui8` by `i8`
    into `i32`, if the last `k` is a static multiple of four.

    ```mlir
    %y = nd.contract %a, %b batch 1
        : (!nd.tensor<8x4x5xf32>, !nd.tensor<8x5x9xf32>) -> !nd.tensor<8x4x9xf32>
    ```
  }];
  let extraClassDeclaration = [{
    /// How many dimensions are summed over.
    int64_t getRankOfK() { return getRight().getType().getRank() - getBatch() - 1; }
  }];
  let hasVerifier = 1;
}

def Nd_ConcatOp : Nd_NewTensorOp<"concat", (ins Variadic<Nd_Tensor>:$inputs, I64Attr:$dimension),
    "`(` $inputs `)` `along` $dimension", [AttrSizedOperandSegments]> {
  let summary = "Joins tensors along one dimension";
  let description = [{
    They have one dtype, and equal sizes in all other dimensions.

    ```mlir
    %y = nd.concat(%a, %b) along 1
        : (!nd.tensor<2x3xf32>, !nd.tensor<2x4xf32>) -> !nd.tensor<2x7xf32>
    ```
  }];
  let hasVerifier = 1;
}

def Nd_PadOp : Nd_NewTensorOp<"pad", (ins Nd_Tensor:$input, Nd_Number:$value, Variadic<I64>:$starts),
    "$input `at` `[` $starts `]` `with` $value",
    [AttrSizedOperandSegments, Nd_SameDType<"input">, Nd_SameRank<"input">]> {
  let summary = "Puts a tensor inside a larger one that is filled with a value";
  let description = [{
    The starts are the indices at which the input's first element lies in the result.

    ```mlir
    %y = nd.pad %x at [%one] with %zero : (!nd.tensor<5xf32>, f64, i64) -> !nd.tensor<7xf32>
    ```
  }];
  let hasVerifier = 1;
}

def Nd_DeviceCallOp : Nd_NewTensorOp<"device_call",
    (ins StrAttr:$service, StrArrayAttr:$kernels, Variadic<Nd_Tensor>:$inputs,
         Variadic<Nd_Number>:$numbers),
    "$service $kernels `(` $inputs `)` (`with` `[` $numbers^ `]`)?", [AttrSizedOperandSegments]> {
  let summary = "Has a service of the runtime fill the result, by kernels that are written for a GPU";
  let description = [{
    The service takes the result, the inputs, the numbers and the kernels' names, and honours any
    strides. The model carries the named kernels; an empty name is one that this call never needs.

    ```mlir
    %y = nd.device_call "gpu_scan" ["first_kernel", ""](%lines) with [%option]
        : (!nd.tensor<1x9x1xf32>, i64) -> !nd.tensor<1x9x1xf32>
    ```
  }];
  let hasVerifier = 1;
}

//===-- Aliases -----------------------------------------------------------------------------===//

def Nd_ConstantOp : Nd_Op<"constant", [Pure]> {
  let summary = "Elements that are stored with the model";
  let description = [{
    Constants with equal attributes are the same memory. The evaluator makes each a vector, as a
    storage is, and views it.

    ```mlir
    %weight = nd.constant(dense<[1.0, 2.0]> : tensor<2xf32>) : !nd.tensor<2xf32>
    ```
  }];
  let arguments = (ins ElementsAttr:$elements);
  let results = (outs Nd_Tensor:$result);
  let assemblyFormat = "`(` $elements `)` attr-dict `:` qualified(type($result))";
  let hasVerifier = 1;
}

def Nd_ViewOp : Nd_TensorOp<"view",
    (ins Nd_Tensor:$source, AffineMapAttr:$map, Variadic<I64>:$symbols),
    "$source `by` $map (`[` $symbols^ `]`)?",
    [AttrSizedOperandSegments, NoMemoryEffect, Nd_SameDType<"source">]> {
  let summary = "The same memory under a linear map of indices";
  let description = [{
    `result[p]` is `source[map(p)]`. Slices, permutations, broadcasts, windows and diagonals are all
    this. A symbol is a start or a step that only the run knows.

    ```mlir
    %windows = nd.view %x by affine_map<(i, j)[start] -> (start + 2 * i + j)>[%first]
        : (!nd.tensor<16xf32>, i64) -> !nd.tensor<5x3xf32>
    ```
  }];
  let hasVerifier = 1;
}

def Nd_ReshapeOp : Nd_TensorOp<"reshape", (ins Nd_Tensor:$source, UnitAttr:$strict),
    "$source (`strict` $strict^)?", [MemoryEffects<[MemRead]>, Nd_SameDType<"source">]> {
  let summary = "The same elements in row-major order, under other sizes";
  let description = [{
    It is a view where the strides allow one. Otherwise it is a copy or, if `strict`, an error, as
    with PyTorch's `reshape` and `view`.

    ```mlir
    %y = nd.reshape %x strict : (!nd.tensor<2x3xf32>) -> !nd.tensor<6xf32>
    ```
  }];
  let results = (outs Res<Nd_Tensor, "", [MemAlloc]>:$result);
  let hasVerifier = 1;
}

def Nd_ContiguousOp : Nd_TensorOp<"contiguous",
    (ins Nd_Tensor:$source, OptionalAttr<Nd_StrideRule>:$rule), "$source (`rule` $rule^)?",
    [MemoryEffects<[MemRead]>, Nd_SameDType<"source">]> {
  let summary = "The source itself if it is row-major, and otherwise a copy";
  let description = [{
    With the rule `to_row_major` or `to_channels_last`, it is the source itself if the strides so
    much as suggest that format, as with PyTorch's `to`.

    ```mlir
    %y = nd.contiguous %x : (!nd.tensor<2x3xf32>) -> !nd.tensor<2x3xf32>
    ```
  }];
  let results = (outs Res<Nd_Tensor, "", [MemAlloc]>:$result);
  let builders = [OpBuilder<(ins "::mlir::Type":$type, "::mlir::Value":$source,
                                 "::mlir::ValueRange":$sizes), [{
    build($_builder, $_state, type, source, StrideRuleAttr(), sizes);
  }]>];
  let hasVerifier = 1;
}

def Nd_ReinterpretOp : Nd_TensorOp<"reinterpret", (ins Nd_Tensor:$source), "$source",
    [MemoryEffects<[MemRead]>]> {
  let summary = "The same bytes as another dtype, or a copy of them if the strides allow no view";
  let description = [{
    The narrower side has one more dimension, across a wider element.

    ```mlir
    %parts = nd.reinterpret %z : (!nd.tensor<5xcomplex<f32>>) -> !nd.tensor<5x2xf32>
    ```
  }];
  let results = (outs Res<Nd_Tensor, "", [MemAlloc]>:$result);
  let hasVerifier = 1;
}

def Nd_CastOp : Nd_TensorOp<"cast", (ins Nd_Tensor:$source), "$source",
    [NoMemoryEffect, Nd_SameDType<"source">, Nd_SameRank<"source">]> {
  let summary = "The same tensor, under a type that shows more or fewer of its sizes";
  let description = [{
    It gives the values that meet at a join one type. Two static sizes may disagree here, and only
    here, on a path that never runs: a gradient flows into both sides of a branch, although a later
    check has ruled out the sizes of one.

    ```mlir
    %y = nd.cast %x sizes[%four] : (!nd.tensor<4xf32>, i64) -> !nd.tensor<?xf32>
    ```
  }];
}

//===-- Queries, elements and writes --------------------------------------------------------===//

class Nd_QueryOp<string mnemonic> : Nd_Op<mnemonic, [Pure]> {
  let arguments = (ins Nd_Tensor:$tensor, I64Attr:$dimension);
  let results = (outs I64:$result);
  let assemblyFormat = "$tensor `[` $dimension `]` attr-dict `:` qualified(type($tensor))";
  let hasVerifier = 1;
}

def Nd_SizeOp : Nd_QueryOp<"size"> {
  let summary = "The size of one dimension";
  let description = [{
    ```mlir
    %rows = nd.size %x[0] : !nd.tensor<?x3xf32>
    ```
  }];
}

def Nd_StrideOp : Nd_QueryOp<"stride"> {
  let summary = "The stride of one dimension, in elements";
  let description = [{
    Asking makes the tensor's strides *observed*, so that it gets those that LibTorch would give it.

    ```mlir
    %step = nd.stride %x[1] : !nd.tensor<2x3xf32>
    ```
  }];
}

def Nd_LoadOp : Nd_Op<"load"> {
  let summary = "Reads one element on the host";
  let description = [{
    The element is real, and is widened to `i64` or `f64` unless it is a bool.

    ```mlir
    %value = nd.load %x[%i, %j] : !nd.tensor<2x3xf32> -> f64
    ```
  }];
  let arguments = (ins Arg<Nd_Tensor, "", [MemRead]>:$source, Variadic<I64>:$indices);
  let results = (outs Nd_Number:$result);
  let assemblyFormat = "$source `[` $indices `]` attr-dict `:` qualified(type($source)) `->` type($result)";
  let hasVerifier = 1;
}

def Nd_StoreOp : Nd_Op<"store"> {
  let summary = "Writes one element on the host";
  let description = [{
    The value is converted to the target's dtype, which is real.

    ```mlir
    nd.store %x[%i, %j] = %value : !nd.tensor<2x3xf32>, f64
    ```
  }];
  let arguments = (ins Arg<Nd_Tensor, "", [MemWrite]>:$target, Nd_Number:$value,
                       Variadic<I64>:$indices);
  let assemblyFormat = [{
    $target `[` $indices `]` `=` $value attr-dict `:` qualified(type($target)) `,` type($value)
  }];
  let hasVerifier = 1;
}

def Nd_ScatterOp : Nd_Op<"scatter", [Nd_SameDType<"target", "source">]> {
  let summary = "Writes elements at their indices";
  let description = [{
    `target[indices[0][p], ...]` takes `source[p]`, or is reduced with it. A CPU goes through `p` in
    row-major order, and a GPU in any. The target overlaps no other operand.

    ```mlir
    nd.scatter %bins[%which] = %weights by sum
        : !nd.tensor<10xf32>, !nd.tensor<5xf32>, !nd.tensor<5xi64>
    ```
  }];
  let arguments = (ins Arg<Nd_Tensor, "", [MemRead, MemWrite]>:$target,
                       Arg<Nd_Tensor, "", [MemRead]>:$source,
                       Arg<Variadic<Nd_IndexTensor>, "", [MemRead]>:$indices,
                       OptionalAttr<Nd_Reduction>:$reduction);
  let assemblyFormat = [{
    $target `[` $indices `]` `=` $source (`by` $reduction^)? attr-dict `:` type(operands)
  }];
  let hasVerifier = 1;
}

def Nd_CopyOp : Nd_Op<"copy", [Nd_SameDType<"target", "source">]> {
  let summary = "Overwrites the target with the source's elements as they were before";
  let description = [{
    The two have equal sizes, and may overlap. Every in-place operator ends in this.

    ```mlir
    nd.copy %row = %values : !nd.tensor<3xf32>, !nd.tensor<3xf32>
    ```
  }];
  let arguments = (ins Arg<Nd_Tensor, "", [MemWrite]>:$target, Arg<Nd_Tensor, "", [MemRead]>:$source);
  let assemblyFormat = [{
    $target `=` $source attr-dict `:` qualified(type($target)) `,` qualified(type($source))
  }];
  let hasVerifier = 1;
}
