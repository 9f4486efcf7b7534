// LibTorch's rules for strides.
#pragma once

#include "lib/Runtime/Values/Objects.h"

namespace quench::runtime {

bool isEmpty(Tensor *tensor);
bool isRowMajor(Tensor *tensor);

/// `order` lists the dimensions from the innermost; without it they are row-major.
void setDenseStrides(Dimension *dimensions, int32_t rank, const int32_t *order = nullptr);

/// Gaps are allowed. Where sizes of 1 leave both formats possible, their strides decide.
bool suggestsChannelsLast(Tensor *tensor);
void setFormat(Dimension *dimensions, int32_t rank, bool channelsLast);

/// Lists the dimensions from the one with the least stride. Gives whether the strides leave no gaps
/// and no overlap.
bool findDenseOrder(const Dimension *dimensions, int32_t rank, int32_t *order);

/// Gives false if no strides let these sizes show the source's elements in order.
bool setViewStrides(Tensor *source, Dimension *dimensions, int32_t rank);

inline constexpr char kCannotView[] =
    "these sizes cannot view a tensor with these strides; use reshape";

} // namespace quench::runtime
