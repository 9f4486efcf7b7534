// The values cross as JSON, which python/quench/_onnx_runtime.py reads and writes.
#include "tools/quench/Reference/OnnxRun.h"

#include "lib/Support/Files.h"
#include "lib/Support/Resources.h"
#include "tools/quench/Reference/Values.h"

#include "llvm/Support/Base64.h"
#include "llvm/Support/JSON.h"
#include "llvm/Support/Program.h"

#include <ATen/ops/empty.h>
#include <fmt/format.h>
#include <unistd.h>

namespace quench {
namespace {

namespace json = llvm::json;
using c10::IValue;

template <typename T>
T orThrow(llvm::Expected<T> value) {
  if (!value)
    throw std::runtime_error(llvm::toString(value.takeError()));
  return std::move(*value);
}

json::Value encoded(const IValue &value) {
  if (value.isTensor()) {
    at::Tensor tensor = value.toTensor().contiguous();
    llvm::StringRef bytes(static_cast<const char *>(tensor.const_data_ptr()), tensor.nbytes());
    return json::Object{
        {"tensor", json::Array{std::string(c10::getDtypeNames(tensor.scalar_type()).first),
                               json::Array(tensor.sizes()), llvm::encodeBase64(bytes)}}};
  }
  if (value.isDouble())
    return json::Object{{"float", fmt::format("{:a}", value.toDouble())}};
  if (value.isComplexDouble())
    return json::Object{{"complex", json::Array{encoded(value.toComplexDouble().real()),
                                                encoded(value.toComplexDouble().imag())}}};
  if (std::optional<std::vector<IValue>> items = itemsOf(value)) {
    json::Array all(llvm::map_range(*items, encoded));
    if (value.isList())
      return all;
    return json::Object{{value.isTuple() ? "tuple" : "dict", std::move(all)}};
  }
  return value.isInt()      ? json::Value(value.toInt())
         : value.isBool()   ? json::Value(value.toBool())
         : value.isString() ? json::Value(json::fixUTF8(value.toStringRef()))
                            : json::Value(nullptr);
}

at::Tensor decodedTensor(const json::Array &parts) {
  std::vector<int64_t> sizes;
  for (const json::Value &size : *parts[1].getAsArray())
    sizes.push_back(size.getAsInteger().value_or(0));
  at::Tensor tensor =
      at::empty(sizes, c10::getStringToDtypeMap().at(parts[0].getAsString().value_or("").str()));
  std::vector<char> bytes;
  llvm::cantFail(llvm::decodeBase64(parts[2].getAsString().value_or(""), bytes));
  llvm::copy(bytes, static_cast<char *>(tensor.mutable_data_ptr()));
  return tensor;
}

IValue decoded(const json::Value &value) {
  if (const json::Array *items = value.getAsArray()) {
    c10::impl::GenericList list(c10::AnyType::get());
    for (const json::Value &item : *items)
      list.push_back(decoded(item));
    return list;
  }
  if (!value.getAsObject())
    return value.getAsInteger()   ? IValue(value.getAsInteger())
           : value.getAsBoolean() ? IValue(value.getAsBoolean())
           : value.getAsString()  ? IValue(value.getAsString().value_or("").str())
                                  : IValue();
  const auto &[kind, parts] = *value.getAsObject()->begin();
  if (kind == "tensor")
    return decodedTensor(*parts.getAsArray());
  if (kind == "float")
    return std::strtod(decoded(parts).toStringRef().c_str(), nullptr);
  std::vector<IValue> items = decoded(parts).toList().vec();
  if (kind == "complex")
    return c10::complex(items[0].toDouble(), items[1].toDouble());
  if (kind == "tuple")
    return c10::ivalue::Tuple::create(items);
  c10::impl::GenericDict entries(c10::AnyType::get(), c10::AnyType::get());
  for (size_t i = 0; i < items.size(); i += 2)
    entries.insert(items[i], items[i + 1]);
  return entries;
}

} // namespace

std::vector<Outcome> runOnOnnxRuntime(const std::string &path, const torch::jit::Module &module,
                                      llvm::ArrayRef<Call> calls) {
  json::Array given;
  for (const Call &call : calls)
    given.push_back(json::Array(llvm::map_range(
        argumentsFor(methodOf(module, call.method), *call.holder, call.arguments), encoded)));
  ScratchFile input = orThrow(ScratchFile::create()), output = orThrow(ScratchFile::create());
  if (llvm::Error error = writeFile(input.path(), [&](llvm::raw_ostream &stream) {
        stream << json::Value(std::move(given));
        return llvm::Error::success();
      }))
    throw std::runtime_error(llvm::toString(std::move(error)));

  // Another process reaches a scratch file through this one's descriptors.
  auto shared = [](llvm::StringRef file) {
    return file.consume_front("/proc/self") ? fmt::format("/proc/{}{}", getpid(), file.str())
                                            : file.str();
  };
  llvm::ErrorOr<std::string> python = llvm::sys::findProgramByName("python3");
  if (!python ||
      llvm::sys::ExecuteAndWait(*python, {*python, resourcePath("_onnx_runtime.py"), shared(path),
                                          shared(input.path()), shared(output.path())}) != 0)
    throw std::runtime_error("the python3 on the path has not run the file on ONNX Runtime");

  std::vector<Outcome> outcomes;
  json::Value found = orThrow(json::parse(orThrow(readFile(output.path()))));
  for (const json::Value &outcome : *found.getAsArray())
    if (const json::Value *result = outcome.getAsObject()->get("result"))
      outcomes.push_back({.values = {{"result", decoded(*result)}}});
    else
      outcomes.push_back({Raised{outcome.getAsObject()->getString("error").value_or("").str()}});
  return outcomes;
}

} // namespace quench
