// Each class only holds its pickled state, which is the arguments of the operator that packs it.
#include "lib/Import/TorchScript/Loading/Xnnpack.h"

#include "lib/Import/TorchScript/Importer.h"

#include <ATen/ops/conv2d.h>
#include <ATen/ops/conv_transpose2d.h>
#include <ATen/ops/linear.h>
#include <fmt/format.h>
#include <torch/csrc/jit/runtime/operator.h>
#include <torch/custom_class.h>

namespace quench {
namespace {

using Bias = std::optional<at::Tensor>;
using Bound = std::optional<at::Scalar>;
using Sizes = std::vector<int64_t>;
using Linear = std::tuple<at::Tensor, Bias, Bound, Bound>;
using Convolution = std::tuple<at::Tensor, Bias, Sizes, Sizes, Sizes, int64_t, Bound, Bound>;
using Transposed = std::tuple<at::Tensor, Bias, Sizes, Sizes, Sizes, Sizes, int64_t, Bound, Bound>;

at::Tensor clamped(const at::Tensor &values, const Bound &low, const Bound &high) {
  return low || high ? values.clamp(low, high) : values;
}

at::Tensor run(const at::Tensor &x, const Linear &state) {
  const auto &[weight, bias, low, high] = state;
  return clamped(at::linear(x, weight, bias), low, high);
}

at::Tensor run(const at::Tensor &x, const Convolution &state) {
  const auto &[weight, bias, stride, padding, dilation, groups, low, high] = state;
  return clamped(at::conv2d(x, weight, bias, stride, padding, dilation, groups), low, high)
      .contiguous(x.suggest_memory_format());
}

at::Tensor run(const at::Tensor &x, const Transposed &state) {
  const auto &[weight, bias, stride, padding, extra, dilation, groups, low, high] = state;
  return clamped(at::conv_transpose2d(x, weight, bias, stride, padding, extra, groups, dilation),
                 low, high)
      .contiguous(x.suggest_memory_format());
}

template <typename State>
struct Context : torch::CustomClassHolder {
  explicit Context(State state) : state(std::move(state)) {}
  State state;
};

void declareOperator(const std::string &schema, std::function<void(jit::Stack &)> operation) {
  jit::registerOperator(
      jit::Operator(schema, std::move(operation), c10::AliasAnalysisKind::FROM_SCHEMA));
}

template <typename State>
void declare(const std::string &name, const char *stem, const char *parameters) {
  using Own = Context<State>;
  std::string type = "__torch__.torch.classes.xnnpack." + name;
  if (torch::getCustomClass(type))
    return;
  torch::class_<Own>("xnnpack", name)
      .def_pickle([](const c10::intrusive_ptr<Own> &self) { return self->state; },
                  [](State state) { return c10::make_intrusive<Own>(std::move(state)); });
  declareOperator(fmt::format("prepacked::{}_clamp_prepack(Tensor W, {}, Scalar? output_min=None, "
                              "Scalar? output_max=None) -> {}",
                              stem, parameters, type),
                  [](jit::Stack &stack) {
                    c10::IValue state =
                        c10::ivalue::Tuple::create(jit::pop(stack, std::tuple_size_v<State>));
                    stack.emplace_back(c10::make_intrusive<Own>(state.to<State>()));
                  });
  declareOperator(
      fmt::format("prepacked::{}_clamp_run(Tensor X, {} W_prepack) -> Tensor", stem, type),
      [](jit::Stack &stack) {
        c10::intrusive_ptr<Own> context = jit::pop(stack).toCustomClass<Own>();
        stack.back() = run(stack.back().toTensor(), context->state);
      });
}

} // namespace

void declareXnnpack() {
  declare<Linear>("LinearOpContext", "linear", "Tensor? B=None");
  declare<Convolution>("Conv2dOpContext", "conv2d",
                       "Tensor? B, int[2] stride, int[2] padding, int[2] dilation, int groups");
  declare<Transposed>("TransposeConv2dOpContext", "conv2d_transpose",
                      "Tensor? B, int[2] stride, int[2] padding, int[2] output_padding, "
                      "int[2] dilation, int groups");
}

} // namespace quench
