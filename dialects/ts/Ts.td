// The ts dialect: TorchScript, one to one. docs/dialects.md says what it holds and leaves out.
include "mlir/IR/AttrTypeBase.td"
include "mlir/IR/BuiltinAttributeInterfaces.td"
include "mlir/IR/OpBase.td"
include "mlir/IR/SymbolInterfaces.td"
include "mlir/Interfaces/SideEffectInterfaces.td"

def Ts_Dialect : Dialect {
  let name = "ts";
  let cppNamespace = "::quench::ts";
  let summary = "TorchScript with its dynamic types, mutation and classes";
  let useDefaultTypePrinterParser = 1;
  let useDefaultAttributePrinterParser = 1;
}

//===-- Types: int, float and bool are i64, f64 and i1, and NoneType is none ----------------===//

class Ts_Type<string name, string keyword> : TypeDef<Ts_Dialect, name> {
  let mnemonic = keyword;
}
class Ts_Named<string name, string keyword> : Ts_Type<name, keyword> {
  let parameters = (ins StringRefParameter<>:$name);
  let assemblyFormat = "`<` $name `>`";
}

def Ts_TensorType : Ts_Type<"Tensor", "tensor">;
def Ts_StrType : Ts_Type<"Str", "str">;
def Ts_NumberType : Ts_Type<"Number", "number">;
def Ts_DeviceType : Ts_Type<"Device", "device">;
def Ts_AnyType : Ts_Type<"Any", "any">;
def Ts_ObjectType : Ts_Named<"Object", "object">;
def Ts_OpaqueType : Ts_Named<"Opaque", "opaque"> {
  let summary = "A type that has no meaning for the compiler, under TorchScript's name for it";
}
def Ts_ListType : Ts_Type<"List", "list"> {
  let parameters = (ins "::mlir::Type":$element);
  let assemblyFormat = "`<` $element `>`";
}
def Ts_DictType : Ts_Type<"Dict", "dict"> {
  let parameters = (ins "::mlir::Type":$key, "::mlir::Type":$value);
  let assemblyFormat = "`<` $key `,` $value `>`";
}
def Ts_UnionType : Ts_Type<"Union", "union"> {
  let summary = "One of several types; an Optional is a union with none";
  let parameters = (ins ArrayRefParameter<"::mlir::Type">:$members);
  let assemblyFormat = "`<` $members `>`";
}

//===-- Constants: numbers, strings and lists are builtin attributes, and None is unit ------===//

class Ts_Attr<string name, string keyword> : AttrDef<Ts_Dialect, name> {
  let mnemonic = keyword;
}

def Ts_TensorAttr : Ts_Attr<"Tensor", "tensor"> {
  let summary = "A view of a ts.storage";
  let description = "`twin` tells apart the tensors that show the same elements.";
  let parameters = (ins "::mlir::FlatSymbolRefAttr":$storage, "int64_t":$offset,
                        "::mlir::DenseI64ArrayAttr":$sizes, "::mlir::DenseI64ArrayAttr":$strides,
                        DefaultValuedParameter<"bool", "false">:$requiresGrad,
                        DefaultValuedParameter<"int64_t", "0">:$twin);
  let assemblyFormat = [{
    `<` $storage `+` $offset `,` `sizes` $sizes `,` `strides` $strides
    (`requires_grad` $requiresGrad^)? (`twin` $twin^)? `>`
  }];
}
def Ts_TupleAttr : Ts_Attr<"Tuple", "tuple"> {
  let parameters = (ins "::mlir::ArrayAttr":$items);
  let assemblyFormat = "`<` $items `>`";
}
def Ts_DeviceAttr : Ts_Attr<"Device", "device"> {
  let summary = "A device, by a number that is 0 for the CPU and differs between the others";
  let parameters = (ins "int32_t":$number);
  let assemblyFormat = "`<` $number `>`";
}
def Ts_OpaqueAttr : Ts_Attr<"Opaque", "opaque"> {
  let summary = "A value that cannot be compiled, with its description for the refusal";
  let parameters = (ins StringRefParameter<>:$description);
  let assemblyFormat = "`<` $description `>`";
}

//===-- Declarations ------------------------------------------------------------------------===//

class Ts_Op<string mnemonic, list<Trait> traits = []> : Op<Ts_Dialect, mnemonic, traits>;

def Ts_StorageOp : Ts_Op<"storage", [Symbol]> {
  let summary = "The elements that saved tensors view";
  let arguments = (ins SymbolNameAttr:$sym_name, ElementsAttr:$elements);
  let assemblyFormat = "$sym_name `=` $elements attr-dict";
}

def Ts_ClassOp : Ts_Op<"class", [Symbol]> {
  let summary = "The field names and methods of a module or a class";
  let arguments = (ins SymbolNameAttr:$sym_name, StrArrayAttr:$fields, DictionaryAttr:$methods);
  let assemblyFormat = "$sym_name `fields` $fields `methods` $methods attr-dict";
}

def Ts_GlobalOp : Ts_Op<"global", [Symbol]> {
  let summary = "A saved object, list or dictionary, which other constants refer to by symbol";
  let description = [{ The items are fields in order, elements, or keys and values in turn. }];
  let arguments = (ins SymbolNameAttr:$sym_name, TypeAttr:$type, ArrayAttr:$items);
  let assemblyFormat = "$sym_name `:` $type `=` $items attr-dict";
}

