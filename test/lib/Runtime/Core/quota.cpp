// Prints how many of 8 cores the quota leaves, given a `cgroup` and a `mountinfo` file.
#include "lib/Runtime/Platforms/LinuxQuota.h"

#include <cstdio>

int main(int, char **arguments) {
  std::printf("%ld\n", quench::runtime::platform::limitToQuota(8, arguments[1], arguments[2]));
}
