// The ts dialect: TorchScript, one to one. docs/internals/ts.md says why it exists.
include "mlir/IR/AttrTypeBase.td"
include "mlir/IR/BuiltinAttributeInterfaces.td"
include "mlir/IR/OpBase.td"
include "mlir/IR/SymbolInterfaces.td"
include "mlir/Interfaces/SideEffectInterfaces.td"

def Ts_Dialect : Dialect {
  let name = "ts";
  let cppNamespace = "::quench::ts";
  let summary = "TorchScript with its dynamic types, mutation and classes";
  let description = [{
    A model and the operator library are both modules of this dialect, with a `func.func` for each
    graph. No pass transforms it: it is only ever evaluated.

    `int`, `float`, `bool`, `complex`, `NoneType` and tuples are the builtin types `i64`, `f64`, `i1`,
    `complex<f64>`, `none` and `tuple`. TorchScript has subtypes, so the type of a value need not
    equal the one that its use declares.
  }];
  let useDefaultTypePrinterParser = 1;
  let useDefaultAttributePrinterParser = 1;
  let hasOperationAttrVerify = 1;
  let hasRegionArgAttrVerify = 1;
}

//===-- Types -------------------------------------------------------------------------------===//

class Ts_Type<string name, string keyword> : TypeDef<Ts_Dialect, name> {
  let mnemonic = keyword;
}
class Ts_Named<string name, string keyword> : Ts_Type<name, keyword> {
  let parameters = (ins StringRefParameter<>:$name);
  let assemblyFormat = "`<` $name `>`";
}

def Ts_TensorType : Ts_Type<"Tensor", "tensor"> {
  let summary = "tensor of any dtype and rank";
  let description = [{
    ```mlir
    %y = ts.call "aten::relu"(%x) : (!ts.tensor) -> !ts.tensor
    ```
  }];
}

def Ts_StrType : Ts_Type<"Str", "str"> {
  let summary = "string of bytes";
  let description = [{
    ```mlir
    %mode = ts.constant("nearest") : !ts.str
    ```
  }];
}

def Ts_NumberType : Ts_Type<"Number", "number"> {
  let summary = "bool, int, float or complex number";
  let description = [{
    A schema calls it `Scalar`.

    ```mlir
    %value = ts.call "aten::item"(%x) : (!ts.tensor) -> !ts.number
    ```
  }];
}

def Ts_DeviceType : Ts_Type<"Device", "device"> {
  let summary = "device";
  let description = [{
    ```mlir
    %device = ts.call "prim::device"(%x) : (!ts.tensor) -> !ts.device
    ```
  }];
}

def Ts_AnyType : Ts_Type<"Any", "any"> {
  let summary = "value of any type";
  let description = [{
    It also stands for an interface, and for LibTorch's packed weights.

    ```mlir
    %is_int = ts.isinstance %value, [i64] : !ts.any
    ```
  }];
}

def Ts_ObjectType : Ts_Named<"Object", "object"> {
  let summary = "module, instance of a class, or member of an enum";
  let description = [{
    The name is that of its `ts.class`.

    ```mlir
    %weight = ts.get_attr %self["weight"] : !ts.object<"Linear"> -> !ts.tensor
    ```
  }];
}

def Ts_OpaqueType : Ts_Named<"Opaque", "opaque"> {
  let summary = "type that has no meaning for the compiler";
  let description = [{
    It has TorchScript's name for the type.

    ```mlir
    %stream = ts.uninitialized : !ts.opaque<"Stream">
    ```
  }];
}

def Ts_ListType : Ts_Type<"List", "list"> {
  let summary = "mutable list";
  let description = [{
    ```mlir
    %sizes = ts.build(%rows, %columns) : (i64, i64) -> !ts.list<i64>
    ```
  }];
  let parameters = (ins "::mlir::Type":$element);
  let assemblyFormat = "`<` $element `>`";
}

def Ts_DictType : Ts_Type<"Dict", "dict"> {
  let summary = "mutable dictionary, in the order of insertion";
  let description = [{
    ```mlir
    %table = ts.build(%key, %value) : (!ts.str, f64) -> !ts.dict<!ts.str, f64>
    ```
  }];
  let parameters = (ins "::mlir::Type":$key, "::mlir::Type":$value);
  let assemblyFormat = "`<` $key `,` $value `>`";
}

