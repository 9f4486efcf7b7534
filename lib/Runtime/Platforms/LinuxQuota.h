// Reads the CPU quota that a container has from its control groups, of version 1 or 2.
#pragma once

#include <stdint.h>

namespace quench::runtime::platform {

/// At most `cores`, and at most the quota, rounded up, of the process's group and of each above it.
/// The files are the process's `cgroup` and `mountinfo`. What cannot be read sets no limit.
int64_t limitToQuota(int64_t cores, const char *groupsFile, const char *mountsFile);

} // namespace quench::runtime::platform
