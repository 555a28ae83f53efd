#pragma once

#include "mixwell/target_parts.hpp"
#include "ranks/team.hpp"

namespace mixwell::ranks {

// A density whose logarithm is a sum over rows, plus terms that need none. Each shard's target is
// the whole density given that shard's rows alone.
struct Shards {
  // With no rows. It also gives the columns, and the map to the declared scale.
  std::unique_ptr<Target> rowless;
  std::size_t count = 0;
  // Those that this rank holds.
  Stretch held;
  std::vector<std::unique_ptr<Target>> targets;
  // Of all of them.
  double gradient_operations = 0;
};

// Adds to a message that its rows are counted within this shard.
std::string about_shard(std::size_t shard, const std::string& message);

// The density given all the shards. Terms are added in the order of the shards, wherever they are.
class ShardedTarget final : public Target, Discrete {
 public:
  // The team's members hold the other shards. Without one, it can be evaluated only if it has all.
  explicit ShardedTarget(std::shared_ptr<const Shards> shards, Team* team = nullptr)
      : shards_(std::move(shards)), rowless_(*shards_->rowless), team_(team) {}

  [[nodiscard]] const std::shared_ptr<const Shards>& shards() const { return shards_; }

  [[nodiscard]] std::unique_ptr<Workspace> workspace() const override;
  // A member's answers to what such a workspace asks.
  [[nodiscard]] std::function<std::string(Request, std::string_view)> answers() const;

  [[nodiscard]] double gradient_operations() const override { return shards_->gradient_operations; }
  [[nodiscard]] std::size_t dimension() const override { return rowless_.dimension(); }
  [[nodiscard]] const std::vector<std::string>& column_names() const override {
    return rowless_.column_names();
  }
  [[nodiscard]] Labels labels() const override { return rowless_.labels(); }
  [[nodiscard]] std::size_t parameter_columns() const override {
    return rowless_.parameter_columns();
  }
  [[nodiscard]] bool has_gradient() const override { return rowless_.has_gradient(); }
  void unconstrain(const Data& values, MutableValues point) const override {
    rowless_.unconstrain(values, point);
  }
  [[nodiscard]] std::span<const Integer> integers() const override {
    return rowless_.discrete().integers();
  }
  [[nodiscard]] std::unique_ptr<Target> summed_out(
      std::string& note, std::span<const std::size_t> /*kept*/) const override {
    note =
        "Integers cannot be summed out over shards, so they take Gibbs steps, which may mix "
        "slowly. If so, sum them out in the program.";
    return nullptr;
  }
  [[nodiscard]] const Discrete& discrete() const override { return *this; }
  [[nodiscard]] const Compilation& compilation() const override { return rowless_.compilation(); }

 private:
  std::shared_ptr<const Shards> shards_;
  const Target& rowless_;
  Team* team_;
};

}  // namespace mixwell::ranks
