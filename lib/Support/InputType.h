// The types that users give to arguments, as in `Optional[Tuple[f32[B,240],int]]`.
#pragma once

#include "lib/Support/DType.h"
#include "llvm/Support/Error.h"

namespace quench {

struct InputType {
  enum Kind {
    None,
    Bool,
    Int,
    Float,
    Complex,
    Str,
    Tensor,
    List,
    Tuple,
    Dict,
    Record,
    Union,
    Object,
    Enum,
    Device ///< The CPU.
  };
  /// A number, a name, or neither for `?`.
  struct Size {
    std::optional<int64_t> fixed;
    std::string name;
  };

  Kind kind;
  std::vector<InputType> items;
  std::vector<std::string>
      keys; ///< Of a record or an object, one for each item; an enum's members.
  DType dtype = QUENCH_F32;
  std::vector<Size> sizes;
  std::string name; ///< Of an object's class, or of an enum.

  static llvm::Expected<InputType> parse(llvm::StringRef text);
  std::string spell() const;
};

/// Whether a record's type can be spelled with this key.
inline bool isRecordKey(llvm::StringRef key) {
  return key == key.trim() && !key.starts_with("}") && !key.contains(':') && !key.contains('\0');
}

/// A method to compile, with the types of its leading arguments.
struct MethodRequest {
  std::string name;
  std::vector<std::string> inputs;
  std::string command; ///< The user's, without these types, for an error to complete.
};

} // namespace quench
