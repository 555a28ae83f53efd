#include "ranks/sharded_target.hpp"

#include <cmath>
#include <limits>

#include "base/work_meter.hpp"
#include "mixwell/error.hpp"
#include "mixwell/target_parts.hpp"

namespace mixwell::ranks {
namespace {

// A log density, and then its gradient if that is wanted.
using ShardValue = std::vector<double>;

void evaluate_shard(Workspace& workspace, Values point, bool wants_gradient, ShardValue& term) {
  term.resize(wants_gradient ? 1 + point.size() : 1);
  term[0] = wants_gradient ? workspace.log_density_gradient(point, MutableValues(term).subspan(1))
                           : workspace.log_density(point);
}

// The shards of one rank.
class Holding {
 public:
  explicit Holding(const Shards& shards) : first_(shards.held.first) {
    for (const auto& target : shards.targets) workspaces_.push_back(target->workspace());
  }

  // As in the whole program, no row comes after one that rejects the point.
  template <class Take>
  void for_each_term(Values point, bool wants_gradient, const Take& take) {
    for (std::size_t k = 0; k < workspaces_.size(); ++k) {
      try {
        evaluate_shard(*workspaces_[k], point, wants_gradient, term_);
      } catch (const InputError& error) {
        throw InputError(about_shard(first_ + k, error.what()));
      }
      take(term_);
      if (!std::isfinite(term_[0])) return;
    }
  }

  std::string explain(Values point) {
    for (std::size_t k = 0; k < workspaces_.size(); ++k) {
      const std::string reason = workspaces_[k]->faults().explain(point);
      if (!reason.empty()) return about_shard(first_ + k, reason);
    }
    return {};
  }

  bool is_edge(Values point) {
    return std::ranges::any_of(workspaces_, [&](const auto& workspace) {
      const double log_density = workspace->log_density(point);
      return !std::isfinite(log_density) && workspace->faults().is_edge(point, log_density);
    });
  }

  std::string answer(Request request, std::string_view bytes) {
    bool wants_gradient = false;
    base::unpack(bytes, point_, wants_gradient);
    if (request == Request::explanation) return explain(point_);
    if (request == Request::edge) return base::pack(is_edge(point_));
    return base::pack([&](base::Archive& archive) {
      for_each_term(point_, wants_gradient, [&](ShardValue& term) { archive(term); });
    });
  }

 private:
  std::size_t first_;
  std::vector<std::unique_ptr<Workspace>> workspaces_;
  std::vector<double> point_;
  ShardValue term_;
};

class ShardedWorkspace final : public Workspace, Faults {
 public:
  ShardedWorkspace(std::shared_ptr<const Shards> shards, Team* team)
      : shards_(std::move(shards)),
        rowless_(shards_->rowless->workspace()),
        own_(*shards_),
        team_(team != nullptr && team->has_members() ? team : nullptr) {}

  double log_density(Values point) override { return sum(point, false); }

  double log_density_gradient(Values point, MutableValues gradient) override {
    const double value = sum(point, true);
    if (std::isfinite(value)) {
      std::copy(total_.begin() + 1, total_.end(), gradient.begin());
    } else {
      std::ranges::fill(gradient, std::numeric_limits<double>::quiet_NaN());
    }
    return value;
  }

  std::string explain(Values point) override {
    return asking_members(Request::explanation, point, false, [&](std::span<Worker> members) {
      std::string reason = own_.explain(point);
      for (Worker& member : members) {
        if (reason.empty()) reason = member.await();
      }
      return reason;
    });
  }

  bool is_edge(Values point, double /*log_density*/) override {
    return asking_members(Request::edge, point, false, [&](std::span<Worker> members) {
      bool is_any = own_.is_edge(point);
      for (Worker& member : members) {
        bool is_theirs = false;
        base::unpack(member.await(), is_theirs);
        is_any = is_any || is_theirs;
      }
      return is_any;
    });
  }

  void write_draw(Values point, Rng& rng, MutableValues draw) override {
    rowless_->write_draw(point, rng, draw);
  }
  [[nodiscard]] std::string draw_failure() const override {
    return rowless_->faults().draw_failure();
  }
  Faults& faults() override { return *this; }
  DeclaredScale& declared_scale() override { return rowless_->declared_scale(); }

 private:
  template <class Use>
  std::invoke_result_t<Use, std::span<Worker>> asking_members(Request request, Values point,
                                                              bool wants_gradient, const Use& use) {
    if (team_ == nullptr) {
      if (shards_->held.size() == shards_->count) return use({});
      throw InputError("other ranks hold some of these shards, so only `sample` can use them");
    }
    return team_->with_members([&](std::span<Worker> members) {
      const std::string bytes = base::pack(ShardValue(point.begin(), point.end()), wants_gradient);
      for (Worker& member : members) member.ask(request, bytes);
      return use(members);
    });
  }

  double sum(Values point, bool wants_gradient) {
    // A meter would see only this rank's shards, and the draws would depend on the ranks.
    const base::WorkMeter unmetered;
    return asking_members(Request::shards, point, wants_gradient, [&](std::span<Worker> members) {
      evaluate_shard(*rowless_, point, wants_gradient, common_);
      total_ = common_;
      const auto add = [&](const ShardValue& term) {
        for (std::size_t i = 0; i < term.size(); ++i) total_[i] += term[i] - common_[i];
      };
      if (std::isfinite(total_[0])) own_.for_each_term(point, wants_gradient, add);
      for (Worker& member : members) {
        if (!std::isfinite(total_[0])) break;
        const std::string bytes = member.await();
        for (base::Archive archive(bytes); !archive.is_exhausted(); add(theirs_)) archive(theirs_);
      }
      return total_[0];
    });
  }

  std::shared_ptr<const Shards> shards_;
  std::unique_ptr<Workspace> rowless_;
  Holding own_;
  Team* team_;
  // Every shard has the common terms, and they count once.
  ShardValue common_, total_, theirs_;
};

}  // namespace

std::string about_shard(std::size_t shard, const std::string& message) {
  return message + "\nThat was in shard " + std::to_string(shard + 1) +
         ", whose rows count from 1.";
}

std::unique_ptr<Workspace> ShardedTarget::workspace() const {
  return std::make_unique<ShardedWorkspace>(shards_, team_);
}

std::function<std::string(Request, std::string_view)> ShardedTarget::answers() const {
  return std::bind_front(&Holding::answer, std::make_shared<Holding>(*shards_));
}

}  // namespace mixwell::ranks
