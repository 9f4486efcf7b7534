// Compiles a model, and compares sequences of calls. It compiles variants where it needs to know
// more: for a random model, and for the first line that differs.
#pragma once

#include "tools/quench/Verify/Report.h"
#include "tools/quench/Verify/Request.h"

namespace quench {

/// Returns the compiler's exit status.
int compileAndLoad(Compilation job, Build &build);

class Checker {
public:
  Checker(const Request &request, const Build &build, Reference &reference)
      : request(request), build(build), reference(reference),
        report(request.tolerance, reference.name()) {}

  /// Reports each call, and returns whether the reference has taken the last.
  llvm::Expected<bool> check(llvm::ArrayRef<Call> calls);
  /// Reports where one of the calls that differ starts to, and gives the verdict.
  llvm::Error finish();

private:
  llvm::Expected<Build> compileVariant(const std::string &path, bool isSeeded) const;

  const Request &request;
  const Build &build;
  Reference &reference;
  Report report;
  std::optional<Build> seeded;
  std::vector<Call> failing; ///< A call that differs, after those that lead up to it.
  int64_t failures = 0;
  bool failsByRaising = false;
};

} // namespace quench
