// Gives LibTorch a schema for an operator whose own library is not at hand.
#pragma once

#include "lib/Import/TorchScript/Importer.h"

#include <torch/csrc/jit/api/compilation_unit.h>

namespace quench {

/// The operator takes any arguments. `results` is as in a schema, without the brackets.
void declareStubSchema(const std::string &name, const std::string &results);

/// From now on a stub schema runs its function of `--ops`, which gives `verify` a reference. One
/// that has no function raises.
void defineStubSchemas(std::shared_ptr<jit::CompilationUnit> usersFunctions);

/// From now on this stub schema runs the operator's own kernel, in place of any such function. The
/// kernel finds the number of its arguments on top of them.
void setStubKernel(const std::string &name, std::function<void(jit::Stack &)> kernel);

} // namespace quench
