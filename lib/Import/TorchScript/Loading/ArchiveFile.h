// Shows LibTorch an archive as torch.jit.save wrote it, however it has been zipped since.
#pragma once

#include "lib/Formats/Zip.h"

#include "llvm/Support/MemoryBuffer.h"

#include <caffe2/serialize/read_adapter_interface.h>

#include <stdexcept>

namespace quench {

/// What is wrong with the file, as the rest of a sentence that starts with its name.
struct BadFile : std::runtime_error {
  using runtime_error::runtime_error;
};

/// The file's bytes, followed by a zip directory of only the archive's entries, in one folder.
class ArchiveFile : public caffe2::serialize::ReadAdapterInterface {
public:
  /// Throws a BadFile for anything but a TorchScript archive.
  explicit ArchiveFile(const std::string &path);

  /// Their names are those of LibTorch's records.
  const std::vector<ZipEntry> &entries() const { return records; }

  size_t size() const override { return file->getBufferSize() + directory.size(); }
  size_t read(uint64_t position, void *target, size_t count, const char *what) const override;

private:
  std::unique_ptr<llvm::MemoryBuffer> file;
  std::vector<ZipEntry> records;
  std::string directory;
};

} // namespace quench
