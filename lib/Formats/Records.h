// Finds what PyTorch has saved in a zip file, however it has been zipped since.
#pragma once

#include "lib/Formats/Zip.h"

namespace quench {

/// The entries without folders, and without the files that macOS and Windows put beside a user's.
///
/// PyTorch saves into one folder, which those who zip it again drop or put into another. If there
/// is a data.pkl, this keeps only what is in its folder, under PyTorch's names: `runs\m\data\0`
/// becomes `data/0`. Throws a BadFile if there are several such folders.
std::vector<ZipEntry> recordsOf(const ZipReader &zip);

} // namespace quench
