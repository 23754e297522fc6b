#pragma once

namespace layby::simulation {

/// While an Arena lives, `new` takes from a region that starts empty. So a seed gets the same addresses whatever ran
/// before it, which containers that are ordered by address need, and the memory of killed processes comes back.
class Arena {
 public:
  Arena();
  Arena(const Arena&) = delete;
  Arena& operator=(const Arena&) = delete;
  ~Arena();

  /// For what must outlive the run, or must not affect it.
  class Outside {
   public:
    Outside() { leave(); }
    Outside(const Outside&) = delete;
    Outside& operator=(const Outside&) = delete;
    ~Outside() { enter(); }
  };

  static void leave();
  static void enter();
};

}  // namespace layby::simulation