def Ts_UnionType : Ts_Type<"Union", "union"> {
  let summary = "one of several types";
  let description = [{
    An `Optional` is a union with `none`.

    ```mlir
    %bias = ts.cast %optional : !ts.union<!ts.tensor, none> to !ts.tensor
    ```
  }];
  let parameters = (ins ArrayRefParameter<"::mlir::Type">:$members);
  let assemblyFormat = "`<` $members `>`";
}

def Ts_Value : Type<CPred<"::quench::ts::isValueType($_self)">, "TorchScript value">;
def Ts_Receiver : AnyTypeOf<[Ts_ObjectType, Ts_AnyType, Ts_OpaqueType], "object">;
def Ts_Sequence : AnyTypeOf<[AnyTuple, Ts_ListType], "tuple or list">;

//===-- Constants ---------------------------------------------------------------------------===//

class Ts_Attr<string name, string keyword> : AttrDef<Ts_Dialect, name> {
  let mnemonic = keyword;
}

def Ts_TensorAttr : Ts_Attr<"Tensor", "tensor"> {
  let summary = "A view of a ts.storage";
  let description = [{
    `twin` tells apart the tensors that show the same elements.

    ```mlir
    ts.storage @data = dense<0.0> : tensor<8xf32>
    %weight = ts.constant(#ts.tensor<@data + 2, sizes [2, 3], strides [3, 1]>) : !ts.tensor
    ```
  }];
  let parameters = (ins "::mlir::FlatSymbolRefAttr":$storage, "int64_t":$offset,
                        "::mlir::DenseI64ArrayAttr":$sizes, "::mlir::DenseI64ArrayAttr":$strides,
                        DefaultValuedParameter<"bool", "false">:$requiresGrad,
                        DefaultValuedParameter<"int64_t", "0">:$twin);
  let assemblyFormat = [{
    `<` $storage `+` $offset `,` `sizes` $sizes `,` `strides` $strides
    (`requires_grad` $requiresGrad^)? (`twin` $twin^)? `>`
  }];
  let genVerifyDecl = 1;
}

def Ts_TupleAttr : Ts_Attr<"Tuple", "tuple"> {
  let summary = "A tuple of constants";
  let description = [{
    ```mlir
    %pair = ts.constant(#ts.tuple<[3, "same"]>) : tuple<i64, !ts.str>
    ```
  }];
  let parameters = (ins "::mlir::ArrayAttr":$items);
  let assemblyFormat = "`<` $items `>`";
}

def Ts_DeviceAttr : Ts_Attr<"Device", "device"> {
  let summary = "A device, by a number that is 0 for the CPU and differs between the others";
  let description = [{
    ```mlir
    %cpu = ts.constant(#ts.device<0>) : !ts.device
    ```
  }];
  let parameters = (ins "int32_t":$number);
  let assemblyFormat = "`<` $number `>`";
}

def Ts_OpaqueAttr : Ts_Attr<"Opaque", "opaque"> {
  let summary = "A value that cannot be compiled, with its description for the refusal";
  let description = [{
    A model is refused only if it uses the value.

    ```mlir
    %stream = ts.constant(#ts.opaque<"a value of type Stream">) : !ts.opaque<"Stream">
    ```
  }];
  let parameters = (ins StringRefParameter<>:$description);
  let assemblyFormat = "`<` $description `>`";
}

//===-- Declarations ------------------------------------------------------------------------===//

class Ts_Op<string mnemonic, list<Trait> traits = []> : Op<Ts_Dialect, mnemonic, traits>;

defvar Ts_SymbolUser = DeclareOpInterfaceMethods<SymbolUserOpInterface>;

def Ts_StorageOp : Ts_Op<"storage", [Symbol]> {
  let summary = "The vector of elements that constant tensors view";
  let description = [{
    Tensors that share their memory in the archive view the same storage.

    ```mlir
    ts.storage @data = dense<[1.0, 2.0]> : tensor<2xf32>
    ```
  }];
  let arguments = (ins SymbolNameAttr:$sym_name, ElementsAttr:$elements);
  let assemblyFormat = "$sym_name `=` $elements attr-dict";
  let hasVerifier = 1;
}

