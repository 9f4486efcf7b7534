#include "lib/Import/Onnx/Tensors.h"

#include "lib/Formats/BadFile.h"
#include "lib/Formats/NumPy.h"

#include "llvm/Support/Path.h"

#include <filesystem>
#include <ranges>

using llvm::StringRef;
using llvm::Twine;
using onnx::TensorProto;

namespace quench::onnx_file {

std::optional<DType> dtypeOfCode(int64_t code) {
  constexpr std::pair<TensorProto::DataType, DType> kAll[] = {
      {TensorProto::FLOAT, QUENCH_F32},       {TensorProto::UINT8, QUENCH_U8},
      {TensorProto::INT8, QUENCH_I8},         {TensorProto::INT16, QUENCH_I16},
      {TensorProto::INT32, QUENCH_I32},       {TensorProto::INT64, QUENCH_I64},
      {TensorProto::BOOL, QUENCH_B8},         {TensorProto::FLOAT16, QUENCH_F16},
      {TensorProto::DOUBLE, QUENCH_F64},      {TensorProto::COMPLEX64, QUENCH_C64},
      {TensorProto::COMPLEX128, QUENCH_C128}, {TensorProto::BFLOAT16, QUENCH_BF16}};
  for (auto [theirs, ours] : kAll)
    if (theirs == code)
      return ours;
  return std::nullopt;
}

std::string nameOfCode(int64_t code) {
  std::string name(onnx::TensorProto_DataType_Name(static_cast<int>(code)));
  return name.empty() ? std::to_string(code) : StringRef(name).lower();
}

[[noreturn]] static void damaged(const TensorProto &tensor, const Twine &problem) {
  throw BadFile("is damaged: the tensor '" + tensor.name() + "' " + problem);
}

static void checkSize(const TensorProto &tensor, uint64_t found, uint64_t wanted) {
  if (found != wanted)
    damaged(tensor, "has " + Twine(found) + " bytes, where its sizes need " + Twine(wanted));
}

/// Every dtype of up to 32 bits but float lies in the low bytes of an int32.
static Bytes typedElements(const TensorProto &tensor, DType dtype, uint64_t size) {
  auto packed = [&](const auto &field, size_t width) {
    checkSize(tensor, field.size() * width, size);
    Bytes bytes = allocateBytes(size);
    for (auto [index, element] : llvm::enumerate(field))
      std::memcpy(bytes->getBufferStart() + index * width, &element, width);
    return bytes;
  };
  if (dtype == QUENCH_F32 || dtype == QUENCH_C64)
    return packed(tensor.float_data(), sizeof(float));
  if (dtype == QUENCH_F64 || dtype == QUENCH_C128)
    return packed(tensor.double_data(), sizeof(double));
  return dtype == QUENCH_I64 ? packed(tensor.int64_data(), sizeof(int64_t))
                             : packed(tensor.int32_data(), runtime::elementBytes(dtype));
}

const Weight &Tensors::read(const TensorProto &tensor) {
  if (auto found = known.find(&tensor); found != known.end())
    return found->second;
  std::vector<int64_t> sizes(tensor.dims().begin(), tensor.dims().end());
  if (sizes.size() > QUENCH_MAX_RANK)
    throw BadFile("has a tensor '" + tensor.name() + "' of more than " + Twine(QUENCH_MAX_RANK) +
                  " dimensions");
  if (!areValidSizes(sizes))
    damaged(tensor, "has a size that is negative or too large");
  DType dtype = dtypeOfCode(tensor.data_type()).value();
  uint64_t size = runtime::elementBytes(dtype);
  for (int64_t each : sizes)
    size *= each;

  Bytes bytes;
  if (tensor.data_location() == TensorProto::EXTERNAL) {
    bytes = external(tensor, size);
  } else if (tensor.has_raw_data()) {
    checkSize(tensor, tensor.raw_data().size(), size);
    bytes = copyOf(tensor.raw_data());
    delete const_cast<TensorProto &>(tensor).release_raw_data(); // So the weights are held once.
  } else {
    bytes = typedElements(tensor, dtype, size);
  }
  if (dtype == QUENCH_B8 && llvm::any_of(viewOf(bytes).bytes(), [](uint8_t b) { return b > 1; }))
    damaged(tensor, "has a bool that is neither 0 nor 1");
  elements += static_cast<int64_t>(size) / runtime::elementBytes(dtype);
  return known[&tensor] = Weight::rowMajor(dtype, std::move(sizes), bytes);
}

Bytes Tensors::external(const TensorProto &tensor, uint64_t size) {
  StringRef location;
  uint64_t offset = 0, length = size;
  for (const onnx::StringStringEntryProto &entry : tensor.external_data())
    if (entry.key() == "location")
      location = entry.value();
    else if ((entry.key() == "offset" || entry.key() == "length") &&
             StringRef(entry.value()).getAsInteger(10, entry.key() == "offset" ? offset : length))
      damaged(tensor, "has an " + entry.key() + " that is no number");
  checkSize(tensor, length, size);
  File &file = open(location);
  StringRef all = file.contents->getBuffer();
  if (offset > all.size() || size > all.size() - offset)
    throw BadFile("needs more data than " + location + " has; is that file cut off?");
  Bytes &part = file.parts[{offset, size}];
  if (!part && (file.bytesRead += size) > all.size())
    damaged(tensor, "overlaps another in " + location);
  return part = part ? part : copyOf(all.substr(offset, size));
}

// A model from a stranger must not get the user's other files into the compiled library. A hub's
// cache links the model and its data into one other folder, so that counts as beside it too.
Tensors::File &Tensors::open(StringRef location) {
  namespace fs = std::filesystem;
  fs::path relative = llvm::sys::path::convert_to_slash(location, llvm::sys::path::Style::windows);
  fs::path folder = fs::absolute(modelPath).parent_path(), given = folder / relative;
  File *&file = locations[given];
  if (file)
    return *file;
  auto reject = [&](const Twine &why) {
    return BadFile("keeps weights in '" + location + "', which " + why);
  };
  if (location.empty() || location.contains('\0') || relative.is_absolute() ||
      llvm::is_contained(relative, ".."))
    throw reject("is not beside it");
  std::error_code error, ignored;
  fs::path real = fs::canonical(given, error);
  if (error)
    throw reject("cannot be read: " + error.message() + "; keep the two files together");
  auto isInside = [&](const fs::path &outer) {
    return !outer.empty() && std::ranges::mismatch(outer, real).in1 == outer.end();
  };
  if (!isInside(fs::canonical(folder, ignored)) &&
      fs::canonical(modelPath, ignored).parent_path() != real.parent_path())
    throw reject("links to a file that is not beside it");
  if (!fs::is_regular_file(real, ignored))
    throw reject("is no plain file");
  file = &files[real];
  try {
    file->contents = file->contents ? std::move(file->contents) : mapFile(real.native());
  } catch (const BadFile &bad) {
    throw reject(bad.what());
  }
  return *file;
}

std::vector<std::string> Tensors::externalFiles() const {
  auto paths = std::views::keys(locations);
  return {paths.begin(), paths.end()};
}

} // namespace quench::onnx_file
