// Reads 16-bit mono samples at 16 kHz from standard input as they arrive, and prints when speech
// starts and ends:
//
//   sox talk.wav -r 16000 -c 1 -t s16 - | ./detect
#include "vad.h"

#include <quench/quench.hpp>

#include <cstdio>

int main() try {
  constexpr int kRate = 16000, kChunk = 512;
  quench::Instance vad{quench::Model(vad_api())};

  int16_t raw[kChunk];
  float samples[kChunk];
  bool isSpeaking = false;
  for (long start = 0; std::fread(raw, sizeof *raw, kChunk, stdin) == kChunk; start += kChunk) {
    for (int i = 0; i < kChunk; ++i)
      samples[i] = static_cast<float>(raw[i]) / 32768;
    quench::Value result = vad(quench::Tensor(samples, {1, kChunk}), kRate);
    // Ending at a lower threshold bridges the dips within a word.
    if (isSpeaking != (result.toTensor().at<float>(0, 0) > (isSpeaking ? 0.35 : 0.5))) {
      isSpeaking = !isSpeaking;
      std::printf("%.2f %s\n", static_cast<double>(start) / kRate, isSpeaking ? "start" : "end");
    }
  }
  return 0;
} catch (const quench::Error &error) {
  std::fprintf(stderr, "error: %s\n", error.what());
  return 1;
}
