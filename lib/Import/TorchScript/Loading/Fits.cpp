#include "lib/Import/TorchScript/Loading/Fits.h"

#include "llvm/ADT/STLExtras.h"

#include <ATen/core/jit_type.h>

namespace quench {

bool fits(const c10::IValue &value, const c10::TypePtr &type) {
  using Kind = c10::TypeKind;
  c10::ArrayRef<c10::TypePtr> inner = type->containedTypes();
  switch (type->kind()) {
  case Kind::TensorType:
  case Kind::IntType:
  case Kind::FloatType:
  case Kind::ComplexType:
  case Kind::BoolType:
  case Kind::NoneType:
  case Kind::StringType:
  case Kind::DeviceObjType:
  case Kind::EnumType:
    return value.isTensor() ? type->kind() == Kind::TensorType
                            : value.type()->kind() == type->kind();
  case Kind::ClassType:
  case Kind::InterfaceType:
    return value.isObject();
  case Kind::OptionalType:
    return value.isNone() || fits(value, type->expectRef<c10::OptionalType>().getElementType());
  case Kind::UnionType:
    return llvm::any_of(inner, [&](const c10::TypePtr &member) { return fits(value, member); });
  case Kind::TupleType:
    return value.isTuple() && std::ranges::equal(value.toTupleRef().elements().vec(), inner, fits);
  case Kind::ListType:
    return value.isList() &&
           llvm::all_of(value.toListRef(), [&](auto &item) { return fits(item, inner[0]); });
  case Kind::DictType:
    return value.isGenericDict() && llvm::all_of(value.toGenericDict(), [&](const auto &entry) {
             return fits(entry.key(), inner[0]) && fits(entry.value(), inner[1]);
           });
  default:
    return true;
  }
}

} // namespace quench
