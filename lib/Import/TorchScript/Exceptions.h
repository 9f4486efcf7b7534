// Reads LibTorch's exceptions. They have few types, so here, and only here, their text is searched.
#pragma once

#include <string>

namespace quench {

/// An exception's message without LibTorch's C++ stack.
std::string describe(const std::exception &error);

/// What a model has raised, without the traceback that LibTorch's interpreter puts before it.
std::string raisedMessage(const std::exception &error);

/// The innermost "file:line" of that traceback in the author's own code, or else empty.
std::string raisingLine(const std::exception &error);

enum class TorchFailure { OutOfMemory, LaterVersion, Other };
TorchFailure classify(const std::exception &error);

} // namespace quench
