#include "lib/Target/WeightsObject.h"

#include "dialects/rt/IR/Rt.h"
#include "llvm/BinaryFormat/ELF.h"

using namespace llvm;
using namespace llvm::ELF;

namespace quench {

template <typename Record>
static void write(raw_ostream &output, const Record &record) {
  output.write(reinterpret_cast<const char *>(&record), sizeof record);
}

static ArrayRef<char> dataOf(mlir::Attribute weight) {
  return cast<mlir::DenseResourceElementsAttr>(weight).getData();
}

ArrayRef<mlir::Attribute> weightsOf(mlir::ModuleOp module) {
  return module->getAttrOfType<mlir::ArrayAttr>(rt::kWeightsAttribute).getValue();
}

uint64_t bytesOfWeights(ArrayRef<mlir::Attribute> weights) {
  uint64_t bytes = 0;
  for (ArrayRef<char> blob : map_range(weights, dataOf))
    bytes += alignTo(blob.size(), rt::kWeightAlignment);
  return bytes;
}

void writeWeights(ArrayRef<mlir::Attribute> weights, raw_ostream &output) {
  for (ArrayRef<char> blob : map_range(weights, dataOf)) {
    output.write(blob.data(), blob.size());
    output.write_zeros(alignTo(blob.size(), rt::kWeightAlignment) - blob.size());
  }
}

void writeWeightsObject(ArrayRef<mlir::Attribute> weights, Cpu::Architecture architecture,
                        raw_ostream &output) {
  uint64_t bytes = bytesOfWeights(weights);
  // Linkers put a large section where it does not come between code and other data.
  bool isLarge = architecture == Cpu::X86 && bytes >= 1 << 30;
  std::string names(1, '\0');
  auto name = [&](StringRef text) {
    names += text.str() + '\0';
    return static_cast<Elf64_Word>(names.size() - text.size() - 1);
  };

  // The file holds the header, the section table, the symbols, the weights and the names.
  enum Section : Elf64_Half { Null, Weights, Symbols, Names, Count };
  Elf64_Sym symbols[2] = {{}, {name(rt::kWeights), 0, STV_HIDDEN, Weights, 0, bytes}};
  symbols[1].setBindingAndType(STB_GLOBAL, STT_OBJECT);
  uint64_t symbolsAt = sizeof(Elf64_Ehdr) + Count * sizeof(Elf64_Shdr);
  uint64_t weightsAt = alignTo(symbolsAt + sizeof symbols, rt::kWeightAlignment);
  Elf64_Shdr sections[Count] = {
      {},
      {name(isLarge ? ".lrodata" : ".rodata"), SHT_PROGBITS,
       SHF_ALLOC | (isLarge ? SHF_X86_64_LARGE : 0U), 0, weightsAt, bytes, 0, 0,
       rt::kWeightAlignment, 0},
      {name(".symtab"), SHT_SYMTAB, 0, 0, symbolsAt, sizeof symbols, Names, 1, 8,
       sizeof(Elf64_Sym)},
      {name(".strtab"), SHT_STRTAB, 0, 0, weightsAt + bytes, names.size(), 0, 0, 1, 0}};
  write(output, Elf64_Ehdr{.e_ident = {0x7f, 'E', 'L', 'F', ELFCLASS64, ELFDATA2LSB, EV_CURRENT},
                           .e_type = ET_REL,
                           .e_machine = architecture == Cpu::X86 ? Elf64_Half{EM_X86_64}
                                                                 : Elf64_Half{EM_AARCH64},
                           .e_version = EV_CURRENT,
                           .e_shoff = sizeof(Elf64_Ehdr),
                           .e_ehsize = sizeof(Elf64_Ehdr),
                           .e_shentsize = sizeof(Elf64_Shdr),
                           .e_shnum = Count,
                           .e_shstrndx = Names});
  write(output, sections);
  write(output, symbols);
  output.write_zeros(weightsAt - symbolsAt - sizeof symbols);
  writeWeights(weights, output);
  output << names;
}

} // namespace quench
