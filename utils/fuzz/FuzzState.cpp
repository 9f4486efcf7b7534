// Fuzzes the loading of saved state. The bytes get the right hash, and the model then runs on them.
#include "lib/Host/Invocation.h"
#include "utils/fuzz/Fuzzer.h"

namespace quench {

static std::string withHash(llvm::StringRef bytes) {
  uint64_t hash = 0xcbf29ce484222325;
  for (unsigned char byte : bytes)
    hash = (hash ^ byte) * 0x100000001b3;
  return bytes.str().append(reinterpret_cast<char *>(&hash), sizeof hash);
}

void fuzz(llvm::StringRef bytes) {
  const QuenchApi &api = *quench_api();
  Invocation model(api, api.create(1));
  std::string state = withHash(bytes);
  if (api.load_state(model.instance, state.data(), std::ssize(state)) != 0)
    return;
  llvm::consumeError(model.make(&QuenchApi::call, 0, nullptr, 0).takeError());
  llvm::StringRef saved = model.string(llvm::cantFail(model.make(&QuenchApi::save_state)));
  expect(api.load_state(model.instance, saved.data(), std::ssize(saved)) == 0,
         "a model loads what it has saved");
}

} // namespace quench
