// What one evaluation of the program hands on to the next.
//
// Evaluation is optimistic: containers are virtual and attributes are constant until something
// shows otherwise. That is recorded here and, if code has already been emitted on the old belief,
// the evaluation is repeated. Each record only ever grows, so the repeats end.
#pragma once

#include "conversions/TsToNd/Values/Facts.h"
#include "llvm/ADT/MapVector.h"
#include "llvm/ADT/StringSet.h"

#include <unordered_map>

namespace quench::evaluation {

/// What any of a group of containers may hold at run time. Containers that meet share a group.
struct Contents {
  Form keys, elements;
  std::map<std::string, Form> named; ///< Fields, and values under constant keys.
  Range length{INT64_MAX, 0};
};

/// An argument of an operator and a part of it, with the values that each get their own branch.
using Specialization = std::pair<std::pair<int64_t, int64_t>, Range>;

class Decisions {
public:
  static constexpr Site kRoot = 0;
  static Site child(Site parent, const void *operation, int64_t index = 0);

  /// Starts an evaluation.
  void begin();
  /// Whether the evaluation has relied on something that it has since found to be false.
  bool isStale() const { return stale; }

  Form join(const Form &a, const Form &b);
  bool isSameForm(const Form &a, const Form &b);

  const Contents &read(Site site);
  /// For a check that is made again before each `read`, and on which no code relies.
  const Contents &peek(Site site) { return groupOf(site).contents; }
  void widen(Site site, const Contents &more);

  /// Whether the containers that are made at this site must exist at run time.
  bool isDynamic(Site site) { return groups.contains(site) && groupOf(site).dynamic; }
  void makeDynamic(Site site);

  /// Whether tensors have sites too, as Handles.h says. A dynamic group's `elements` are then what
  /// its tensors may become.
  bool sharesTensors() const { return sharing == Sharing::On; }
  void shareTensors() { stale = true, sharing = Sharing::Wanted; }
  Site leaderOf(Site site) { return groupOf(site).leader; }
  /// The form with all that its tensors may become.
  Form withSuccessors(const Form &form);
  /// The first of the ranks that have been given for this operator.
  int64_t firstRank(Site op, int64_t rank) {
    return firstRanks.try_emplace(op, rank).first->second;
  }

  /// Whether the program never replaces or removes this key's entry in any run-time dictionary.
  bool keepsEntry(llvm::StringRef key);
  /// With no key, any string's entry may change.
  void changeEntry(std::optional<llvm::StringRef> key);

  /// Whether any method seeds the random generator, so that all must draw LibTorch's numbers.
  bool isSeeded() {
    ++draws;
    return seeded;
  }
  void seed() { stale |= !std::exchange(seeded, true) && draws > 0; }
  /// Grows with each draw from LibTorch's stream that is evaluated.
  int64_t seededDraws() const { return seeded ? draws : 0; }

  bool mustUnroll(Site loop) const { return unrolled.contains(loop); }
  void unroll(Site loop) { stale |= unrolled.insert(loop).second; }

  std::vector<Specialization> specializations(Site call) const;
  /// Does nothing if that would make too many copies of the call.
  void specialize(Site call, std::pair<int64_t, int64_t> part, Range range);

  /// Whether a method without gradients may get clones, which only save it time.
  bool clonesForSpeed = true;

  /// A state slot holds a field of a saved object, a saved container, or a warning's flag.
  using SlotKey = std::pair<mlir::Operation *, int64_t>;
  static constexpr int64_t kWholeContainer = -1, kWarning = -2;
  int64_t addSlot(SlotKey key);
  const llvm::MapVector<SlotKey, int64_t> &slots() const { return slotNumbers; }
  /// The fields and containers whose saved values this evaluation has taken as constants.
  llvm::DenseSet<SlotKey> constantsRead;

private:
  struct Group {
    Site leader;
    Contents contents;
    bool dynamic = false, read = false;
  };
  Group &groupOf(Site site);
  void merge(Site a, Site b);
  Form joinAlike(const Form &a, const Form &b);

  std::unordered_map<Site, Group> groups;
  llvm::DenseSet<std::pair<Group *, Group *>> merging; ///< A container may hold its like.
  llvm::StringSet<> keptKeys, changedKeys;
  bool changesAnyKey = false;
  enum class Sharing { Off, Wanted, On } sharing = Sharing::Off;
  llvm::DenseMap<Site, int64_t> firstRanks;
  bool seeded = false;
  int64_t draws = 0;
  llvm::DenseSet<Site> unrolled;
  std::unordered_map<Site, std::map<std::pair<int64_t, int64_t>, Range>> specialized;
  llvm::MapVector<SlotKey, int64_t> slotNumbers;
  bool stale = false;
};

} // namespace quench::evaluation
