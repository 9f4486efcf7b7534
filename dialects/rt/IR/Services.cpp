// A row for each QUENCH_SERVICE of lib/Runtime. A test keeps the two in step.
#include "dialects/rt/IR/Services.h"

#include "llvm/ADT/StringMap.h"

using llvm::StringRef;

namespace quench::rt {
namespace {

enum Effect : unsigned {
  ChangesFirstArgument = 1,
  WritesText = 2,
  AdvancesStream = 4,
  SeesStorage = 8,
};

struct Service {
  llvm::StringLiteral name;
  unsigned minArguments;
  unsigned effects = 0;
};

constexpr Service kServices[] = {
    // Lists, tuples and objects
    {"new_list", 0},
    {"new_tuple", 0},
    {"new_complex", 2},
    {"new_object", 1},
    {"new_from_pieces", 1},
    {"new_data", 1},
    {"constant_data", 1},
    {"table", 1},
    {"length", 1},
    {"get_item", 2},
    {"find_item", 2},
    {"find_tensor", 1},
    {"set_item", 3, ChangesFirstArgument},
    {"append", 2, ChangesFirstArgument},
    {"append_items", 5, ChangesFirstArgument},
    {"insert", 3, ChangesFirstArgument},
    {"pop", 2, ChangesFirstArgument},
    {"equal", 2},
    {"identical", 2},
    // Dictionaries
    {"new_dict", 0},
    {"new_dict_in_order", 2},
    {"new_key_list", 1},
    {"dict_contains", 2},
    {"dict_key", 2},
    {"dict_get", 2},
    {"dict_set", 3, ChangesFirstArgument},
    {"dict_pop", 2, ChangesFirstArgument},
    {"dict_replace", 2, ChangesFirstArgument},
    // Strings and messages
    {"string_length", 1},
    {"byte_at", 2},
    {"substring", 3},
    {"find_text", 4},
    {"from_bytes", 1},
    {"parse_float", 1},
    {"format", 1},
    {"format_onto", 2},
    {"print", 0, WritesText},
    {"warn", 3, WritesText},
    {"raise", 2},
    // State and cancelling
    {"get_state", 1},
    {"set_state", 2},
    {"note_write", 1},
    {"poll", 0},
    // Random numbers
    {"random_key", 0},
    {"seed", 1, AdvancesStream},
    {"stream_word", 0, AdvancesStream},
    {"stream_words", 2, AdvancesStream},
    {"exchange_spare_normal", 1, AdvancesStream},
    {"enter_stream", 1},
    {"leave_stream", 0},
    // Tensors and their strides
    {"reshape", 2},
    {"reinterpret", 3},
    {"extend", 3},
    {"reuse", 1},
    {"contiguous", 1},
    {"allocate_like", 2},
    {"restride", 1},
    {"to_format", 2},
    {"layout", 0},
    {"result_layout", 1},
    {"reshaped_layout", 2},
    {"check_overlap", 2},
    // Handles and storages
    {"handle_of_its_own", 1, SeesStorage},
    {"handle_now", 1, SeesStorage},
    {"handle_changes", 2, ChangesFirstArgument | SeesStorage},
    {"storage", 1, SeesStorage},
    {"storage_offset", 1, SeesStorage},
    {"storage_grows", 2, ChangesFirstArgument | SeesStorage},
    // Autograd's records
    {"new_view_record", 2},
    {"record_remember", 3},
    {"record_find", 3},
    {"record_requires_grad", 1},
    {"record_keeps_grad", 1},
    {"record_allows_write", 1},
    {"record_is_sealed", 1},
    {"record_is_outside_graph", 1},
    {"record_set_flag", 2, ChangesFirstArgument},
    {"record_retain", 1, ChangesFirstArgument},
    {"record_write", 2, ChangesFirstArgument},
    {"note_written", 2},
    {"check_unwritten", 3},
    {"check_untied", 0},
    {"check_backward", 1},
    // GPUs
    {"check_range", 5},
    {"await_checks", 0},
    {"poll_checks", 0},
    {"before_change", 0},
    {"before_draw", 0},
    {"gpu_attention", 1},
    {"gpu_order", 1},
    {"gpu_scan", 1},
};

const Service *find(StringRef name) {
  static const llvm::StringMap<const Service *> byName = [] {
    llvm::StringMap<const Service *> all;
    for (const Service &service : kServices)
      all[service.name] = &service;
    return all;
  }();
  return byName.lookup(name);
}

bool has(StringRef name, Effect effect) {
  const Service *service = find(name);
  return service && (service->effects & effect);
}

} // namespace

std::optional<unsigned> minArguments(StringRef service) {
  const Service *found = find(service);
  return found ? std::optional(found->minArguments) : std::nullopt;
}

bool changesFirstArgument(StringRef service) { return has(service, ChangesFirstArgument); }
bool writesText(StringRef service) { return has(service, WritesText); }
bool advancesStream(StringRef service) { return has(service, AdvancesStream); }
bool seesStorage(StringRef service) { return has(service, SeesStorage); }

} // namespace quench::rt
