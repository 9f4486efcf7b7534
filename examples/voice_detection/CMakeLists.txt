cmake_minimum_required(VERSION 3.20)
project(VoiceDetection LANGUAGES CXX)

find_package(Quench REQUIRED)
set(MODEL "" CACHE FILEPATH "silero_vad.jit, or what ../voice_detector.py saves")
quench_add_model(vad MODEL "${MODEL}" INPUTS "f32[1,512]" int)

add_executable(detect detect.cpp)
target_compile_features(detect PRIVATE cxx_std_17)
target_link_libraries(detect PRIVATE vad)
