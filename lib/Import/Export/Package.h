// The records of a .pt2 archive, in each layout that PyTorch has had since 2.6.
#pragma once

#include "lib/Formats/Zip.h"
#include "lib/Import/Export/Json.h"
#include "lib/Import/Weights/Weights.h"

#include <variant>

namespace quench::exported {

/// Takes the schema's number for a dtype. Gives nothing for one that Quench lacks.
std::optional<DType> dtypeOfCode(int64_t code);
std::string nameOfCode(int64_t code);

/// Each function throws a BadFile.
class Package {
public:
  explicit Package(StringRef file);

  /// The ExportedProgram, whose schema is one that Quench knows.
  Json program() const { return {document, "the program"}; }
  /// A parameter, a buffer or a constant. If Quench cannot have it, gives what it is instead.
  std::variant<Weight, std::string> tensor(StringRef name);
  /// Names and contents.
  std::vector<std::pair<std::string, Bytes>> extraFiles() const;

private:
  Bytes read(const std::string &name) const;
  llvm::json::Value readJson(const std::string &name) const;
  void checkVersions() const;
  Weight rawTensor(StringRef name, const std::string &record, Json meta, DType dtype);

  ZipReader zip;
  std::map<std::string, ZipEntry> records; ///< Without the folder around them all.
  llvm::json::Value document = nullptr;
  /// Up to PyTorch 2.8, the tensors are in state dicts. Since then, a table names their records.
  Weights pickled;
  std::vector<std::pair<std::string, llvm::json::Value>> tables; ///< After their folders.
  std::map<std::string, Bytes> storages;
};

} // namespace quench::exported
