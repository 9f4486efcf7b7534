// The assertion of the tests' C++ programs.
#pragma once

#include <cstdio>
#include <cstdlib>

#define CHECK(CONDITION)                                                                           \
  ((CONDITION) ? void()                                                                            \
               : (std::fprintf(stderr, "line %d: %s\n", __LINE__, #CONDITION), std::exit(1)))
