#include "lib/Import/OtherFormats.h"

#include "llvm/ADT/STLExtras.h"

namespace quench {

using llvm::StringRef;

static std::string withAdvice(const char *verdict, const char *firstStep = "") {
  return std::string(verdict) + "; " + firstStep +
         "save the model with torch.jit.script(model).save(path)";
}

constexpr const char *kLoadFirst = "load it into the model's class in Python, and ";
constexpr const char *kGoBack = "go back to the PyTorch module, and ";

/// A ModelProto opens with its format's small version number, and then a field that has a length.
static bool isOnnx(StringRef file) {
  return file.size() > 3 && file[0] == '\x08' && file[1] > 0 && file[1] < 32 &&
         StringRef("\x12\x1a\x22\x32\x3a\x42").contains(file[2]);
}

std::string describeOtherFile(StringRef file) {
  if (file.empty())
    return "is empty";
  if (StringRef("PK\3\4").starts_with(file))
    return "is cut off or damaged: it ends within its first bytes";
  if (file.starts_with("version https://git-lfs"))
    return "is a Git LFS pointer, not the model; fetch it with `git lfs pull`";
  if (file.substr(7).starts_with(StringRef("\0{\"", 3)))
    return withAdvice("is a safetensors file, which has weights but no code", kLoadFirst);
  if (file.substr(4).starts_with("PTMF"))
    return withAdvice("is a flatbuffer for PyTorch Mobile, which has only bytecode", kGoBack);
  if (file.substr(4).starts_with("ET1"))
    return withAdvice("is an ExecuTorch program, not TorchScript", kGoBack);
  if (file.starts_with("\x80"))
    return withAdvice("is a pickle, not a TorchScript archive", kLoadFirst);
  if (isOnnx(file))
    return withAdvice("is an ONNX file, not TorchScript", kGoBack);
  return withAdvice("is not a TorchScript archive or a printed graph");
}

std::optional<std::string> describeOtherZip(llvm::ArrayRef<ZipEntry> entries) {
  auto has = [&](StringRef name) {
    return llvm::any_of(entries, [&](const ZipEntry &entry) {
      return entry.name == name || entry.name.ends_with("/" + name.str());
    });
  };
  auto isOwn = [&](StringRef name) {
    return llvm::any_of(entries, [&](const ZipEntry &entry) { return entry.name == name; });
  };
  if (isOwn("data.pkl") && isOwn("constants.pkl") && !isOwn("model.json"))
    return std::nullopt;
  if (has("archive_format") || has("serialized_exported_program.json"))
    return withAdvice("is from torch.export, not TorchScript", kGoBack);
  if (has(".data/extern_modules"))
    return withAdvice("is from torch.package, not TorchScript", "import it in Python, and ");
  if (has("model.json"))
    return "is in the format of PyTorch 1.2 and earlier, which LibTorch no longer loads; load it "
           "with torch.jit.load and save it again in PyTorch 1.13";
  if (isOwn("data.pkl"))
    return withAdvice("is from torch.save, which keeps no code", kLoadFirst);
  for (const ZipEntry &entry : entries)
    if (llvm::is_contained({"pt", "pth", "ptl", "jit"}, StringRef(entry.name).rsplit('.').second))
      return "is a zip file that holds " + entry.name + "; unpack it, and take that";
  return withAdvice("is a zip file, but not a TorchScript archive");
}

std::optional<std::string> describeOtherBackEnd(StringRef code) {
  struct BackEnd {
    const char *sign, *name, *packer;
  };
  constexpr BackEnd backEnds[] = {
      {"ConstantMKLDNNTensor", "MKLDNN", "torch.jit.optimize_for_inference"},
      {"torch.classes.vulkan", "Vulkan", "optimize_for_mobile"},
      {"torch.classes.metal", "Metal", "optimize_for_mobile"},
      {"torch.classes.tensorrt", "TensorRT", "torch_tensorrt.compile"}};
  for (auto [sign, name, packer] : backEnds)
    if (code.contains(sign))
      return std::string("has weights that are packed for ") + name +
             ", and LibTorch cannot load them; compile the model as it was before " + packer +
             ", frozen or not";
  return std::nullopt;
}

} // namespace quench