def Ts_ClassOp : Ts_Op<"class", [Symbol, Ts_SymbolUser]> {
  let summary = "The field names and methods of a module, a class or an enum";
  let description = [{
    A module may have the values of its `__constants__`, and the names of the methods that run as
    `pre_hooks` and `hooks` around `forward`.

    A caller can pass a value of any other class, which therefore has a `spelling` for `--input`,
    and its `field_types`. An enum has its `members` instead: globals with a name and a value.

    ```mlir
    ts.class @Scale fields ["factor"] methods {forward = @forward} constants {width = 3}
    func.func @forward(%self: !ts.object<"Scale">, %x: !ts.tensor) -> !ts.tensor {
      ts.yield %x : !ts.tensor
    }
    ```
  }];
  let arguments = (ins SymbolNameAttr:$sym_name, StrArrayAttr:$fields, DictionaryAttr:$methods,
                       OptionalAttr<DictionaryAttr>:$constants,
                       OptionalAttr<StrArrayAttr>:$pre_hooks, OptionalAttr<StrArrayAttr>:$hooks,
                       OptionalAttr<StrAttr>:$spelling, OptionalAttr<TypeArrayAttr>:$field_types,
                       OptionalAttr<FlatSymbolRefArrayAttr>:$members);
  let assemblyFormat = [{
    $sym_name `fields` $fields `methods` $methods
    oilist(`constants` $constants | `pre_hooks` $pre_hooks | `hooks` $hooks
         | `spelling` $spelling | `field_types` $field_types | `members` $members) attr-dict
  }];
  let builders = [OpBuilder<(ins "::llvm::StringRef":$name, "::mlir::ArrayAttr":$fields,
                                 "::mlir::DictionaryAttr":$methods), [{
    build($_builder, $_state, name, fields, methods, {}, {}, {}, {}, {}, {});
  }]>];
  let hasVerifier = 1;
}

def Ts_GlobalOp : Ts_Op<"global", [Symbol, Ts_SymbolUser]> {
  let summary = "An object, list or dictionary that is stored with the model";
  let description = [{
    Other constants refer to it by its symbol, which keeps its identity. The items are fields in
    order, elements, or keys and values in turn.

    ```mlir
    ts.class @Decoder fields ["blank", "history"] methods {}
    ts.global @tokens : !ts.list<i64> = [4, 7]
    ts.global @self : !ts.object<"Decoder"> = [0, @tokens]
    ```
  }];
  let arguments = (ins SymbolNameAttr:$sym_name, TypeAttr:$type, ArrayAttr:$items);
  let assemblyFormat = "$sym_name `:` $type `=` $items attr-dict";
  let hasVerifier = 1;
}

//===-- Values ------------------------------------------------------------------------------===//

def Ts_ConstantOp : Ts_Op<"constant", [Ts_SymbolUser]> {
  let summary = "A value that is known when the model is read";
  let description = [{
    Bools, ints, floats, strings and lists are builtin attributes. None is `unit`, a complex number
    is an `array<f64>` of its parts, and a symbol stands for its `ts.global`. A dictionary with one
    entry is an encoded value, such as a sparse tensor: the encoding's name, and the parts.

    ```mlir
    %strides = ts.constant([2, 2]) : !ts.list<i64>
    ```
  }];
  let arguments = (ins AnyAttr:$value);
  let results = (outs Ts_Value:$result);
  let assemblyFormat = "`(` $value `)` attr-dict `:` type($result)";
}

def Ts_UninitializedOp : Ts_Op<"uninitialized"> {
  let summary = "Stands for a variable on a path that never reads it";
  let description = [{
    A branch that raises or returns early still has to yield something.

    ```mlir
    %unused = ts.uninitialized : !ts.tensor
    ```
  }];
  let results = (outs Ts_Value:$result);
  let assemblyFormat = "attr-dict `:` type($result)";
}

