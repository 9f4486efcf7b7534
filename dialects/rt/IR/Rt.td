// The rt dialect: the host program's side of the runtime. docs/internals/rt.md has more.
include "dialects/nd/IR/NdTypes.td"
include "mlir/IR/SymbolInterfaces.td"
include "mlir/Interfaces/InferTypeOpInterface.td"
include "mlir/Interfaces/SideEffectInterfaces.td"

def Rt_Dialect : Dialect {
  let name = "rt";
  let cppNamespace = "::quench::rt";
  let summary = "Counted objects, state, errors and kernel launches";
  let description = [{
    The evaluator emits the operations on values and state. Those on memory come with the kernels,
    and their offsets and strides count elements.

    Tensors, objects and boxes are *counted*: an operation borrows its operands and owns its results.
    That is implicit until `rt-count-references` writes out `rt.retain`, `rt.release` and `rt.check`.
  }];
  let useDefaultTypePrinterParser = 1;
  let useDefaultAttributePrinterParser = 1;
  let hasOperationAttrVerify = 1;
}

//===-- Types -------------------------------------------------------------------------------===//

def Rt_Any : TypeDef<Rt_Dialect, "Any"> {
  let mnemonic = "any";
  let summary = "box";
  let description = [{
    A value that carries its kind: the `QuenchValue` of the C interface. It is the element of every
    container, the form of every union, and what a method takes and returns.

    ```mlir
    %count = rt.call pure "length"(%list) -> !rt.any
    ```
  }];
}

def Rt_Object : TypeDef<Rt_Dialect, "Object"> {
  let mnemonic = "object";
  let summary = "string, list, tuple, dictionary or object";
  let description = [{
    A reference whose kind the compiler knows, and so does not carry along.

    ```mlir
    %list = rt.unbox %box : !rt.object
    ```
  }];
}

def Rt_Unboxed : AnyTypeOf<[I1, I64, F64, Nd_Tensor, Rt_Object], "number, tensor or object">;
def Rt_Counted : AnyTypeOf<[Nd_Tensor, Rt_Object, Rt_Any], "tensor, object or box">;
def Rt_Element : AnyTypeOf<[AnySignlessInteger, AnyFloat], "integer or float">;

//===-- The signatures of a model's methods -------------------------------------------------===//

class Rt_Attr<string name, string keyword> : AttrDef<Rt_Dialect, name> {
  let mnemonic = keyword;
  let assemblyFormat = "`<` struct(params) `>`";
}

def Rt_ParameterAttr : Rt_Attr<"Parameter", "parameter"> {
  let summary = "One parameter of a method";
  let description = [{
    The type is spelt as for `--input`. A caller may leave out a parameter that has a default.

    ```mlir
    #mask = #rt.parameter<name = "mask", spelling = "Optional[bool[B]]", hasDefault = true>
    ```
  }];
  let parameters = (ins "::mlir::StringAttr":$name, "::mlir::StringAttr":$spelling,
                        DefaultValuedParameter<"bool", "false">:$hasDefault);
  let genVerifyDecl = 1;
}

def Rt_ClassAttr : Rt_Attr<"Class", "class"> {
  let summary = "A class or an enum that a caller passes";
  let description = [{
    `details` has the `QuenchValue::detail` of an instance, or of each member of an enum.

    ```mlir
    #color = #rt.class<name = "__torch__.Color", details = [3, 4, 5]>
    ```
  }];
  let parameters = (ins "::mlir::StringAttr":$name, "::mlir::DenseI32ArrayAttr":$details);
}

def Rt_MethodAttr : Rt_Attr<"Method", "method"> {
  let summary = "A method that callers can reach";
  let description = [{
    The module's `rt.methods` lists them. There is a class for each object and enum within the
    parameters' types, in order.

    ```mlir
    module attributes {rt.methods = [
      #rt.method<"forward" = @method.forward(<name = "x", spelling = "f32[B,9]">)>
    ]} {
      func.func @method.forward(%x: !rt.any) -> !rt.any {
        return %x : !rt.any
      }
    }
    ```
  }];
  let parameters = (ins "::mlir::StringAttr":$name, "::mlir::FlatSymbolRefAttr":$function,
                        OptionalArrayRefParameter<"ParameterAttr">:$parameters,
                        OptionalArrayRefParameter<"ClassAttr">:$classes);
  let assemblyFormat = [{
    `<` $name `=` $function (`(` $parameters^ `)`)? (`classes` `[` $classes^ `]`)? `>`
  }];
}

//===-- Values ------------------------------------------------------------------------------===//

class Rt_Op<string mnemonic, list<Trait> traits = []> : Op<Rt_Dialect, mnemonic, traits>;

def Rt_StringOp : Rt_Op<"string", [Pure]> {
  let summary = "A constant string";
  let description = [{
    It lies in the model's read-only data, and is never released.

    ```mlir
    %text = rt.string "the sizes differ"
    ```
  }];
  let arguments = (ins StrAttr:$text);
  let results = (outs Rt_Object:$result);
  let assemblyFormat = "$text attr-dict";
}

