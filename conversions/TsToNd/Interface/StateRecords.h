// Writes the records of lib/Abi/StateDescription.h, and the forms among them.
#pragma once

#include "conversions/TsToNd/Evaluator/Program.h"
#include "conversions/TsToNd/Values/Decisions.h"

namespace quench::evaluation {

/// Each function that makes a record gives its index.
class StateRecords {
public:
  StateRecords(Decisions &decisions, const Model &model) : decisions(decisions), model(model) {}

  int64_t add(int64_t kind, int64_t detail, llvm::ArrayRef<int64_t> operands);
  /// Its operands are 0 until they are set.
  int64_t begin(int64_t kind, int64_t detail, size_t count);
  void set(int64_t record, size_t operand, int64_t value);
  int64_t text(llvm::StringRef text);
  int64_t formOfSlot(Decisions::SlotKey key);

  int64_t size() const { return std::ssize(words); }
  llvm::StringRef bytes() const;

private:
  Form field(Site site, mlir::Attribute name);
  int64_t add(const Form &form);
  int64_t addContainer(const Form &form);

  Decisions &decisions;
  const Model &model;
  std::vector<int64_t> words;
  llvm::StringMap<int64_t> texts;
  std::map<std::tuple<const Contents *, Kind, int32_t>, int64_t> containers;
};

} // namespace quench::evaluation
