// The plain dialect's operations. docs/internals/exits.md says how the two exits use them.
include "dialects/nd/IR/NdTypes.td"
include "mlir/Interfaces/InferTypeOpInterface.td"
include "mlir/Interfaces/SideEffectInterfaces.td"

def Plain_Dialect : Dialect {
  let name = "plain";
  let cppNamespace = "::quench::plain";
  let summary = "What a program without writes needs beside nd";
  let description = [{
    After `nd-to-plain` a tensor is a value, and nothing else is left but numbers. The operations
    here give a changed copy where `nd` would write, name the simple kinds of view, and keep an
    operator whole for the tool that reads the result. A failed check is a `cf.assert`.
  }];
  let dependentDialects = ["::quench::nd::NdDialect"];
  let useDefaultAttributePrinterParser = 1;
}

def Plain_EndAttr : AttrDef<Plain_Dialect, "End"> {
  let mnemonic = "end";
  let summary = "An input or an output, as the caller sees it";
  let description = [{
    A function's `plain.inputs` and `plain.outputs` list them. Each stands for the next `count`
    arguments or results. A sequence has that many tensors, unless it is *ragged*: it is then a
    vector of all elements, and a table with the count and the sizes of each tensor.

    ```mlir
    #audio = #plain.end<name = "audio", sizes = ["B", ""]>
    #tokens = #plain.end<name = "result.2", count = 2, isSequence = true, isRagged = true>
    ```
  }];
  let parameters = (ins "::mlir::StringAttr":$name, DefaultValuedParameter<"unsigned", "1">:$count,
                        DefaultValuedParameter<"bool", "false">:$isSequence,
                        DefaultValuedParameter<"bool", "false">:$isRagged,
                        OptionalParameter<"::mlir::ArrayAttr">:$sizes);
  let assemblyFormat = "`<` struct(params) `>`";
}

class Plain_Op<string mnemonic, string syntax, list<Trait> traits = []>
    : Op<Plain_Dialect, mnemonic, !listconcat([NoMemoryEffect], traits)> {
  let results = (outs Nd_Tensor:$result);
  let assemblyFormat = syntax # " attr-dict `:` functional-type(operands, results)";
}

def Plain_SliceOp : Plain_Op<"slice", "$source `at` `[` $starts `]` `by` $steps (`sizes` `[` $sizes^ `]`)?",
    [AttrSizedOperandSegments, AllRanksMatch<["source", "result"]>,
     AllElementTypesMatch<["source", "result"]>]> {
  let summary = "Every so many elements of each dimension, from a start on";
  let description = [{
    The steps are positive. As in `nd`, there is a size for each `?` of the result.

    ```mlir
    %y = plain.slice %x at [%one] by [2] : (!nd.tensor<9xf32>, i64) -> !nd.tensor<4xf32>
    ```
  }];
  let arguments = (ins Nd_Tensor:$source, Variadic<I64>:$starts, DenseI64ArrayAttr:$steps,
                       Variadic<I64>:$sizes);
}

def Plain_BroadcastOp : Plain_Op<"broadcast", "$source (`sizes` `[` $sizes^ `]`)?",
    [AllRanksMatch<["source", "result"]>, AllElementTypesMatch<["source", "result"]>]> {
  let summary = "Repeats each dimension of size 1, where only the run knows which those are";
  let description = [{
    ```mlir
    %y = plain.broadcast %x sizes[%rows] : (!nd.tensor<?x3xf32>, i64) -> !nd.tensor<?x3xf32>
    ```
  }];
  let arguments = (ins Nd_Tensor:$source, Variadic<I64>:$sizes);
}

def Plain_TakeOp : Plain_Op<"take", "$source `[` $indices `]` `along` $dimension",
    [AllElementTypesMatch<["source", "result"]>]> {
  let summary = "Picks along one dimension, which the dimensions of the indices replace";
  let description = [{
    ```mlir
    %y = plain.take %table[%words] along 0
        : (!nd.tensor<9x4xf32>, !nd.tensor<2x5xi64>) -> !nd.tensor<2x5x4xf32>
    ```
  }];
  let arguments = (ins Nd_Tensor:$source, Nd_Tensor:$indices, I64Attr:$dimension);
}

def Plain_InsertOp : Plain_Op<"insert", "$source `into` $target `at` `[` $starts `]`",
    [AllTypesMatch<["target", "result"]>, AllRanksMatch<["source", "result"]>,
     AllElementTypesMatch<["source", "result"]>]> {
  let summary = "The target, with the source in place of one block of it";
  let description = [{
    ```mlir
    %y = plain.insert %row into %x at [%i, %zero]
        : (!nd.tensor<1x3xf32>, !nd.tensor<5x3xf32>, i64, i64) -> !nd.tensor<5x3xf32>
    ```
  }];
  let arguments = (ins Nd_Tensor:$source, Nd_Tensor:$target, Variadic<I64>:$starts);
}

def Plain_ScatterOp : Plain_Op<"scatter", "$source `into` $target `[` $indices `]` (`by` $reduction^)?",
    [AllTypesMatch<["target", "result"]>, AllElementTypesMatch<["source", "result"]>]> {
  let summary = "The target, with the source's elements at their indices";
  let description = [{
    All are vectors. The elements go in order, and replace what is there or are reduced with it, by
    one of the reductions of `nd.reduce`.

    ```mlir
    %y = plain.scatter %weights into %bins[%which] by "sum"
        : (!nd.tensor<5xf32>, !nd.tensor<9xf32>, !nd.tensor<5xi64>) -> !nd.tensor<9xf32>
    ```
  }];
  let arguments = (ins Nd_Tensor:$source, Nd_Tensor:$target, Nd_Tensor:$indices,
                       OptionalAttr<StrAttr>:$reduction);
}

def Plain_OperatorOp : Plain_Op<"operator",
    "$operatorName `(` $inputs `)` (`omitting` $omitted^)? $options `like` `(` $models `)`",
    [AttrSizedOperandSegments]> {
  let summary = "An operator of ONNX or of linalg, which stays whole";
  let description = [{
    The options are its attributes, and `omitted` has the positions of the inputs that it is not
    given. Each result has the sizes and the dtype of a model, whose elements nothing reads.

    ```mlir
    %y = plain.operator "Softmax"(%x) {axis = 1} like(%empty)
        : (!nd.tensor<2x3xf32>, !nd.tensor<2x3xf32>) -> !nd.tensor<2x3xf32>
    ```
  }];
  let arguments = (ins StrAttr:$operatorName, Variadic<Nd_Tensor>:$inputs,
                       OptionalAttr<DenseI64ArrayAttr>:$omitted, DictionaryAttr:$options,
                       Variadic<Nd_Tensor>:$models);
  let results = (outs Variadic<Nd_Tensor>:$outputs);
}
