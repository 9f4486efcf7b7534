// Checks the storages that an archive's pickle asks for. LibTorch believes the pickle about their
// sizes, and would read beyond a record that is shorter.
#pragma once

#include "lib/Formats/Pickle.h"

#include <caffe2/serialize/inline_container.h>

namespace quench {

/// The storages of NAME.pkl are the records in the folder NAME. Throws a BadFile for one that is
/// too short, and a BadPickle for one that is not named as LibTorch names them.
void checkStorages(const Pickle &pickle, llvm::StringRef folder,
                   caffe2::serialize::PyTorchStreamReader &archive);

} // namespace quench