def Ts_BuildOp : Ts_Op<"build"> {
  let summary = "A new tuple, list or dictionary, or an object whose fields are yet to be set";
  let description = [{
    A dictionary takes its keys and values in turn.

    ```mlir
    %pair = ts.build(%x, %count) : (!ts.tensor, i64) -> tuple<!ts.tensor, i64>
    ```
  }];
  let arguments = (ins Variadic<Ts_Value>:$items);
  let results = (outs Ts_Value:$result);
  let assemblyFormat = "`(` $items `)` attr-dict `:` functional-type($items, $result)";
  let hasVerifier = 1;
}

def Ts_UnpackOp : Ts_Op<"unpack"> {
  let summary = "The items of a tuple or a list";
  let description = [{
    It raises if a list has another length.

    ```mlir
    %rows, %columns = ts.unpack %sizes : (!ts.list<i64>) -> (i64, i64)
    ```
  }];
  let arguments = (ins Ts_Sequence:$sequence);
  let results = (outs Variadic<Ts_Value>:$items);
  let assemblyFormat = "$sequence attr-dict `:` functional-type($sequence, $items)";
  let hasVerifier = 1;
}

def Ts_GetAttrOp : Ts_Op<"get_attr"> {
  let summary = "Reads a field of an object";
  let description = [{
    The member of an enum has the fields `name` and `value`.

    ```mlir
    %count = ts.get_attr %self["count"] : !ts.object<"Counter"> -> i64
    ```
  }];
  let arguments = (ins Ts_Receiver:$object, StrAttr:$name);
  let results = (outs Ts_Value:$result);
  let assemblyFormat = "$object `[` $name `]` attr-dict `:` type($object) `->` type($result)";
}

def Ts_SetAttrOp : Ts_Op<"set_attr"> {
  let summary = "Writes a field of an object";
  let description = [{
    If the object is a `ts.global`, the field becomes state.

    ```mlir
    ts.set_attr %self["count"] = %next : !ts.object<"Counter">, i64
    ```
  }];
  let arguments = (ins Ts_Receiver:$object, Ts_Value:$value, StrAttr:$name);
  let assemblyFormat = "$object `[` $name `]` `=` $value attr-dict `:` type($object) `,` type($value)";
}

def Ts_CastOp : Ts_Op<"cast"> {
  let summary = "Narrows a value to a type that an earlier test has proven";
  let description = [{
    ```mlir
    %count = ts.cast %optional : !ts.union<i64, none> to i64
    ```
  }];
  let arguments = (ins Ts_Value:$value);
  let results = (outs Ts_Value:$result);
  let assemblyFormat = "$value attr-dict `:` type($value) `to` type($result)";
}

def Ts_IsInstanceOp : Ts_Op<"isinstance"> {
  let summary = "Whether the value has any of these types at run time";
  let description = [{
    ```mlir
    %is_real = ts.isinstance %value, [i64, f64] : !ts.any
    ```
  }];
  let arguments = (ins Ts_Value:$value, TypeArrayAttr:$types);
  let results = (outs I1:$result);
  let assemblyFormat = "$value `,` $types attr-dict `:` type($value)";
}

//===-- Calls and control flow --------------------------------------------------------------===//

class Ts_CallOp<string mnemonic, Attr callee, dag more, list<Trait> traits = []>
    : Ts_Op<mnemonic, traits> {
  let arguments = !con((ins callee:$callee, Variadic<Ts_Value>:$arguments), more);
  let results = (outs Variadic<Ts_Value>:$results);
  let assemblyFormat = "$callee `(` $arguments `)` attr-dict `:` functional-type($arguments, $results)";
}

def Ts_OperatorCallOp : Ts_CallOp<"call", StrAttr,
    (ins OptionalAttr<StrArrayAttr>:$keywords, UnitAttr:$implied)> {
  let summary = "Calls an operator by its schema's name and overload";
  let description = [{
    For an operator that has no schema, `keywords` names the last arguments. An `implied` call is one
    that a reader has added, and that the user never wrote.

    ```mlir
    %sum = ts.call "aten::add.Tensor"(%a, %b, %alpha) : (!ts.tensor, !ts.tensor, i64) -> !ts.tensor
    ```
  }];
  let builders = [OpBuilder<(ins "::mlir::TypeRange":$results, "::llvm::StringRef":$callee,
                                 "::mlir::ValueRange":$arguments), [{
    build($_builder, $_state, results, callee, arguments, ::mlir::ArrayAttr(), false);
  }]>];
  let hasVerifier = 1;
}

