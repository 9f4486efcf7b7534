#include "lib/Target/WeightsObject.h"

#include "dialects/nd/IR/DeferredConstants.h"
#include "dialects/rt/IR/Rt.h"
#include "llvm/BinaryFormat/ELF.h"

using namespace llvm;
using namespace llvm::ELF;

namespace quench {

template <typename Record>
static void write(raw_ostream &output, const Record &record) {
  output.write(reinterpret_cast<const char *>(&record), sizeof record);
}

ArrayRef<mlir::Attribute> weightsOf(mlir::ModuleOp module) {
  return module->getAttrOfType<mlir::ArrayAttr>(rt::kWeightsAttribute).getValue();
}

uint64_t bytesOfWeights(ArrayRef<mlir::Attribute> weights) {
  uint64_t bytes = 0;
  for (mlir::Attribute weight : weights)
    bytes += alignTo(nd::bytesOf(cast<mlir::ElementsAttr>(weight).getShapedType()),
                     rt::kWeightAlignment);
  return bytes;
}

void writeWeights(ArrayRef<mlir::Attribute> weights, raw_ostream &output) {
  nd::forElements(weights, [&](mlir::Attribute weight, ArrayRef<char> elements) {
    // A saved storage may end in a part of an element.
    uint64_t bytes = nd::bytesOf(cast<mlir::ElementsAttr>(weight).getShapedType());
    output.write(elements.data(), bytes);
    output.write_zeros(alignTo(bytes, rt::kWeightAlignment) - bytes);
  });
}

void writeWeightsObject(uint64_t bytes, Cpu::Architecture architecture, raw_ostream &output) {
  constexpr uint64_t kPlaceholder = rt::kWeightAlignment;
  // Linkers put a large section where it does not come between code and other data.
  bool isLarge = architecture == Cpu::X86 && bytes >= 1 << 30;
  std::string names(1, '\0');
  auto name = [&](StringRef text) {
    names += text.str() + '\0';
    return static_cast<Elf64_Word>(names.size() - text.size() - 1);
  };

  // The file holds the header, the section table, the symbols, the placeholder and the names.
  enum Section : Elf64_Half { Null, Weights, Symbols, Names, Count };
  Elf64_Sym symbols[2] = {{}, {name(rt::kWeights), 0, STV_HIDDEN, Weights, 0, bytes}};
  symbols[1].setBindingAndType(STB_GLOBAL, STT_OBJECT);
  uint64_t symbolsAt = sizeof(Elf64_Ehdr) + Count * sizeof(Elf64_Shdr);
  uint64_t weightsAt = alignTo(symbolsAt + sizeof symbols, rt::kWeightAlignment);
  Elf64_Shdr sections[Count] = {
      {},
      {name(isLarge ? ".lrodata.quench_weights" : ".rodata.quench_weights"), SHT_PROGBITS,
       SHF_ALLOC | (isLarge ? SHF_X86_64_LARGE : 0U), 0, weightsAt, kPlaceholder, 0, 0,
       rt::kWeightAlignment, 0},
      {name(".symtab"), SHT_SYMTAB, 0, 0, symbolsAt, sizeof symbols, Names, 1, 8,
       sizeof(Elf64_Sym)},
      {name(".strtab"), SHT_STRTAB, 0, 0, weightsAt + kPlaceholder, names.size(), 0, 0, 1, 0}};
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
  output.write_zeros(weightsAt + kPlaceholder - symbolsAt - sizeof symbols);
  output << names;
}

template <typename Record>
static MutableArrayRef<Record> recordsAt(std::string &bytes, uint64_t offset, size_t count) {
  return {reinterpret_cast<Record *>(bytes.data() + offset), count};
}

// The section table stays last, as loaders tell by it whether a file is whole.
FileWithWeights::FileWithWeights(StringRef linked, ArrayRef<mlir::Attribute> weights)
    : weights(weights), head(linked) {
  Elf64_Ehdr header = recordsAt<Elf64_Ehdr>(head, 0, 1)[0];
  sectionTable = linked.substr(header.e_shoff, header.e_shnum * sizeof(Elf64_Shdr));
  auto sections = recordsAt<Elf64_Shdr>(sectionTable, 0, header.e_shnum);
  const char *names = linked.data() + sections[header.e_shstrndx].sh_offset;
  Elf64_Shdr &section = *find_if(sections, [&](const Elf64_Shdr &each) {
    return StringRef(names + each.sh_name).ends_with(".quench_weights");
  });
  section.sh_size = bytesOfWeights(weights);
  if (section.sh_size == 0) { // Not every loader takes an empty segment.
    sectionTable.clear();
    return;
  }
  section.sh_offset = alignTo(head.size(), rt::kWeightAlignment);
  for (Elf64_Phdr &segment : recordsAt<Elf64_Phdr>(head, header.e_phoff, header.e_phnum))
    if (segment.p_type == PT_LOAD && segment.p_vaddr == section.sh_addr) {
      segment.p_offset = section.sh_offset = alignTo(head.size(), segment.p_align);
      segment.p_filesz = segment.p_memsz = section.sh_size;
    }
  head.resize(section.sh_offset);
  recordsAt<Elf64_Ehdr>(head, 0, 1)[0].e_shoff = section.sh_offset + section.sh_size;
}

void FileWithWeights::write(raw_ostream &output) const {
  output << head;
  writeWeights(weights, output);
  output << sectionTable;
}

} // namespace quench