def Rt_PlaceholderOp : Rt_Op<"placeholder", [Pure]> {
  let summary = "Stands for a variable on a path that never reads it";
  let description = [{
    Unlike poison, it is safe to retain and to release.

    ```mlir
    %unused = rt.placeholder : !nd.tensor<?xf32>
    ```
  }];
  let results = (outs Rt_Counted:$result);
  let assemblyFormat = "attr-dict `:` type($result)";
}

def Rt_BoxOp : Rt_Op<"box", [Pure]> {
  let summary = "Attaches a kind and a detail to a value";
  let description = [{
    The kind is a `QuenchKind`. The detail tells the members of a union apart with no look at the
    object: a tensor's dtype and rank, a tuple's length, an object's class, or which module or device
    it is. `none`, `default`, `device` and `module` have no value, and a `bool` without one is false.

    ```mlir
    %matrix = rt.box %x : !nd.tensor<2x3xf32> as tensor<f32, 2>
    %pair = rt.box %items : !rt.object as tuple<2>
    %none = rt.box as none
    ```
  }];
  let arguments = (ins Optional<Rt_Unboxed>:$value, I32Attr:$kind, I32Attr:$detail);
  let results = (outs Rt_Any:$result);
  let assemblyFormat = "($value^ `:` type($value))? `as` custom<Tag>($kind, $detail) attr-dict";
  let hasVerifier = 1;
}

def Rt_UnboxOp : Rt_Op<"unbox", [NoMemoryEffect]> {
  let summary = "The value in a box";
  let description = [{
    It checks nothing: an `rt.is`, or the check of a method's arguments, has proven the type.

    ```mlir
    %x = rt.unbox %box : !nd.tensor<?x9xf32>
    ```
  }];
  let arguments = (ins Rt_Any:$box);
  let results = (outs Rt_Unboxed:$result);
  let assemblyFormat = "$box attr-dict `:` type($result)";
}

def Rt_IsOp : Rt_Op<"is", [Pure]> {
  let summary = "Whether a box has this kind and this detail";
  let description = [{
    ```mlir
    %is_vector = rt.is %box, tensor<f32, 1>
    ```
  }];
  let arguments = (ins Rt_Any:$box, I32Attr:$kind, I32Attr:$detail);
  let results = (outs I1:$result);
  let assemblyFormat = "$box `,` custom<Tag>($kind, $detail) attr-dict";
  let hasVerifier = 1;
}

def Rt_CallOp : Rt_Op<"call", [DeclareOpInterfaceMethods<MemoryEffectsOpInterface>]> {
  let summary = "Calls a service of the runtime, which may fail";
  let description = [{
    `dialects/rt/IR/Services.cpp` lists the services. A `pure` call can be dropped if its result is
    not used.

    ```mlir
    %list = rt.call pure "new_list"() -> !rt.any
    rt.call "append"(%list, %item)
    ```
  }];
  let arguments = (ins StrAttr:$service, Variadic<Rt_Any>:$arguments, UnitAttr:$pure);
  let results = (outs Optional<Rt_Any>:$result);
  let assemblyFormat = [{
    (`pure` $pure^)? $service `(` $arguments `)` attr-dict (`->` type($result)^)?
  }];
  let hasVerifier = 1;
}

def Rt_RaiseOp : Rt_Op<"raise"> {
  let summary = "Ends the call with an error, reported at this operation's location";
  let description = [{
    It is no terminator, but what follows it never runs. The exception's name, unless it is
    empty, starts the message.

    ```mlir
    rt.raise "ValueError"(%message)
    ```
  }];
  let arguments = (ins StrAttr:$exception, Rt_Object:$message);
  let assemblyFormat = "$exception `(` $message `)` attr-dict";
}

def Rt_GetStateOp : Rt_Op<"get_state", [MemoryEffects<[MemRead]>]> {
  let summary = "Reads one of the instance's state slots";
  let description = [{
    The module's `rt.state_slots` counts them.

    ```mlir
    %cache = rt.get_state 0
    ```
  }];
  let arguments = (ins I64Attr:$slot);
  let results = (outs Rt_Any:$result);
  let assemblyFormat = "$slot attr-dict";
  let hasVerifier = 1;
}

def Rt_SetStateOp : Rt_Op<"set_state", [MemoryEffects<[MemWrite]>]> {
  let summary = "Writes one of the instance's state slots";
  let description = [{
    The value outlives the call.

    ```mlir
    rt.set_state 0 = %cache
    ```
  }];
  let arguments = (ins I64Attr:$slot, Rt_Any:$value);
  let assemblyFormat = "$slot `=` $value attr-dict";
  let hasVerifier = 1;
}

//===-- Tensors as memory -------------------------------------------------------------------===//

def Rt_AllocateOp : Rt_Op<"allocate", [SameVariadicOperandSize]> {
  let summary = "New memory, under strides that leave no gaps";
  let description = [{
    It lists all sizes, also the static ones.

    ```mlir
    %y = rt.allocate [%rows, %three] strides [%three, %one] : !nd.tensor<?x3xf32>
    ```
  }];
  let arguments = (ins Variadic<I64>:$sizes, Variadic<I64>:$strides);
  let results = (outs Res<Nd_Tensor, "", [MemAlloc]>:$result);
  let assemblyFormat = "`[` $sizes `]` `strides` `[` $strides `]` attr-dict `:` qualified(type($result))";
  let hasVerifier = 1;
}

