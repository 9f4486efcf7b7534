// The values cross as JSON, which peer.py reads and writes.
#include "tools/quench/Reference/Peer.h"

#include "lib/Support/Resources.h"
#include "tools/quench/Reference/Values.h"

#include "llvm/Support/Base64.h"
#include "llvm/Support/Errno.h"
#include "llvm/Support/FormatVariadic.h"

#include <ATen/ops/empty.h>
#include <fcntl.h>
#include <fmt/format.h>
#include <sys/socket.h>
#include <unistd.h>

namespace quench {
namespace {

namespace json = llvm::json;
using c10::IValue;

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

Peer::Peer(llvm::StringRef kind, const std::string &path)
    : failure(fmt::format("the python3 on the path has not run the file on {}",
                          kind == "exported" ? "PyTorch" : "ONNX Runtime")) {
  llvm::ErrorOr<std::string> python = llvm::sys::findProgramByName("python3");
  int ends[2];
  if (!python || socketpair(AF_UNIX, SOCK_STREAM, 0, ends) != 0)
    throw std::runtime_error(failure);
  socket = ends[0];
  fcntl(socket, F_SETFD, FD_CLOEXEC);
  process = llvm::sys::ExecuteNoWait(
      *python, {*python, "-B", resourcePath("peer.py"), kind, path, std::to_string(ends[1])},
      std::nullopt);
  close(ends[1]);
}

Peer::~Peer() {
  close(socket);
  if (process.Pid != 0)
    llvm::sys::Wait(process, std::nullopt);
}

json::Value Peer::ask(const json::Value &request) {
  std::string line = llvm::formatv("{0}\n", request), reply;
  auto moved = [&](ssize_t count) {
    if (count <= 0)
      throw std::runtime_error(failure);
    return count;
  };
  for (llvm::StringRef rest = line; !rest.empty();)
    rest = rest.drop_front(moved(
        llvm::sys::RetryAfterSignal(-1, send, socket, rest.data(), rest.size(), MSG_NOSIGNAL)));
  for (std::vector<char> part(1 << 16); !reply.ends_with('\n');)
    reply.append(part.data(),
                 moved(llvm::sys::RetryAfterSignal(-1, read, socket, part.data(), part.size())));
  llvm::Expected<json::Value> parsed = json::parse(reply);
  if (!parsed)
    throw std::runtime_error(llvm::toString(parsed.takeError()));
  return std::move(*parsed);
}

IValue Peer::examples() { return decoded(ask("examples")); }

Peer::Run Peer::run(llvm::ArrayRef<std::vector<IValue>> calls, llvm::ArrayRef<std::string> names,
                    uint64_t seed) {
  json::Array request{seed};
  for (const std::vector<IValue> &arguments : calls)
    request.push_back(json::Array(llvm::map_range(arguments, encoded)));
  std::vector<IValue> reply = decoded(ask(std::move(request))).toList().vec();
  Run run{.hasDrawn = reply[0].toBool()};
  for (const IValue &found : llvm::drop_begin(reply)) {
    Outcome &outcome = run.outcomes.emplace_back();
    if (found.isString())
      outcome.error = Raised{found.toStringRef()};
    else
      for (auto [index, value] : llvm::enumerate(found.toListRef().vec()))
        if (index <= names.size())
          outcome.values.emplace_back(index == 0 ? "result" : names[index - 1] + " afterwards",
                                      value);
  }
  return run;
}

} // namespace quench
