#include "lib/Formats/FileFormat.h"

#include "lib/Formats/BadFile.h"
#include "lib/Formats/Records.h"

#include "llvm/BinaryFormat/Magic.h"

using namespace llvm;

namespace quench {

static FileFormat identifyZip(StringRef file) try {
  std::vector<ZipEntry> records = recordsOf(ZipReader(file));
  auto has = [&](StringRef name) {
    return any_of(records, [&](const ZipEntry &record) { return record.name == name; });
  };
  auto hasInAnyFolder = [&](StringRef name) {
    std::string ending = ("/" + name).str();
    return has(name) ||
           any_of(records, [&](const ZipEntry &record) { return record.name.ends_with(ending); });
  };
  if (has("data.pkl") && has("constants.pkl") && !has("model.json"))
    return FileFormat::TorchScript;
  if (hasInAnyFolder("archive_format") || hasInAnyFolder("serialized_exported_program.json"))
    return FileFormat::TorchExport;
  if (hasInAnyFolder(".data/extern_modules"))
    return FileFormat::TorchPackage;
  if (hasInAnyFolder("model.json"))
    return FileFormat::EarlyTorchScript;
  if (has("data.pkl"))
    return FileFormat::StateDict;
  if (all_of(records, [](const ZipEntry &record) { return record.name.ends_with(".npy"); }))
    return FileFormat::Npz;
  return FileFormat::OtherZip;
} catch (const BadFile &) {
  return FileFormat::OtherZip;
}

/// A ModelProto opens with its format's small version number, and then a later field.
static bool isOnnx(StringRef file) {
  return file.size() > 3 && file[0] == '\x08' && file[1] > 0 && file[1] < 32 &&
         StringRef("\x12\x1a\x22\x28\x32\x3a\x42").contains(file[2]);
}

/// A flatbuffer opens with a small offset in four bytes, and then the name of its schema.
static bool isFlatbuffer(StringRef file, StringRef schema) {
  return file.substr(4).starts_with(schema) && file[3] == 0;
}

FileFormat identifyFormat(StringRef file) {
  constexpr StringLiteral kZipEntry = "PK\3\4", kZipEnd = "PK\5\6",
                          kTorchMagic = "\x8a\x0a\x6c\xfc\x9c\x46\xf9\x20\x6a\xa8\x50\x19";
  if (file.empty())
    return FileFormat::Empty;
  if (kZipEntry.starts_with(file.take_front(kZipEntry.size())) || file.starts_with(kZipEnd))
    return identifyZip(file);
  if (file.starts_with("version https://git-lfs"))
    return FileFormat::GitLfsPointer;
  if (file.substr(6).starts_with(StringRef("\0\0{", 3))) // A length in 8 bytes, and then JSON.
    return FileFormat::Safetensors;
  if (isFlatbuffer(file, "PTMF"))
    return FileFormat::MobileFlatbuffer;
  if (isFlatbuffer(file, "ET1"))
    return FileFormat::ExecuTorch;
  if (file.take_front(32).contains(kTorchMagic))
    return FileFormat::EarlyStateDict;
  if (file.starts_with("\x80"))
    return FileFormat::OtherPickle;
  if (isOnnx(file))
    return FileFormat::Onnx;
  switch (identify_magic(file)) {
  case file_magic::elf_shared_object:
    return FileFormat::SharedLibrary;
  case file_magic::archive:
    return FileFormat::StaticLibrary;
  case file_magic::wasm_object:
    return FileFormat::Wasm;
  default:
    return FileFormat::Unknown;
  }
}

} // namespace quench
