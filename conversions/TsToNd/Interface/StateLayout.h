// Describes the slots in order, and what the generated code assumes about each. A saved state of
// format 1 has the hash of this text in place of names, so the text of a program must not change.
#pragma once

#include "conversions/TsToNd/Evaluator/Program.h"
#include "conversions/TsToNd/Values/Decisions.h"

namespace quench::evaluation {

std::string describeState(Decisions &decisions, const Model &model);
/// Leaves the paths of the slots and the storages on the module, as dialects/plain/IR/Plain.h says.
void nameState(const Decisions &decisions, const Model &model, mlir::ModuleOp output);

} // namespace quench::evaluation
