#include "lib/Import/OtherFormats.h"

#include "lib/Formats/BadFile.h"
#include "lib/Formats/Records.h"

namespace quench {

using llvm::StringRef;

static std::string withAdvice(const char *verdict, const char *firstStep = "") {
  return std::string(verdict) + "; " + firstStep +
         "save the model with torch.jit.script(model).save(path)";
}

static std::string describeZip(StringRef file) try {
  for (const ZipEntry &entry : recordsOf(ZipReader(file)))
    if (llvm::is_contained({"pt", "pt2", "pth", "ptl", "jit", "onnx"},
                           StringRef(entry.name).rsplit('.').second))
      return "is a zip file that holds " + entry.name + "; unpack it, and take that";
  return withAdvice("is a zip file, but not a TorchScript archive");
} catch (const BadFile &bad) {
  return bad.what();
}

std::string describeOtherFormat(FileFormat format, StringRef file) {
  constexpr const char *kLoadFirst = "load it into the model's class in Python, and ";
  constexpr const char *kGoBack = "go back to the PyTorch module, and ";
  switch (format) {
  case FileFormat::Empty:
    return "is empty";
  case FileFormat::GitLfsPointer:
    return "is a Git LFS pointer, not the model; fetch it with `git lfs pull`";
  case FileFormat::EarlyTorchScript:
    return "is in the format of PyTorch 1.2 and earlier, which LibTorch no longer loads; load it "
           "with torch.jit.load and save it again in PyTorch 1.13";
  case FileFormat::StateDict:
    return withAdvice("is from torch.save, which keeps no code", kLoadFirst);
  case FileFormat::TorchPackage:
    return withAdvice("is from torch.package, not TorchScript", "import it in Python, and ");
  case FileFormat::Npz:
  case FileFormat::OtherZip:
    return describeZip(file);
  case FileFormat::EarlyStateDict:
  case FileFormat::OtherPickle:
    return withAdvice("is a pickle, not a TorchScript archive", kLoadFirst);
  case FileFormat::Safetensors:
    return withAdvice("is a safetensors file, which has weights but no code",
                      "give it to a printed graph with --weights, or load it into the model's "
                      "class in Python, and ");
  case FileFormat::MobileFlatbuffer:
    return withAdvice("is a flatbuffer for PyTorch Mobile, which has only bytecode", kGoBack);
  case FileFormat::ExecuTorch:
    return withAdvice("is an ExecuTorch program, not TorchScript", kGoBack);
  default:
    return withAdvice(
        "is not a TorchScript archive, a .pt2 archive, an ONNX file or a printed graph");
  }
}

} // namespace quench
