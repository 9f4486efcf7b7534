#include "lib/OperatorCompiler/LibraryFiles.h"

#include "llvm/ADT/STLExtras.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/MemoryBuffer.h"

#include <filesystem>
#include <map>

namespace quench::python {
namespace {

/// LibTorch's compiler knows these types by name, whether or not a file has imported them.
bool isTypeName(StringRef name) {
  return name.starts_with("Packed") ||
         llvm::is_contained(
             {"Any", "Device", "Dict", "List", "Optional", "Tensor", "Tuple", "Union"}, name);
}

/// Its meanings of these names are fixed, so no other import can be honoured.
bool isExternal(StringRef meaning, StringRef name) {
  using Import = std::pair<StringRef, StringRef>;
  return meaning == ("typing." + name).str() ||
         llvm::is_contained<Import>({{"math", "math"},
                                     {"torch", "torch"},
                                     {"torch.nn.functional", "F"},
                                     {"torch.Tensor", "Tensor"},
                                     {"torch.device", "Device"}},
                                    Import(meaning, name));
}

void bind(LibraryFile &file, StringRef name, Binding binding) {
  if (!file.scope.try_emplace(name, binding).second)
    file.text.fail(name, "the file already defines or imports '" + name + "'");
}

class Loader {
public:
  explicit Loader(StringRef folder) {
    for (const auto &entry : std::filesystem::recursive_directory_iterator(folder.str())) {
      if (entry.path().extension() != ".py")
        continue;
      std::string path = entry.path().lexically_relative(folder.str()).string();
      auto bytes = llvm::MemoryBuffer::getFile(entry.path().string());
      if (!bytes)
        throw std::runtime_error(path + " cannot be read: " + bytes.getError().message());
      auto file = std::make_unique<LibraryFile>(path, (*bytes)->getBuffer());
      files[file->module] = file.get();
      unloaded[file.get()] = std::move(file);
    }
  }

  LibraryFiles loadAll() {
    for (LibraryFile *file : llvm::make_second_range(files))
      load(*file);
    return std::move(loaded);
  }

private:
  void load(LibraryFile &file) {
    if (!unloaded[&file])
      return;
    loading.push_back(file.module);
    for (Function function : file.functions)
      bind(file, nameOf(function), {&file, nameOf(function)});
    if (!file.declaresDecorators()) {
      followStatements(file);
      checkTypeNames(file);
    }
    loading.pop_back();
    loaded.push_back(std::move(unloaded[&file]));
  }

  void followStatements(LibraryFile &file) {
    std::vector<Tokens> decorators;
    for (const Line &line : file.text.lines) {
      Tokens tokens = line.tokens;
      if (line.indent > 0 || (tokens.size() == 1 && tokens[0].starts_with("\"")))
        continue;
      if (tokens[0] == "@" && tokens.size() > 1)
        decorators.push_back(tokens.drop_front());
      else if (tokens[0] == "def" && tokens.size() > 1)
        for (Tokens decorator : std::exchange(decorators, {}))
          file.decorators.push_back({decorator, file.function(tokens[1])});
      else if (!decorators.empty())
        break;
      else if (tokens[0] == "import" || tokens[0] == "from")
        followImport(file, tokens);
      else if (file.module == kPrimitives && tokens.size() > 2 && tokens[1] == "=")
        bind(file, tokens[0], {&file, tokens[0]}); // The name of a type.
      else
        file.text.fail(tokens[0], "a file of the library holds only imports and functions");
    }
    if (!decorators.empty())
      file.text.fail(decorators.back()[0], "no function follows this decorator");
  }

  void followImport(LibraryFile &file, Tokens tokens) {
    Tokens head = tokens.take_until([](StringRef token) { return token == "import"; });
    if (head.size() + 1 >= tokens.size())
      file.text.fail(tokens[0], "this import names nothing");
    std::string source = head.empty() ? "" : llvm::join(head.drop_front(), "");
    for (Tokens item : itemsOf(tokens.drop_front(head.size() + 1))) {
      StringRef name = item.back();
      std::string wanted =
          llvm::join(item.take_until([](StringRef token) { return token == "as"; }), "");
      if (source.starts_with('.'))
        bind(file, name, find(file, source, wanted, item[0]));
      else if (isExternal(source.empty() ? wanted : source + "." + wanted, name))
        bind(file, name, {});
      else
        file.text.fail(item[0], "the library cannot import '" + wanted + "' as '" + name + "'");
    }
  }

  /// For `from ..core import nd` and `from ..core.sizes import surely`.
  Binding find(LibraryFile &importer, StringRef source, const std::string &name, StringRef token) {
    StringRef package = importer.module, rest = source;
    while (rest.consume_front("."))
      package = package.contains('.') ? package.rsplit('.').first : "";
    auto joined = [](StringRef a, StringRef b) {
      return (a + (a.empty() || b.empty() ? "" : ".") + b).str();
    };
    std::string module = joined(package, rest);
    bool isFile = files.contains(joined(module, name));
    auto found = files.find(isFile ? joined(module, name) : module);
    if (found == files.end())
      importer.text.fail(token, "the library has no file for '" + joined(module, name) + "'");
    LibraryFile &file = *found->second;
    if (auto start = llvm::find(loading, file.module); start != loading.end())
      importer.text.fail(token, "these files import each other: " +
                                    llvm::join(start, loading.end(), " -> ") + " -> " + *start);
    load(file);
    if (isFile)
      return {&file};
    Binding binding = file.scope.lookup(name);
    if (binding.file != &file)
      importer.text.fail(token, file.text.name + " defines no '" + name + "'");
    return binding;
  }

  /// LibTorch's compiler finds any other unresolved name.
  static void checkTypeNames(const LibraryFile &file) {
    for (Function function : file.functions)
      for (const Line &line : function)
        for (auto [before, name] : llvm::zip(line.tokens, llvm::drop_begin(line.tokens)))
          if ((isTypeName(name) ||
               (name == "number" && llvm::is_contained({":", "->", "["}, before))) &&
              before != "." && !file.scope.contains(name))
            file.text.fail(name, "the file does not import '" + name + "'");
  }

  std::map<std::string, LibraryFile *> files;
  std::map<LibraryFile *, std::unique_ptr<LibraryFile>> unloaded;
  std::vector<std::string> loading; ///< Each imports the next.
  LibraryFiles loaded;
};

} // namespace

std::string Binding::symbol() const { return file->module + "." + member.str(); }

LibraryFile::LibraryFile(StringRef path, StringRef bytes)
    : module(path.rsplit('.').first), text(path, bytes),
      functions(findFunctions(text, /*isUsers=*/false)) {
  std::ranges::replace(module, '/', '.');
}

Function LibraryFile::function(StringRef name) const {
  auto found = llvm::find_if(functions, [&](Function each) { return nameOf(each) == name; });
  return found == functions.end() ? Function() : *found;
}

LibraryFiles readLibraryFiles(StringRef folder) { return Loader(folder).loadAll(); }

} // namespace quench::python
