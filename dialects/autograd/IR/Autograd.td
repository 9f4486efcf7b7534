// The autograd dialect's operations. docs/internals/autograd.md says why it exists.
include "dialects/nd/IR/NdTypes.td"
include "mlir/Interfaces/InferTypeOpInterface.td"

def Autograd_Dialect : Dialect {
  let name = "autograd";
  let cppNamespace = "::quench::autograd";
  let summary = "What a program asks of torch.autograd, until nd-differentiate answers it";
  let description = [{
    The operations stand amid `nd` code, and act where they stand, as in PyTorch. These attributes
    say of the code around them what PyTorch's graph would:

    | attribute | on | meaning |
    |---|---|---|
    | `autograd.takes_gradients` | `func.func` | The grad mode starts on. Without it, the function runs as under `no_grad`. |
    | `autograd.argument = N` | `rt.unbox` | The only way to the caller's tensor N, which is none of the others. |
    | `autograd.parameter = N` | `nd.view` of a constant | It requires a gradient. N tells apart the parameters that show the same elements. |
    | `autograd.detached` | any | No gradient passes through the operation, as under `no_grad`. |
    | `autograd.detach` | `nd.view` | It does not require a gradient even if its source does, as after `detach()`. |
    | `autograd.operator = "aten::mul"` | any | The model's operator that the operation is a part of. |
    | `autograd.same_sizes = array<i64: ...>` | `nd.view` | For each dimension of the source, one of the result with the same size, or -1. |
    | `autograd.sealed` | a view or reshape | No write to it may be recorded, as to a result of `split`. |
    | `autograd.handle = N` | `rt.box` | Keeps the box apart from equal ones. |

    `nd-differentiate` adds the last two. It leaves only `autograd.handle`, and `autograd.detached`
    on views and boxes, since both keep `cse` from merging tensors that must stay distinct.
  }];
  let dependentDialects = ["::quench::nd::NdDialect", "::quench::rt::RtDialect"];
  let hasOperationAttrVerify = 1;
}

def Autograd_Box : Type<CPred<"::llvm::isa<::quench::rt::AnyType>($_self)">, "!rt.any">,
                   BuildableType<"$_builder.getType<::quench::rt::AnyType>()">;

def Autograd_RequestOp : OpInterface<"RequestOp"> {
  let cppNamespace = "::quench::autograd";
  let description = [{ Asks for a backward pass. Its first operands are the outputs. }];
  let methods = [
    InterfaceMethod<"The tensors to differentiate.", "::mlir::OperandRange", "getOutputs">,
    InterfaceMethod<"The gradient of each output.", "::mlir::OperandRange", "getSeeds">,
    InterfaceMethod<"Whether the gradients can be differentiated.", "bool", "getCreateGraph">,
    InterfaceMethod<"Whether saved tensors stay.", "bool", "getRetainGraph">,
    InterfaceMethod<"Has saved tensors stay.", "void", "setRetainGraph", (ins "bool":$retains)>,
  ];
  let extraClassDeclaration = [{
    ::llvm::MutableArrayRef<::mlir::OpOperand> getOutputUses() {
      return getOperation()->getOpOperands().take_front(getOutputs().size());
    }
    bool freesGraph() { return !getCreateGraph() && !getRetainGraph(); }
  }];
}

// Each has unknown effects, so no pass moves, merges or drops it.
class Autograd_Op<string mnemonic, list<Trait> traits = []>
    : Op<Autograd_Dialect, mnemonic, traits>;

def Autograd_NeedsGradMode : PredOpTrait<"it is in a function with autograd.takes_gradients",
    CPred<"::quench::autograd::takesGradients(&$_op)">>;

//===-- Flags -------------------------------------------------------------------------------===//

def Autograd_SetRequiresGradOp : Autograd_Op<"set_requires_grad"> {
  let summary = "`tensor.requires_grad_(flag)`";
  let description = [{
    Only the later uses of the tensor are affected.

    ```mlir
    autograd.set_requires_grad %x, %flag : !nd.tensor<3xf32>
    ```
  }];
  let arguments = (ins Nd_Tensor:$tensor, I1:$flag);
  let assemblyFormat = "$tensor `,` $flag attr-dict `:` qualified(type($tensor))";
}

def Autograd_RequiresGradOp : Autograd_Op<"requires_grad"> {
  let summary = "`tensor.requires_grad`";
  let description = [{
    It becomes a constant, or code that asks the runtime.

    ```mlir
    %flag = autograd.requires_grad %x : !nd.tensor<3xf32>
    ```
  }];
  let arguments = (ins Nd_Tensor:$tensor);
  let results = (outs I1:$result);
  let assemblyFormat = "$tensor attr-dict `:` qualified(type($tensor))";
}

def Autograd_RetainGradOp : Autograd_Op<"retain_grad", [Autograd_NeedsGradMode]> {
  let summary = "`tensor.retain_grad()`";
  let description = [{
    A later `autograd.backward` fills its `.grad`, though it is no leaf.

    ```mlir
    autograd.retain_grad %y : !nd.tensor<3xf32>
    ```
  }];
  let arguments = (ins Nd_Tensor:$tensor);
  let assemblyFormat = "$tensor attr-dict `:` qualified(type($tensor))";
}

