#include "lib/Import/TorchScript/Loading/Storages.h"

#include "lib/Formats/BadFile.h"
#include "lib/Formats/SavedStorage.h"

#include "llvm/Support/MathExtras.h"

#include <c10/core/ScalarType.h>
#include <fmt/format.h>

namespace quench {

static std::optional<uint64_t> elementBytes(const SavedStorage &storage) {
  for (int number = 0; number < static_cast<int>(c10::ScalarType::Undefined); ++number)
    if (auto type = static_cast<c10::ScalarType>(number);
        storage.module == "torch" &&
        storage.className == std::string(c10::toString(type)) + "Storage")
      return c10::elementSize(type);
  return std::nullopt;
}

void checkStorages(const Pickle &pickle, llvm::StringRef folder,
                   caffe2::serialize::PyTorchStreamReader &archive) {
  for (const PickleValue &value : pickle.values()) {
    if (value.kind != PickleValue::Persistent)
      continue;
    std::optional<SavedStorage> storage = asSavedStorage(value);
    std::optional<uint64_t> width = storage ? elementBytes(*storage) : std::nullopt;
    if (!width)
      throw BadPickle{BadPickle::Damaged};
    std::string name = (folder + "/" + storage->key).str();
    uint64_t needed = llvm::SaturatingMultiply<uint64_t>(storage->elements, *width);
    uint64_t size = archive.hasRecord(name) ? archive.getRecordSize(name) : 0;
    if (size >= needed)
      continue;
    if (storage->device == "meta")
      throw BadFile("has tensors on the meta device, which hold no data; load the model's weights, "
                    "and save it again");
    throw BadFile(
        fmt::format("is damaged: {} has {} bytes, but its tensors need {}", name, size, needed));
  }
}

} // namespace quench
