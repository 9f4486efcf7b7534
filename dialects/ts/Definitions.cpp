#include "dialects/ts/Definitions.h"

using namespace mlir;

namespace quench::ts {

Definition findDefinition(ModuleOp module, StringRef schema) {
  auto entry = [&](StringRef table, const Twine &name) {
    auto entries = module ? module->getAttrOfType<DictionaryAttr>(table) : nullptr;
    return entries ? entries.get(name.str()) : nullptr;
  };
  for (auto [form, table] : {std::pair{Definition::Plain, kOperatorsAttribute},
                             {Definition::InPlace, kInPlaceAttribute},
                             {Definition::InPlaceView, kInPlaceViewAttribute}})
    if (Attribute symbol = entry(table, schema))
      return {form, cast<FlatSymbolRefAttr>(symbol)};
  if (auto pair = cast_if_present<ArrayAttr>(entry(kOutAttribute, schema)))
    return {Definition::Out, cast<FlatSymbolRefAttr>(pair[0]), cast<DenseI64ArrayAttr>(pair[1])};
  if (isPyTorchs(schema))
    return {};
  return {Definition::Plain, cast_if_present<FlatSymbolRefAttr>(entry(
                                 kOperatorsAttribute, kAnyNamespace + schema.split("::").second))};
}

} // namespace quench::ts
