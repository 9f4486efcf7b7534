#include "lib/Inference/Draft.h"

#include "conversions/TsToNd/Interface/DeclaredTypes.h"

#include "llvm/ADT/TypeSwitch.h"

#include <fmt/format.h>

using namespace mlir;

namespace quench::inference {

using Maybe = std::optional<InputType>;

bool isFloat(DType dtype) {
  return llvm::is_contained({QUENCH_F16, QUENCH_BF16, QUENCH_F32, QUENCH_F64}, dtype);
}

DType otherFloat(DType dtype) { return dtype == QUENCH_F32 ? QUENCH_F64 : QUENCH_F32; }

InputType openTensor(DType dtype, int64_t rank) {
  return {.kind = InputType::Tensor, .dtype = dtype, .sizes = std::vector<InputType::Size>(rank)};
}

Maybe firstDraft(const evaluation::Model &model, Type declared, DType dtype) {
  if (Maybe complete = completeType(model, declared))
    return complete;
  auto of = [&](InputType container, ArrayRef<Type> parts) -> Maybe {
    for (Type part : parts) {
      Maybe item = firstDraft(model, part, dtype);
      if (!item)
        return std::nullopt;
      container.items.push_back(*item);
    }
    return container;
  };
  return TypeSwitch<Type, Maybe>(declared)
      .Case<ts::TensorType, ts::AnyType>([&](Type) { return openTensor(dtype, kUsualRank); })
      .Case([&](ts::DeviceType) { return of({InputType::Device}, {}); })
      .Case([&](ts::ListType t) { return of({InputType::List}, t.getElement()); })
      .Case([&](TupleType t) { return of({InputType::Tuple}, t.getTypes()); })
      .Case([&](ts::UnionType t) { return of({InputType::Union}, t.getMembers()); })
      .Case([&](ts::DictType t) {
        return isa<ts::StrType>(t.getKey()) && isa<ts::TensorType>(t.getValue())
                   ? of({InputType::Record}, {})
                   : of({InputType::Dict}, {t.getKey(), t.getValue()});
      })
      .Case([&](ts::ObjectType t) -> Maybe {
        ts::ClassOp type = model.classOf(t);
        if (ts::isModule(type))
          return std::nullopt;
        InputType object{.kind = InputType::Object, .name = type.getSpellingAttr().str()};
        for (StringRef field : type.getFields().getAsValueRange<StringAttr>())
          object.keys.push_back(field.str());
        return of(object,
                  llvm::map_to_vector(ts::itemsOf(type.getFieldTypesAttr()), [](Attribute field) {
                    return cast<TypeAttr>(field).getValue();
                  }));
      })
      .Default([](Type) { return std::nullopt; });
}

std::string pathOfItem(const std::string &path, const InputType &container, size_t index) {
  switch (container.kind) {
  case InputType::Record:
    return fmt::format("{}['{}']", path, container.keys[index]);
  case InputType::Object:
    return path + "." + container.keys[index];
  case InputType::Tuple:
    return fmt::format("{}[{}]", path, index);
  case InputType::Union:
    return index == 0 ? path : fmt::format("{} (case {})", path, index + 1);
  default:
    return path + (container.kind == InputType::Dict && index == 0 ? ".keys()" : "[...]");
  }
}

void forEachPart(InputType &type, const std::string &path,
                 function_ref<void(InputType &, const std::string &)> visit) {
  visit(type, path);
  for (auto [index, item] : llvm::enumerate(type.items))
    forEachPart(item, pathOfItem(path, type, index), visit);
}

std::vector<std::pair<std::string, InputType *>> Draft::parts(InputType::Kind kind) {
  std::vector<std::pair<std::string, InputType *>> found;
  for (auto [name, type] : llvm::zip(names, types))
    forEachPart(type, name, [&](InputType &part, const std::string &path) {
      if (part.kind == kind)
        found.emplace_back(path, &part);
    });
  return found;
}

InputType &Draft::tensor(StringRef path) {
  auto all = parts(InputType::Tensor);
  return *llvm::find_if(all, [&](auto &part) { return part.first == path; })->second;
}

std::vector<std::string> Draft::spell() const {
  std::vector<std::string> all;
  for (const InputType &type : types)
    all.push_back(type.spell());
  return all;
}

} // namespace quench::inference
