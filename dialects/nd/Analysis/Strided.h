// Addresses and indices as linear functions of a kernel's loop counters.
#pragma once

#include "lib/Support/Polynomial.h"

namespace quench {

/// offset + steps[0] * i0 + steps[1] * i1 + ...
struct Linear {
  Polynomial offset;
  Polynomials steps;

  bool operator==(const Linear &) const = default;
  void add(const Linear &other, const Polynomial &factor) {
    offset = offset + other.offset * factor;
    for (auto [step, more] : llvm::zip(steps, other.steps))
      step = step + more * factor;
  }
};

/// Which element of a tensor each point of a loop nest stands for.
struct Access {
  size_t loops = 0;
  llvm::SmallVector<Linear, 4> indices;

  static Access identity(size_t rank);
  /// The access to the source of a view with this map.
  Access through(mlir::AffineMap map, llvm::ArrayRef<Polynomial> symbols) const;
};

/// A tensor in memory. The offset counts from the handle's first element.
struct Strided {
  mlir::Value handle;
  Polynomial offset;
  Polynomials sizes, strides;

  Linear address(const Access &access) const;
  Linear address() const { return {offset, strides}; }
  /// Strides under which the same elements in the same order have these sizes, if that is proven.
  std::optional<Polynomials> stridesFor(llvm::ArrayRef<Polynomial> newSizes) const;
};

using Order = llvm::SmallVector<unsigned>;

inline Order ascending(unsigned begin, unsigned end) {
  return llvm::to_vector(llvm::seq(begin, end));
}

/// `order` lists the dimensions from the outermost, and is row-major if empty.
Polynomials denseStrides(llvm::ArrayRef<Polynomial> sizes, llvm::ArrayRef<unsigned> order = {});

/// Puts loops into groups, each in the given order. Within a group, neighbours merge where every
/// function allows it, and loops of size 1 vanish, though one loop always stays. Returns how many
/// loops each group has kept.
llvm::SmallVector<int64_t> regroup(Polynomials &sizes, llvm::ArrayRef<Linear *> functions,
                                   llvm::ArrayRef<Order> groups);

} // namespace quench
