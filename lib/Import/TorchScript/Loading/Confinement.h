// Keeps the code that LibTorch runs for a file from reaching anything but its own values.
//
// LibTorch runs a file's code in many places: `__setstate__`, default arguments, the constants of
// classes, and whatever it folds while it compiles a function. All of them go through its tables of
// operators and of native classes, so the tables are changed, and no path has to be foreseen.
#pragma once

namespace quench {

/// For the rest of the process, each operator and native method that is not known to be harmless
/// keeps its schema, and raises. While the object lives, LibTorch also prints nothing.
class Confinement {
public:
  Confinement();
  ~Confinement();
  Confinement(const Confinement &) = delete;

  /// Whether one of those has been called since the object was made. Its exception cannot tell, as
  /// LibTorch's interpreter replaces that by one of its own.
  bool hasRefused() const;
};

} // namespace quench
