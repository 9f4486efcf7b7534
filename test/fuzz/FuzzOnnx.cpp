// Fuzzes the reader of ONNX files, and the definitions of its operators.
#include "lib/Import/Onnx/OnnxFile.h"
#include "test/fuzz/Importing.h"

#include <onnx/onnx_pb.h>

#include <random>

using google::protobuf::FieldDescriptor;
using google::protobuf::Message;

void quench::fuzz(llvm::StringRef bytes) {
  importAndEvaluate(
      [&](mlir::MLIRContext *context) { return importOnnxFile(context, "/fuzzed/model", bytes); });
}

namespace {

/// A field, or one item of a repeated one.
struct Place {
  Message *message;
  const FieldDescriptor *field;
  int index;
};

void collect(Message &message, std::vector<Place> &places) {
  const auto &access = *message.GetReflection();
  std::vector<const FieldDescriptor *> fields;
  access.ListFields(message, &fields);
  for (const FieldDescriptor *field : fields)
    for (int i = 0; i < (field->is_repeated() ? access.FieldSize(message, field) : 1); ++i) {
      places.push_back({&message, field, i});
      if (field->message_type())
        collect(field->is_repeated() ? *access.MutableRepeatedMessage(&message, field, i)
                                     : *access.MutableMessage(&message, field),
                places);
    }
}

std::string textAt(Place place) {
  const auto &access = *place.message->GetReflection();
  return place.field->is_repeated()
             ? access.GetRepeatedString(*place.message, place.field, place.index)
             : access.GetString(*place.message, place.field);
}

} // namespace

/// Changes or drops one field of the message, as a change of bytes seldom leaves one that parses.
extern "C" size_t LLVMFuzzerCustomMutator(char *bytes, size_t count, size_t maxCount,
                                          unsigned seed) {
  std::minstd_rand random(seed);
  onnx::ModelProto model;
  std::vector<Place> places;
  if (model.ParseFromString(std::string_view(bytes, count)))
    collect(model, places);
  if (places.empty() || random() % 8 == 0)
    return LLVMFuzzerMutate(bytes, count, maxCount);
  auto [message, field, index] = places[random() % places.size()];
  const auto &access = *message->GetReflection();
  constexpr int64_t kNumbers[] = {0, 1,  -1, 2,  3,         6,         7,
                                  9, 11, -5, 17, 1LL << 40, INT64_MAX, INT64_MIN};
  int64_t number = kNumbers[random() % std::size(kNumbers)];
  bool isList = field->is_repeated(), changes = random() % 5 != 0;
  if (changes && field->cpp_type() == FieldDescriptor::CPPTYPE_INT64) {
    isList ? access.SetRepeatedInt64(message, field, index, number)
           : access.SetInt64(message, field, number);
  } else if (changes && field->cpp_type() == FieldDescriptor::CPPTYPE_INT32 && !isList) {
    access.SetInt32(message, field, static_cast<int32_t>(number));
  } else if (changes && field->cpp_type() == FieldDescriptor::CPPTYPE_STRING) {
    llvm::erase_if(places, [](Place place) {
      return place.field->cpp_type() != FieldDescriptor::CPPTYPE_STRING;
    });
    std::string text = textAt(places[random() % places.size()]);
    isList ? access.SetRepeatedString(message, field, index, text)
           : access.SetString(message, field, text);
  } else {
    isList ? access.RemoveLast(message, field) : access.ClearField(message, field);
  }
  std::string text = model.SerializeAsString();
  return text.size() > maxCount ? count : llvm::copy(text, bytes) - bytes;
}