def Ts_MethodCallOp : Ts_CallOp<"call_method", StrAttr, (ins UnitAttr:$with)> {
  let summary = "Calls a method of the class that the first argument has at run time";
  let description = [{
    `with` marks the calls of `__enter__` and `__exit__` that a `with` statement makes.

    ```mlir
    %y = ts.call_method "forward"(%layer, %x) : (!ts.object<"Linear">, !ts.tensor) -> !ts.tensor
    ```
  }];
  let hasVerifier = 1;
}

def Ts_InvokeOp : Ts_CallOp<"invoke", FlatSymbolRefAttr, (ins UnitAttr:$fork),
    [Ts_SymbolUser]> {
  let summary = "Calls a function";
  let description = [{
    A call with several results takes the function's tuple apart. A `fork` is a call that has
    finished when it returns, and whose callee is outside any autocast block.

    ```mlir
    func.func @same(%value: i64) -> i64 {
      ts.yield %value : i64
    }
    %y = ts.invoke @same(%x) : (i64) -> i64
    ```
  }];
}

def Ts_RaiseOp : Ts_Op<"raise"> {
  let summary = "Raises an exception, which ends the call";
  let description = [{
    ```mlir
    ts.raise "ValueError"(%message) : !ts.str
    ```
  }];
  let arguments = (ins AnyTypeOf<[Ts_StrType]>:$message, StrAttr:$exception);
  let assemblyFormat = "$exception `(` $message `)` attr-dict `:` type($message)";
}

def Ts_IfOp : Ts_Op<"if", [SingleBlock, NoRegionArguments]> {
  let summary = "Runs one of two blocks";
  let description = [{
    The evaluator never visits a block that it can rule out.

    ```mlir
    %y = ts.if %condition -> i64 {
      ts.yield %a : i64
    } else {
      ts.yield %b : i64
    }
    ```
  }];
  let arguments = (ins I1:$condition);
  let results = (outs Variadic<Ts_Value>:$results);
  let regions = (region SizedRegion<1>:$thenRegion, SizedRegion<1>:$elseRegion);
  let assemblyFormat = "$condition (`->` type($results)^)? $thenRegion `else` $elseRegion attr-dict";
  let hasVerifier = 1;
}

def Ts_LoopOp : Ts_Op<"loop", [SingleBlock]> {
  let summary = "Runs at most `limit` times, while the condition holds";
  let description = [{
    The body takes the iteration's number and the carried values. It yields whether to go on, and
    the next carried values. TorchScript has already turned `break` and `continue` into this form.

    ```mlir
    %total = ts.loop %count while %true (%zero) : (i64) -> i64 {
    ^body(%i: i64, %sum: i64):
      %next = ts.call "aten::add.int"(%sum, %i) : (i64, i64) -> i64
      ts.yield %true, %next : i1, i64
    }
    ```
  }];
  let arguments = (ins I64:$limit, I1:$condition, Variadic<Ts_Value>:$initial);
  let results = (outs Variadic<Ts_Value>:$results);
  let regions = (region SizedRegion<1>:$bodyRegion);
  let assemblyFormat = [{
    $limit `while` $condition `(` $initial `)` `:` functional-type($initial, $results)
    $bodyRegion attr-dict
  }];
  let hasVerifier = 1;
}

def Ts_YieldOp : Ts_Op<"yield", [Terminator]> {
  let summary = "Ends a block or a function, with values of any subtype of the declared ones";
  let description = [{
    ```mlir
    func.func @some(%count: i64) -> !ts.union<i64, none> {
      ts.yield %count : i64
    }
    ```
  }];
  let arguments = (ins Variadic<Ts_Value>:$values);
  let assemblyFormat = "attr-dict ($values^ `:` type($values))?";
  let hasVerifier = 1;
}
