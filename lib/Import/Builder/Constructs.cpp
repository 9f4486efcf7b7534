#include "lib/Import/Builder/Constructs.h"

#include "dialects/ts/Ts.h"

#include "llvm/ADT/StringSwitch.h"

using namespace mlir;

namespace quench {

std::optional<Construct> constructOf(StringRef kind) {
  return llvm::StringSwitch<std::optional<Construct>>(kind)
      .Case("prim::Uninitialized", Construct::Uninitialized)
      .Cases("prim::TupleConstruct", "prim::ListConstruct", "prim::DictConstruct",
             "prim::CreateObject", Construct::Build)
      .Cases("prim::TupleUnpack", "prim::ListUnpack", Construct::Unpack)
      .Case("prim::TupleSlice", Construct::TupleSlice)
      .Case("prim::GetAttr", Construct::GetAttr)
      .Case("prim::SetAttr", Construct::SetAttr)
      .Case("prim::EnumName", Construct::EnumName)
      .Case("prim::EnumValue", Construct::EnumValue)
      // A forked call has finished by the time that `fork` returns, so a future is its value.
      .Cases("prim::unchecked_cast", "prim::unchecked_unwrap_optional", "aten::wait",
             Construct::Cast)
      .Case("prim::isinstance", Construct::IsInstance)
      .Case("prim::RaiseException", Construct::Raise)
      .Case("prim::CallMethod", Construct::CallMethod)
      .Default(std::nullopt);
}

/// The input after the message, if there is one, is the qualified name of the exception's class.
static std::string exceptionName(ValueRange in) {
  auto constant = in.size() > 1 ? in[1].getDefiningOp<ts::ConstantOp>() : nullptr;
  auto qualified = constant ? dyn_cast<StringAttr>(constant.getValue()) : nullptr;
  return qualified ? qualified.str().substr(qualified.str().rfind('.') + 1) : "";
}

Operation *buildConstruct(OpBuilder &builder, Location at, Construct construct, TypeRange results,
                          ValueRange in, const ConstructAttributes &attributes) {
  switch (construct) {
  case Construct::Uninitialized:
    return builder.create<ts::UninitializedOp>(at, results[0]);
  case Construct::Build:
    return builder.create<ts::BuildOp>(at, results[0], in);
  case Construct::Unpack:
    return builder.create<ts::UnpackOp>(at, results, in[0]);
  case Construct::TupleSlice: {
    auto all = builder.create<ts::UnpackOp>(at, cast<TupleType>(in[0].getType()).getTypes(), in[0]);
    return builder.create<ts::BuildOp>(
        at, results[0], all.getItems().slice(attributes.begin, attributes.end - attributes.begin));
  }
  case Construct::GetAttr:
    return builder.create<ts::GetAttrOp>(at, results[0], in[0], attributes.name);
  case Construct::SetAttr:
    return builder.create<ts::SetAttrOp>(at, in[0], in[1], attributes.name);
  case Construct::EnumName:
    return builder.create<ts::GetAttrOp>(at, results[0], in[0], "name");
  case Construct::EnumValue:
    return builder.create<ts::GetAttrOp>(at, results[0], in[0], "value");
  case Construct::Cast:
    return builder.create<ts::CastOp>(at, results[0], in[0]);
  case Construct::IsInstance:
    return builder.create<ts::IsInstanceOp>(at, results[0], in[0],
                                            builder.getTypeArrayAttr(attributes.tested));
  case Construct::Raise:
    return builder.create<ts::RaiseOp>(at, in[0], exceptionName(in));
  case Construct::CallMethod:
    return builder.create<ts::MethodCallOp>(at, results, attributes.name, in);
  }
}

} // namespace quench
