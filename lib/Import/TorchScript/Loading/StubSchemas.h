// Gives LibTorch a schema for an operator whose own library is not at hand.
#pragma once

#include "lib/Import/TorchScript/Importer.h"

#include <torch/csrc/jit/api/compilation_unit.h>

namespace quench {

/// The operator takes any arguments by position. `results` is as in a schema, without the brackets.
void declareStubSchema(const std::string &name, const std::string &results);

/// If the operator has a stub schema, adds one for a call that has keywords. Takes the saved code
/// from after the call's opening bracket.
void declareKeywords(const std::string &name, llvm::StringRef arguments);
/// The names of the last arguments, for a schema that `declareKeywords` has added.
std::vector<llvm::StringRef> keywordsOfStub(const c10::FunctionSchema &schema);

/// From now on a stub schema runs its function of `--ops`, which gives `verify` a reference. One
/// that has no function raises.
void defineStubSchemas(std::shared_ptr<jit::CompilationUnit> usersFunctions);

/// From now on this stub schema runs the operator's own kernel, in place of any such function. The
/// kernel finds the number of its arguments on top of them.
void setStubKernel(const std::string &name, std::function<void(jit::Stack &)> kernel);

} // namespace quench
