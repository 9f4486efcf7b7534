#include "tools/quench/Reference/Comparison.h"

namespace quench {

int64_t Build::indexOf(llvm::StringRef method) const {
  llvm::StringRef owner = method.drop_back(method.size() - (method.rfind('.') + 1));
  std::string withHooks = owner.str() + "__call__";
  int64_t found = -1;
  for (int64_t index = 0; const QuenchMethod *candidate = api->method(index); ++index) {
    if (method.substr(owner.size()) == "forward" && candidate->name == withHooks)
      return index;
    if (candidate->name == method)
      found = index;
  }
  assert(found >= 0 && "each method that is called has been compiled");
  return found;
}

} // namespace quench