def Autograd_GetGradOp : Autograd_Op<"get_grad", [Autograd_NeedsGradMode]> {
  let summary = "`tensor.grad`";
  let description = [{
    The box holds None, or a tensor of the same dtype and sizes.

    ```mlir
    %box = autograd.get_grad %x : !nd.tensor<3xf32>
    ```
  }];
  let arguments = (ins Nd_Tensor:$tensor);
  let results = (outs Autograd_Box:$result);
  let assemblyFormat = "$tensor attr-dict `:` qualified(type($tensor))";
}

//===-- Requests ----------------------------------------------------------------------------===//

class Autograd_Request<string mnemonic, dag operands, string syntax, list<Trait> traits = []>
    : Autograd_Op<mnemonic, !listconcat(traits, [Autograd_RequestOp, Autograd_NeedsGradMode,
                                                 AttrSizedOperandSegments])> {
  let arguments = !con((ins Variadic<Nd_Tensor>:$outputs, Variadic<Nd_Tensor>:$seeds), operands,
                       (ins UnitAttr:$retain_graph, UnitAttr:$create_graph));
  let assemblyFormat = [{
    `(` ($outputs^ `:` type($outputs))? `)` `seeds` `(` ($seeds^ `:` type($seeds))? `)`
  }] # syntax # [{
    oilist(`retain_graph` $retain_graph | `create_graph` $create_graph) attr-dict
  }];
  let hasVerifier = 1;
}

def Autograd_GradOp : Autograd_Request<"grad", (ins Variadic<Nd_Tensor>:$inputs),
    "`inputs` `(` ($inputs^ `:` type($inputs))? `)`", [InferTypeOpAdaptor, SameVariadicResultSize]> {
  let summary = "`torch.autograd.grad`";
  let description = [{
    Gives each input's gradient, and then for each whether any output depends on it. If none does,
    the gradient holds zeros. Only with `create_graph` can a later request pass through the results.

    ```mlir
    %dx, %used = autograd.grad(%y : !nd.tensor<f32>) seeds(%one : !nd.tensor<f32>)
        inputs(%x : !nd.tensor<3xf32>) create_graph
    ```
  }];
  let results = (outs Variadic<Nd_Tensor>:$gradients, Variadic<I1>:$used);
}

def Autograd_BackwardOp : Autograd_Request<"backward",
    (ins Variadic<Nd_Tensor>:$leaves, Variadic<Autograd_Box>:$records, Variadic<I1>:$conditions),
    "(`into` `(` $leaves^ `:` type($leaves) `)` `records` `(` $records `)` `if` `(` $conditions `)`)?"> {
  let summary = "`torch.autograd.backward`";
  let description = [{
    Adds to the `.grad` of each leaf that the outputs depend on.

    `nd-differentiate` first lists those whose `.grad` may be read, after `into`: each with the
    record that holds its `.grad` at run time, and the condition on which it is added to.

    ```mlir
    autograd.backward(%y : !nd.tensor<f32>) seeds(%one : !nd.tensor<f32>) retain_graph
    ```
  }];
}

//===-- What an operator says of its derivative ---------------------------------------------===//

def Autograd_CustomOp : Autograd_Op<"custom",
    [Autograd_NeedsGradMode, AttrSizedOperandSegments, InferTypeOpAdaptor]> {
  let summary = "The same tensors, whose derivative is a rule of the operator library";
  let description = [{
    As with a `torch.autograd.Function`, a gradient goes from the results straight to the inputs,
    and not through the code that has computed the values. The rule also takes the `variant`.

    ```mlir
    %same = autograd.custom "sigmoid"(%y : !nd.tensor<3xf32>) inputs(%x : !nd.tensor<3xf32>)
    ```
  }];
  let arguments = (ins StrAttr:$rule, OptionalAttr<StrAttr>:$variant, Variadic<Nd_Tensor>:$values,
                       Variadic<Nd_Tensor>:$inputs);
  let results = (outs Variadic<Nd_Tensor>:$same);
  let assemblyFormat = [{
    $rule (`variant` $variant^)? `(` $values `:` type($values) `)`
    `inputs` `(` $inputs `:` type($inputs) `)` attr-dict
  }];
}

def Autograd_SaveOp : Autograd_Op<"save", [Autograd_NeedsGradMode, AttrSizedOperandSegments]> {
  let summary = "PyTorch's operator saves a tensor here, if its input requires a gradient";
  let description = [{
    A backward pass from the output to the input then raises, as in PyTorch, if an earlier pass has
    freed the graph or if `saved` has been overwritten. No gradient's value depends on this.

    Where that may happen, `nd-differentiate` first replaces `saved` by a `state` that tells.

    ```mlir
    autograd.save %x : !nd.tensor<3xf32> for %y : !nd.tensor<3xf32> from %x : !nd.tensor<3xf32>
    ```
  }];
  let arguments = (ins Nd_Tensor:$output, Nd_Tensor:$input, Optional<Nd_Tensor>:$saved,
                       Optional<Autograd_Box>:$state);
  let assemblyFormat = [{
    ($saved^ `:` qualified(type($saved)))? `for` $output `:` qualified(type($output))
    `from` $input `:` qualified(type($input)) (`state` $state^)? attr-dict
  }];
}
