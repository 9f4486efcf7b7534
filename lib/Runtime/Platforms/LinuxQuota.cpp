#include "lib/Runtime/Platforms/LinuxQuota.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

namespace quench::runtime::platform {
namespace {

template <typename Use>
void forLines(const char *path, const Use &use) {
  FILE *file = fopen(path, "re");
  if (!file)
    return;
  char *line = nullptr;
  for (size_t room = 0; getline(&line, &room, file) > 0;) {
    line[strcspn(line, "\n")] = 0;
    use(line);
  }
  free(line);
  fclose(file);
}

/// Cuts off the text up to the separator. Past the last field, the fields are empty.
char *takeField(char *&rest, char separator) {
  char *field = rest;
  rest = strchrnul(rest, separator);
  if (*rest)
    *rest++ = 0;
  return field;
}

bool namesCpu(char *controllers) {
  while (*controllers)
    if (strcmp(takeField(controllers, ','), "cpu") == 0)
      return true;
  return false;
}

/// mountinfo writes a space or a backslash as a backslash and three octal digits.
char *unescaped(char *path) {
  for (char *at = path; (at = strchr(at, '\\')) && strlen(at) >= 4; ++at) {
    *at = static_cast<char>((at[1] - '0') << 6 | (at[2] - '0') << 3 | (at[3] - '0'));
    memmove(at + 1, at + 4, strlen(at + 4) + 1);
  }
  return path;
}

/// Gives 0 for what is missing or no number, such as "max".
int64_t numberIn(const char *folder, const char *name, bool isSecond = false) {
  char *path = nullptr;
  if (asprintf(&path, "%s/%s", folder, name) < 0)
    return 0;
  int64_t number = 0;
  forLines(path, [&](char *line) { number = atoll(isSecond ? strchrnul(line, ' ') : line); });
  free(path);
  return number;
}

/// `group` is the path below the mount point.
int64_t limitWithin(int64_t cores, const char *mountPoint, const char *group, bool isUnified) {
  char *folder = nullptr;
  if (asprintf(&folder, "%s%s", mountPoint, group) < 0)
    return cores;
  for (char *below = folder + strlen(mountPoint), *end = below + strlen(below); end;
       end = strrchr(below, '/')) {
    *end = 0;
    int64_t quota = numberIn(folder, isUnified ? "cpu.max" : "cpu.cfs_quota_us");
    int64_t period =
        quota > 0 ? numberIn(folder, isUnified ? "cpu.max" : "cpu.cfs_period_us", isUnified) : 0;
    if (period > 0 && (quota - 1) / period < cores)
      cores = (quota - 1) / period + 1;
  }
  free(folder);
  return cores;
}

} // namespace

int64_t limitToQuota(int64_t cores, const char *groupsFile, const char *mountsFile) {
  // As in "4:cpu,cpuacct:/docker/1f" for version 1, and "0::/docker/1f" for version 2.
  forLines(groupsFile, [&](char *group) {
    takeField(group, ':');
    char *controllers = takeField(group, ':');
    bool isUnified = !*controllers;
    if (!isUnified && !namesCpu(controllers))
      return;
    // As in "37 36 0:33 /docker/1f /sys/fs/cgroup/cpu rw shared:9 - cgroup cgroup rw,cpu".
    forLines(mountsFile, [&](char *mount) {
      for (int skipped = 0; skipped < 3; ++skipped)
        takeField(mount, ' ');
      char *root = unescaped(takeField(mount, ' ')), *mountPoint = unescaped(takeField(mount, ' '));
      char *type = strstr(mount, isUnified ? " - cgroup2 " : " - cgroup ");
      if (!type || (!isUnified && !namesCpu(strrchr(type, ' ') + 1)))
        return;
      // A container may have only its own part of the tree mounted.
      size_t shared = strcmp(root, "/") == 0 ? 0 : strlen(root);
      if (strncmp(group, root, shared) == 0 && (group[shared] == '/' || !group[shared]))
        cores = limitWithin(cores, mountPoint, group + shared, isUnified);
    });
  });
  return cores;
}

} // namespace quench::runtime::platform
