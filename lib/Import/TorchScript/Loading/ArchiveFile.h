// Shows LibTorch an archive as torch.jit.save wrote it, however it has been zipped since.
#pragma once

#include "lib/Formats/Zip.h"

#include <caffe2/serialize/read_adapter_interface.h>

namespace quench {

/// The file's own bytes if LibTorch can take them, and otherwise a zip file of only its records.
class ArchiveFile : public caffe2::serialize::ReadAdapterInterface {
public:
  /// Throws a BadFile if the zip file is damaged, or lacks the archive's version.
  explicit ArchiveFile(const std::string &path);
  ~ArchiveFile() override;

  /// They have the names that LibTorch asks for.
  const std::vector<ZipEntry> &records() const { return all; }

  size_t size() const override { return bytes; }
  size_t read(uint64_t position, void *target, size_t count, const char *what) const override;

private:
  std::unique_ptr<llvm::MemoryBuffer> zippedAgain;
  int descriptor = -1; ///< The pages of a mapping would count as a second copy of the weights.
  size_t bytes = 0;
  std::vector<ZipEntry> all;
};

} // namespace quench