def Rt_AliasOp : Rt_Op<"alias", [SameVariadicOperandSize]> {
  let summary = "A new handle to the memory of another";
  let description = [{
    A view needs one only where it leaves the compiler's sight, as when it is boxed.

    ```mlir
    %column = rt.alias %x + %offset [%two] strides [%three]
        : !nd.tensor<2x3xf32> to !nd.tensor<2xf32>
    ```
  }];
  let arguments = (ins Nd_Tensor:$base, I64:$offset, Variadic<I64>:$sizes, Variadic<I64>:$strides);
  let results = (outs Res<Nd_Tensor, "", [MemAlloc]>:$result);
  let assemblyFormat = [{
    $base `+` $offset `[` $sizes `]` `strides` `[` $strides `]` attr-dict
    `:` qualified(type($base)) `to` qualified(type($result))
  }];
  let hasVerifier = 1;
}

def Rt_LoadOp : Rt_Op<"load"> {
  let summary = "Reads the bits of one element";
  let description = [{
    The result is as wide as the element is in memory.

    ```mlir
    %flag = rt.load %mask + %offset : !nd.tensor<?xi1> -> i8
    ```
  }];
  let arguments = (ins Arg<Nd_Tensor, "", [MemRead]>:$base, I64:$offset);
  let results = (outs Rt_Element:$result);
  let assemblyFormat = "$base `+` $offset attr-dict `:` qualified(type($base)) `->` type($result)";
  let hasVerifier = 1;
}

def Rt_StoreOp : Rt_Op<"store"> {
  let summary = "Writes the bits of one element";
  let description = [{
    The value is as wide as the element is in memory.

    ```mlir
    rt.store %x + %offset = %value : !nd.tensor<?xf32>, f32
    ```
  }];
  let arguments = (ins Arg<Nd_Tensor, "", [MemWrite]>:$base, I64:$offset, Rt_Element:$value);
  let assemblyFormat = "$base `+` $offset `=` $value attr-dict `:` qualified(type($base)) `,` type($value)";
  let hasVerifier = 1;
}

def Rt_LaunchOp : Rt_Op<"launch", [AttrSizedOperandSegments,
                                   DeclareOpInterfaceMethods<SymbolUserOpInterface>]> {
  let summary = "Runs a kernel, on several threads if `work` makes that worthwhile";
  let description = [{
    The kernel sees a tensor as a memref of its first element. Work counts operations on elements.
    For profiles, the amount counts a matmul's floating-point operations, or else bytes.

    On a CPU, no more threads run than there are `rows`. If those are too few, and the kernel has
    `stages`, each stage is launched alone instead. Each thread gets `scratch` bytes.

    ```mlir
    func.func private @kernel0(memref<f32>, i64) attributes {rt.kernel}
    func.func @fill(%x: !nd.tensor<?xf32>, %n: i64, %bytes: i64) {
      rt.launch @kernel0(%x, %n) work %n amount %bytes : !nd.tensor<?xf32>, i64
      return
    }
    ```
  }];
  let arguments = (ins FlatSymbolRefAttr:$kernel, I64:$work, I64:$amount, UnitAttr:$matmul,
                       Optional<I64>:$rows, OptionalAttr<ConfinedAttr<I64Attr, [IntPositive]>>:$stages,
                       Optional<I64>:$scratch, Variadic<AnyType>:$arguments);
  let assemblyFormat = [{
    $kernel `(` $arguments `)` `work` $work `amount` $amount (`rows` $rows^)? (`stages` $stages^)?
    (`scratch` $scratch^)? attr-dict (`:` type($arguments)^)?
  }];
}

//===-- Ownership ---------------------------------------------------------------------------===//

class Rt_CountOp<string mnemonic> : Rt_Op<mnemonic> {
  let arguments = (ins Rt_Counted:$value);
  let assemblyFormat = "$value attr-dict `:` type($value)";
}

def Rt_RetainOp : Rt_CountOp<"retain"> {
  let summary = "Adds a reference";
  let description = [{
    ```mlir
    rt.retain %argument : !rt.any
    ```
  }];
}

def Rt_ReleaseOp : Rt_CountOp<"release"> {
  let summary = "Drops a reference, and frees the value with the last";
  let description = [{
    ```mlir
    rt.release %x : !nd.tensor<?xf32>
    ```
  }];
}

def Rt_CheckOp : Rt_Op<"check"> {
  let summary = "If the operation before it failed, releases these values and leaves the function";
  let description = [{
    The error gets this operation's source lines.

    ```mlir
    %item = rt.call "get_item"(%list, %index) -> !rt.any
    rt.check holding %list : !rt.any
    ```
  }];
  let arguments = (ins Variadic<Rt_Counted>:$held);
  let assemblyFormat = "(`holding` $held^ `:` type($held))? attr-dict";
}
