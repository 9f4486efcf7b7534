// What the compiler asks of the operator library, beside the definitions of operators.
#pragma once

#include "llvm/ADT/StringRef.h"

#include <string_view>

namespace quench::ts {

/// The functions that the compiler calls on its own, with no call in the model. Building the
/// library fails unless those that are marked `@implicit` have exactly these signatures.
constexpr std::string_view kImplicits[] = {
    // The forms of an operator, and what LibTorch does around a model's call of one
    "assign(self: Tensor, result: Tensor) -> None",
    "assign_from(self: Tensor, inputs: List[Tensor], result: Tensor) -> None",
    "write_out(out: Tensor, inputs: List[Tensor], result: Tensor) -> Tensor",
    "vector(values: List[Any]) -> Tensor",
    "check_kernel(name: str, operands: List[Tensor]) -> None",
    "laid_out_result(name: str, operands: List[Tensor], result: Tensor) -> Tensor",
    "takes_constant_as_number(overload: str, position: int) -> bool",
    "autocast_operand(operator: str, x: Optional[Tensor], has_dtype: bool) -> Optional[Tensor]",
    // The language
    "check_item(name: str, container: Any, key: Any) -> None",
    "check_scalar(schema: str, x: Any) -> None",
    "scalar_result(x: number) -> number",
    // The primitives on complex tensors
    "complex_fill(sizes: List[int], value: Any, dtype: int) -> Tensor",
    "complex_map(function: str, inputs: List[Tensor]) -> Tensor",
    "complex_reduce(reduction: str, z: Tensor, count: int) -> Tensor",
    "complex_contract(left: Tensor, right: Tensor, batch: int) -> Tensor",
    "complex_pad(z: Tensor, sizes: List[int], starts: List[int], value: Any) -> Tensor",
    "complex_load(z: Tensor, indices: List[int]) -> complex",
    "complex_store(z: Tensor, indices: List[int], value: Any) -> None",
    // Encoded tensors and generators
    "quantized_operand(name: str, operand: Any) -> Any",
    "quantized_result(name: str, first: Any, operand: Any, result: Any) -> Any",
    "sparse_operand(name: str, x: Tensor) -> Tensor",
    "sparse_result(name: str, first: Any, operand: Any, result: Any) -> Any",
    "mkldnn_operand(name: str, x: Tensor) -> Tensor",
    "mkldnn_result(name: str, first: Any, operand: Any, result: Any) -> Any",
    "enter_generator(generator: Any) -> None",
    "leave_generator(generator: Any) -> None",
    "check_drawn_out(out: Tensor) -> None",
    // The gradients of the primitives
    ("map_gradient(function: str, which: int, g: Tensor, inputs: List[Tensor], y: Tensor, "
     "operator: str) -> Tensor"),
    "reduce_gradient(reduction: str, g: Tensor, x: Tensor, y: Tensor) -> Tensor",
    "contract_gradient(which: int, g: Tensor, left: Tensor, right: Tensor, batch: int) -> Tensor",
    "reshape_gradient(g: Tensor, sizes: List[int]) -> Tensor",
    "parts_gradient(g: Tensor) -> Tensor",
    "gradient_part(g: Tensor, starts: List[int], sizes: List[int]) -> Tensor",
    "gather_gradient(g: Tensor, sizes: List[int], places: List[Tensor]) -> Tensor",
    "add_gather_gradient(total: Tensor, g: Tensor, places: List[Tensor]) -> None",
    ("view_gradient(g: Tensor, sizes: List[int], starts: List[int], "
     "walks: List[Tuple[int, int, int]]) -> Tensor"),
    ("add_view_gradient(total: Tensor, g: Tensor, starts: List[int], "
     "walks: List[Tuple[int, int, int]]) -> None"),
    ("scatter_gradients(reduction: str, g: Tensor, before: Tensor, places: List[Tensor], "
     "values: Tensor) -> Tuple[Tensor, Tensor]"),
    // Autograd's bookkeeping
    "settled_gradient(g: Tensor, is_present: bool) -> Tensor",
    "gradient_sum(a: Tensor, has_a: bool, b: Tensor, has_b: bool) -> Tensor",
    "accumulated_gradient(total: Tensor, more: Tensor) -> Tensor",
    "is_contiguous(self: Tensor) -> bool",
    "saved_tensors(name: str, has_batch: bool) -> List[Tuple[int, int]]",
    "unpack_saved(state: List[int], is_reached: bool, frees: bool) -> None",
    "gives_sealed_views(name: str, records: bool) -> bool",
};

/// The name of one of those functions. Any other string literal fails to compile.
struct Implicit {
  consteval Implicit(const char *literal) : name(literal) {
    for (std::string_view signature : kImplicits)
      if (signature.substr(0, signature.find('(')) == literal)
        return;
    thisNameIsNotInTheTable();
  }

  llvm::StringRef name;

private:
  static void thisNameIsNotInTheTable();
};

/// What the decorators of lib/Operators/core/roles.py leave on the library. Each is a dictionary of
/// symbols: by the name in the table above; by the rule of `nd.declared`; and, on a function, by
/// the key of its variant.
constexpr llvm::StringLiteral kImplicitsAttribute = "ts.implicits",
                              kGradientRulesAttribute = "ts.gradient_rules",
                              kVariantsAttribute = "ts.variants";
/// The keys beside the families of encoded tensors.
constexpr llvm::StringLiteral kAutogradVariant = "autograd", kExecutorVariant = "executor";
/// Those of tags.py leave a dictionary for each operator, such as "add", from tag to arguments.
constexpr llvm::StringLiteral kTagsAttribute = "ts.tags";

} // namespace quench::ts
