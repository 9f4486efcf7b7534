#include "lib/Import/Export/Package.h"

#include "lib/Formats/BadFile.h"
#include "lib/Formats/Records.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/Path.h"

#include <fmt/format.h>

using namespace llvm;

namespace quench::exported {

constexpr std::pair<int64_t, int64_t> kFirstSchema{8, 0}, kLastSchema{8, 20};
constexpr int64_t kLastOpset = 10;
constexpr uint64_t kMaxJsonBytes = 1 << 28;
/// Up to PyTorch 2.7.
constexpr const char *kEarlyProgram = "serialized_exported_program.json";

std::optional<DType> dtypeOfCode(int64_t code) {
  constexpr int64_t kComplexHalf = 9, kBool = 12, kBFloat16 = 13;
  if (code == kBFloat16)
    return QUENCH_BF16;
  return code >= 1 && code <= kBool && code != kComplexHalf
             ? std::optional(static_cast<DType>(code - 1))
             : std::nullopt;
}

std::string nameOfCode(int64_t code) {
  return code == 9                  ? "complex32"
         : code == 28               ? "uint16"
         : code >= 29 && code <= 33 ? "float8"
         : code == 34               ? "uint32"
         : code == 35               ? "uint64"
                                    : "number " + std::to_string(code);
}

Package::Package(StringRef file) : zip(file) {
  std::vector<ZipEntry> all = recordsOf(zip);
  std::vector<std::string> folders;
  for (ZipEntry &entry : all) {
    entry.name = sys::path::convert_to_slash(entry.name, sys::path::Style::windows);
    if (StringRef base = sys::path::filename(entry.name);
        base == "archive_format" || base == kEarlyProgram)
      folders.push_back(StringRef(entry.name).drop_back(base.size()).str());
  }
  if (folders.size() != 1)
    throw BadFile("holds several archives; zip only one of them");
  std::vector<std::string> models;
  for (const ZipEntry &entry : all)
    if (StringRef name = entry.name; name.consume_front(folders[0])) {
      records[name.str()] = entry;
      if (name.consume_front("models/") && name.consume_back(".json"))
        models.push_back(name.str());
    }

  std::vector<std::string> stateDicts{"serialized_state_dict.pt", "serialized_constants.pt"};
  if (!records.contains(kEarlyProgram)) {
    if (Bytes version = read("archive_version"); viewOf(version) != "0")
      throw BadFile("has version " + viewOf(version).take_front(16) +
                    " of the .pt2 format, and Quench reads version 0");
    if (records.contains("byteorder") && viewOf(read("byteorder")) != "little")
      throw BadFile("was saved on a big-endian machine");
    if (models.empty())
      throw BadFile("holds no exported program, as is so after AOTInductor has compiled one; save "
                    "the program with torch.export.save");
    if (models.size() > 1 && !is_contained(models, "model"))
      throw BadFile("holds several programs (" + join(models, ", ") +
                    "); save each with torch.export.save");
    std::string name = models.size() == 1 ? models[0] : "model";
    document = readJson("models/" + name + ".json");
    stateDicts.clear();
    for (const char *kind : {"weights", "constants"})
      if (std::string folder = fmt::format("data/{}/", kind);
          records.contains(folder + name + ".pt"))
        stateDicts.push_back(folder + name + ".pt");
      else
        tables.emplace_back(folder,
                            readJson(fmt::format("{}{}_{}_config.json", folder, name, kind)));
  } else {
    document = readJson(kEarlyProgram);
  }
  checkVersions();
  for (const std::string &name : stateDicts)
    if (Bytes bytes = read(name); bytes->getBufferSize() > 0)
      for (auto &entry : parseWeights(viewOf(bytes)))
        pickled.insert(entry);
}

void Package::checkVersions() const {
  Json given = program()["schema_version"];
  std::pair version = given.raw().getAsInteger()
                          ? std::pair<int64_t, int64_t>(given.integer(), 0)
                          : std::pair(given["major"].integer(), given["minor"].integer());
  std::optional<Json> torch = program().find("torch_version");
  if (version < kFirstSchema || version > kLastSchema)
    throw BadFile(fmt::format(
        "has version {}.{} of torch.export's schema{}, and Quench reads {}.{} to {}.{}; export it "
        "with PyTorch 2.6 to 2.13",
        version.first, version.second, torch ? ", from PyTorch " + torch->text().str() : "",
        kFirstSchema.first, kFirstSchema.second, kLastSchema.first, kLastSchema.second));
  if (std::optional<Json> opset = program()["opset_version"].find("aten");
      opset && opset->integer() > kLastOpset)
    throw BadFile(fmt::format("has version {} of ATen's operators, and Quench has version {}",
                              opset->integer(), kLastOpset));
}

Bytes Package::read(const std::string &name) const {
  auto found = records.find(name);
  if (found == records.end())
    throw BadFile("is damaged: it lacks " + name);
  return zip.read(found->second);
}

json::Value Package::readJson(const std::string &name) const {
  if (auto found = records.find(name); found != records.end() && found->second.size > kMaxJsonBytes)
    throw BadFile("has a " + name + " of more than " + Twine(kMaxJsonBytes >> 20) + " MiB");
  return parseJson(viewOf(read(name)), name);
}

std::variant<Weight, std::string> Package::tensor(StringRef name) {
  if (auto *found = pickled.find(name.str()); found != pickled.end())
    return found->second;
  for (const auto &[folder, table] : tables)
    if (std::optional<Json> entry = Json(table, "a table of tensors")["config"].find(name)) {
      if ((*entry)["use_pickle"].boolean())
        return ("the tensor subclass of '" + name + "'").str();
      Json meta = (*entry)["tensor_meta"];
      int64_t code = meta["dtype"].integer();
      if (std::optional<DType> dtype = dtypeOfCode(code))
        return rawTensor(name, folder + (*entry)["path_name"].text().str(), meta, *dtype);
      return ("the dtype " + nameOfCode(code) + " of '" + name + "'").str();
    }
  throw BadFile("is damaged: it lacks the tensor '" + name + "'");
}

Weight Package::rawTensor(StringRef name, const std::string &record, Json meta, DType dtype) {
  Bytes &storage = storages[record];
  if (!storage)
    storage = read(record);
  bool isValid = true;
  auto number = [&](Json given) {
    int64_t value = given["as_int"].integer();
    isValid &= value >= 0 && value <= runtime::kMaxSize;
    return value;
  };
  Weight weight{.dtype = dtype, .storage = storage, .offset = number(meta["storage_offset"])};
  transform(meta["sizes"].items(), std::back_inserter(weight.sizes), number);
  transform(meta["strides"].items(), std::back_inserter(weight.strides), number);
  if (isValid && weight.liesWithinStorage())
    return weight;
  if (storage->getBufferSize() == 0)
    throw BadFile("has no elements for '" + name +
                  "'; export the model with its real weights, not with fake or meta tensors");
  throw BadFile("is damaged: the tensor '" + name + "' does not lie within " + record);
}

std::vector<std::pair<std::string, Bytes>> Package::extraFiles() const {
  std::vector<std::pair<std::string, Bytes>> files;
  for (const auto &[path, entry] : records)
    if (StringRef name = path; name.consume_front("extra/") || name.consume_front("extra_files/"))
      files.emplace_back(name, zip.read(entry));
  return files;
}

} // namespace quench::exported
