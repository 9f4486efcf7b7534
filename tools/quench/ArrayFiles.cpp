#include "tools/quench/ArrayFiles.h"

#include "lib/Formats/BadFile.h"
#include "lib/Formats/NumPy.h"
#include "lib/Formats/Zip.h"

#include "llvm/ADT/StringSet.h"
#include "llvm/Support/ConvertUTF.h"
#include "llvm/Support/MemAlloc.h"

using namespace llvm;

namespace quench {

Expected<QuenchValue> readNpy(Invocation &invocation, StringRef path) try {
  auto file = MemoryBuffer::getFileAsStream(path);
  if (!file)
    throw BadFile("cannot be read: " + file.getError().message());
  NpyArray array = parseNpy((*file)->getBuffer());
  array.tensor.data = safe_malloc(array.elements.size());
  array.copyTo(static_cast<char *>(array.tensor.data));
  return invocation.make(&QuenchApi::make_tensor, &array.tensor, &std::free, array.tensor.data);
} catch (const BadFile &bad) {
  return createStringError(path + " " + bad.what());
}

Expected<std::string> encodeNpy(const Invocation &invocation, QuenchValue value) {
  switch (value.kind) {
  case QUENCH_BOOL:
    return encodeNpy(QuenchTensor{&value.as, QUENCH_B8});
  case QUENCH_INT:
    return encodeNpy(QuenchTensor{&value.as, QUENCH_I64});
  case QUENCH_FLOAT:
    return encodeNpy(QuenchTensor{&value.as, QUENCH_F64});
  case QUENCH_COMPLEX: {
    double parts[] = {invocation.items(value)[0].as.real, invocation.items(value)[1].as.real};
    return encodeNpy(QuenchTensor{parts, QUENCH_C128});
  }
  case QUENCH_STRING: {
    std::wstring wide;
    if (!ConvertUTF8toWide(invocation.string(value), wide))
      return createStringError("a string in the result is not UTF-8");
    return encodeNpy(std::move(wide));
  }
  case QUENCH_TENSOR:
    return encodeNpy(invocation.tensor(value));
  default:
    return createStringError("the result is not one array; write it to a .npz file");
  }
}

Error writeNpz(ArrayRef<std::pair<std::string, std::string>> arrays, raw_ostream &output) {
  std::vector<ZipMember> members;
  StringSet<> names;
  for (const auto &[stem, bytes] : arrays) {
    std::string name = stem + ".npy";
    const auto *first = reinterpret_cast<const UTF8 *>(name.data());
    if (name.size() > UINT16_MAX || !isLegalUTF8String(&first, first + name.size()))
      return createStringError("a key in the result is too long for a .npz file, or is not UTF-8");
    if (!names.insert(name).second)
      return createStringError("two arrays of the result would both be named " + stem);
    members.push_back({name, bytes});
  }
  return writeZip(members, output);
}

} // namespace quench
