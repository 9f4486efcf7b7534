// Makes calls in a Python process: on ONNX Runtime, or on the module of an exported program.
#pragma once

#include "tools/quench/Reference/Runs.h"

#include "llvm/Support/JSON.h"
#include "llvm/Support/Program.h"

namespace quench {

/// Each function throws if anything but a call of the model's fails.
class Peer {
public:
  /// The kind is "exported", "onnx", or "written" for an ONNX file that Quench has written.
  Peer(llvm::StringRef kind, const std::string &path);
  Peer(const Peer &) = delete;
  ~Peer();

  struct Run {
    /// Each has the result, and then the arguments afterwards if the peer can change those.
    std::vector<Outcome> outcomes;
    bool hasDrawn;
  };
  /// From the first state on. `names` are those of the arguments.
  Run run(llvm::ArrayRef<std::vector<c10::IValue>> calls, llvm::ArrayRef<std::string> names,
          uint64_t seed = 0);
  /// The arguments that the program was exported with, as a tuple, or else None.
  c10::IValue examples();

private:
  llvm::json::Value ask(const llvm::json::Value &request);

  std::string failure;
  int socket = -1;
  llvm::sys::ProcessInfo process;
};

} // namespace quench
