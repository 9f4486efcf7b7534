#include "lib/Import/TorchScript/Loading/Storages.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/MathExtras.h"

#include <c10/core/ScalarType.h>

#include <map>

namespace quench {
namespace {

using llvm::StringRef;

/// An instruction's code, and the bytes of its string, name or number.
struct Instruction {
  char code = 0;
  StringRef operand;
};

uint64_t natural(StringRef bytes) {
  uint64_t value = 0;
  for (unsigned char byte : llvm::reverse(bytes))
    value = value << 8 | byte;
  return value;
}

std::optional<Instruction> takeInstruction(StringRef &rest) {
  bool isWhole = true;
  auto take = [&](uint64_t count) {
    isWhole &= count <= rest.size();
    StringRef bytes = rest.take_front(count);
    rest = rest.substr(count);
    return bytes;
  };
  auto line = [&] { return take(std::min(rest.find('\n'), rest.size()) + 1).rtrim('\n'); };
  if (rest.empty())
    return std::nullopt;
  Instruction next{take(1)[0]};
  if (StringRef("\x80Kqh").contains(next.code))
    next.operand = take(1);
  else if (StringRef("MJrjG").contains(next.code))
    next.operand = take(next.code == 'M' ? 2 : next.code == 'G' ? 8 : 4);
  else if (StringRef("\x8aX\x8d").contains(next.code))
    next.operand = take(natural(take(next.code == 'X' ? 4 : next.code == '\x8a' ? 1 : 8)));
  else if (next.code == 'c' && !line().empty()) // A module's name, and one within it.
    next.operand = line();
  return isWhole ? std::optional(next) : std::nullopt;
}

std::optional<uint64_t> elementBytes(StringRef storageClass) {
  for (int number = 0; number < static_cast<int>(c10::ScalarType::Undefined); ++number)
    if (auto type = static_cast<c10::ScalarType>(number);
        storageClass == std::string(c10::toString(type)) + "Storage")
      return c10::elementSize(type);
  return std::nullopt;
}

/// Takes the instructions since the last mark. They make a tuple of "storage", the class, the key,
/// the device and the count, to which early versions of PyTorch add a None.
std::optional<SavedStorage> storageOf(llvm::ArrayRef<Instruction> latest) {
  constexpr StringRef kCodes[] = {"(", "X", "c", "X", "X", "KMJ\x8a"};
  auto isOneOf = [](StringRef codes, Instruction one) { return codes.contains(one.code); };
  if (!std::ranges::equal(kCodes, latest.take_front(std::size(kCodes)), isOneOf))
    return std::nullopt;
  std::string ending;
  for (Instruction one : latest.drop_front(std::size(kCodes)))
    ending += one.code;
  if (ending != "t" && ending != "Nt")
    return std::nullopt;
  std::optional<uint64_t> width = elementBytes(latest[2].operand);
  if (!width)
    return std::nullopt;
  return SavedStorage{latest[3].operand, latest[4].operand,
                      llvm::SaturatingMultiply(natural(latest[5].operand), *width)};
}

} // namespace

std::optional<std::vector<SavedStorage>> storagesOf(StringRef pickle) {
  std::vector<SavedStorage> storages;
  llvm::SmallVector<Instruction> latest(1);
  std::map<uint64_t, Instruction> memo;
  while (std::optional<Instruction> next = takeInstruction(pickle)) {
    if (next->code == '.')
      return storages;
    if (next->code == 'q' || next->code == 'r') {
      memo[natural(next->operand)] = latest.back();
      continue;
    }
    if (next->code == 'Q') {
      std::optional<SavedStorage> storage = storageOf(latest);
      if (!storage)
        return std::nullopt;
      storages.push_back(*storage);
    }
    if (next->code == 'h' || next->code == 'j') {
      Instruction maker = memo[natural(next->operand)];
      next = maker.code == 'X' || maker.code == 'c' ? maker : Instruction();
    }
    if (next->code == '(')
      latest.clear();
    latest.push_back(*next);
  }
  return std::nullopt;
}

} // namespace quench
