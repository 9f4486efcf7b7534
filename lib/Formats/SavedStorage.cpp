#include "lib/Formats/SavedStorage.h"

#include "llvm/ADT/STLExtras.h"

namespace quench {

using Value = PickleValue;

static bool isCount(const Value *value) { return value->kind == Value::Int && value->bits >= 0; }

// The parts are "storage", the class, the key, the device and the number of elements. Early
// versions add None, or the key, the offset and the size of a range.
std::optional<SavedStorage> asSavedStorage(const Value &value) {
  constexpr Value::Kind kKinds[] = {Value::String, Value::Global, Value::String, Value::String,
                                    Value::Int};
  if (value.kind != Value::Persistent || value.items[0]->kind != Value::Tuple)
    return std::nullopt;
  llvm::ArrayRef<Value *> parts = value.items[0]->items;
  if (!std::ranges::equal(kKinds, parts.take_front(std::size(kKinds)), {}, {}, &Value::kind) ||
      parts[0]->text != "storage" || !isCount(parts[4]))
    return std::nullopt;
  bool isRange = parts.size() > 5 && parts[5]->items.size() == 3;
  if (isRange && !isCount(parts[5]->items[1]))
    return std::nullopt;
  return SavedStorage{parts[1]->items[0]->text, parts[1]->text,
                      parts[2]->text,           parts[3]->text,
                      parts[4]->bits,           isRange ? parts[5]->items[1]->bits : 0};
}

} // namespace quench
