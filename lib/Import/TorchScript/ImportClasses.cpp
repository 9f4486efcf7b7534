// Records on each class and enum what a caller needs to pass it, to read it or to call it.
#include "dialects/ts/Ts.h"
#include "lib/Import/TorchScript/Importer.h"

#include "llvm/ADT/StringExtras.h"

#include <ATen/core/enum_type.h>

namespace quench {

void Importer::describeClass(ts::ClassOp op, const c10::NamedTypePtr &named) {
  auto object = named->cast<c10::ClassType>();
  if (object && object->is_module()) {
    mlir::NamedAttrList values;
    for (size_t index = 0; index < object->numConstants(); ++index)
      values.set(object->getConstantName(index), constant(object->getConstant(index)));
    if (!values.empty())
      op.setConstantsAttr(values.getDictionary(context));
    auto namesOf = [&](const std::vector<jit::Function *> &hooks) {
      auto names = mapAll(hooks, [](jit::Function *hook) { return llvm::StringRef(hook->name()); });
      return names.empty() ? nullptr : declarations.getStrArrayAttr(names);
    };
    op.setPreHooksAttr(namesOf(object->getForwardPreHooks()));
    op.setHooksAttr(namesOf(object->getForwardHooks()));
    return;
  }

  std::string spelling = op.getName().rsplit('.').second.str();
  std::ranges::replace_if(
      spelling, [](char c) { return llvm::isASCII(c) && !llvm::isAlnum(c); }, '_');
  while (spelling.empty() || !spellings.insert(spelling).second)
    spelling += '_';
  op.setSpelling(spelling);
  if (object) {
    op.setFieldTypesAttr(declarations.getTypeArrayAttr(
        mapAll(object->containedTypes(), [&](const auto &field) { return type(field); })));
    return;
  }
  c10::EnumTypePtr choice = named->expect<c10::EnumType>();
  std::vector<c10::IValue> members;
  for (const auto &[name, value] : choice->enumNamesValues())
    members.emplace_back(c10::make_intrusive<c10::ivalue::EnumHolder>(choice, name, value));
  op.setMembersAttr(constants(members));
}

} // namespace quench