//===-- Values ------------------------------------------------------------------------------===//

def Ts_ConstantOp : Ts_Op<"constant"> {
  let arguments = (ins AnyAttr:$value);
  let results = (outs AnyType:$result);
  let assemblyFormat = "`(` $value `)` attr-dict `:` type($result)";
}

def Ts_UninitializedOp : Ts_Op<"uninitialized"> {
  let summary = "Stands for a variable on a path that never reads it";
  let results = (outs AnyType:$result);
  let assemblyFormat = "attr-dict `:` type($result)";
}

def Ts_BuildOp : Ts_Op<"build"> {
  let summary = "A new tuple, list or dictionary, or an object whose fields are yet to be set";
  let arguments = (ins Variadic<AnyType>:$items);
  let results = (outs AnyType:$result);
  let assemblyFormat = "`(` $items `)` attr-dict `:` functional-type($items, $result)";
}

def Ts_UnpackOp : Ts_Op<"unpack"> {
  let summary = "The items of a tuple or a list";
  let arguments = (ins AnyType:$sequence);
  let results = (outs Variadic<AnyType>:$items);
  let assemblyFormat = "$sequence attr-dict `:` functional-type($sequence, $items)";
}

def Ts_GetAttrOp : Ts_Op<"get_attr"> {
  let arguments = (ins AnyType:$object, StrAttr:$name);
  let results = (outs AnyType:$result);
  let assemblyFormat = "$object `[` $name `]` attr-dict `:` type($object) `->` type($result)";
}

def Ts_SetAttrOp : Ts_Op<"set_attr"> {
  let arguments = (ins AnyType:$object, AnyType:$value, StrAttr:$name);
  let assemblyFormat = "$object `[` $name `]` `=` $value attr-dict `:` type($object) `,` type($value)";
}

def Ts_CastOp : Ts_Op<"cast"> {
  let summary = "Narrows a value to a type that an earlier test has proven";
  let arguments = (ins AnyType:$value);
  let results = (outs AnyType:$result);
  let assemblyFormat = "$value attr-dict `:` type($value) `to` type($result)";
}

def Ts_IsInstanceOp : Ts_Op<"isinstance"> {
  let arguments = (ins AnyType:$value, TypeArrayAttr:$types);
  let results = (outs I1:$result);
  let assemblyFormat = "$value `,` $types attr-dict `:` type($value)";
}

//===-- Calls and control flow --------------------------------------------------------------===//

class Ts_CallOp<string mnemonic, Attr callee, list<Trait> traits = []> : Ts_Op<mnemonic, traits> {
  let arguments = (ins callee:$callee, Variadic<AnyType>:$arguments);
  let results = (outs Variadic<AnyType>:$results);
  let assemblyFormat = "$callee `(` $arguments `)` attr-dict `:` functional-type($arguments, $results)";
}

def Ts_OperatorCallOp : Ts_CallOp<"call", StrAttr> {
  let summary = "Calls an operator by its schema's name and overload, as in aten::add.Tensor";
}
def Ts_MethodCallOp : Ts_CallOp<"call_method", StrAttr> {
  let summary = "Calls a method of the class that the first argument has at run time";
}
def Ts_InvokeOp : Ts_CallOp<"invoke", FlatSymbolRefAttr> {
  let summary = "Calls a function";
}

def Ts_RaiseOp : Ts_Op<"raise"> {
  let arguments = (ins AnyType:$message, StrAttr:$exception);
  let assemblyFormat = "$exception `(` $message `)` attr-dict `:` type($message)";
}

def Ts_IfOp : Ts_Op<"if", [SingleBlock, NoRegionArguments]> {
  let arguments = (ins I1:$condition);
  let results = (outs Variadic<AnyType>:$results);
  let regions = (region SizedRegion<1>:$thenRegion, SizedRegion<1>:$elseRegion);
  let assemblyFormat = "$condition (`->` type($results)^)? $thenRegion `else` $elseRegion attr-dict";
  let hasVerifier = 1;
}

def Ts_LoopOp : Ts_Op<"loop", [SingleBlock]> {
  let summary = "Runs at most `limit` times, while the condition holds";
  let description = [{
    The body takes the iteration's number and the carried values. It yields whether to go on, and
    the next carried values. TorchScript has already turned `break` and `continue` into this form.
  }];
  let arguments = (ins I64:$limit, I1:$condition, Variadic<AnyType>:$initial);
  let results = (outs Variadic<AnyType>:$results);
  let regions = (region SizedRegion<1>:$bodyRegion);
  let assemblyFormat = [{
    $limit `while` $condition `(` $initial `)` `:` functional-type($initial, $results)
    $bodyRegion attr-dict
  }];
  let hasVerifier = 1;
}

def Ts_YieldOp : Ts_Op<"yield", [Terminator]> {
  let summary = "Ends a block or a function, with values of any subtype of the declared ones";
  let arguments = (ins Variadic<AnyType>:$values);
  let assemblyFormat = "attr-dict ($values^ `:` type($values))?";
}
