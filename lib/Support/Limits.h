// The limits of docs/reference/limits.md that bound the evaluator's time, memory and stack.
#pragma once

#include <cstdint>

namespace quench::evaluation {

constexpr int kMaxCallDepth = 200;
/// Blocks, counted through calls.
constexpr int kMaxBlockDepth = 1000;
/// The body of a run-time loop is evaluated at least twice, so each level doubles the work.
constexpr int kMaxLoopDepth = 12;
/// Evaluations of a loop's body until its variables' types settle, and those of them that add a
/// dimension, which makes each later one dearer.
constexpr int kMaxAttempts = 32, kMaxRankGains = 3;

/// Of one operator or method call, for the members of unions and for run-time dimensions together.
constexpr int64_t kMaxCopies = 4096;
/// For run-time dimensions, dtypes and lengths alone.
constexpr int64_t kMaxSpecializations = 512;

/// Further copies of a method that takes gradients, for calls that pass one tensor twice, and the
/// operations on elements in all of them.
constexpr int64_t kMaxArgumentCases = 16, kMaxOperationsInCases = 4000;

/// Of one unrolled loop, and of all that the library unrolls for one operator.
constexpr int64_t kMaxIterations = 1024, kMaxInOneOperator = 1 << 16;

/// Tuples and virtual containers inside one value, and their nesting. `Any` lets a value hold
/// another twice, and forms spell out each occurrence.
constexpr int64_t kMaxParts = 1 << 17, kMaxPartDepth = 1000;

/// Facts live until their method is done, so this bounds the memory.
constexpr uint64_t kMaxFacts = 1 << 22;
/// Bounds the time of calls and loops that make no new fact.
constexpr uint64_t kMaxBlocks = 1 << 23;
constexpr int kMaxEvaluations = 200;

} // namespace quench::evaluation
