// Finds a program's latent effects, level by level. No step of that has to be right for the draws
// to be: any transport is a triangular bijection with a known Jacobian.

#include "compiler/recentre/recentre.hpp"

#include <algorithm>
#include <deque>
#include <mutex>
#include <utility>

#include "base/cohort.hpp"
#include "compiler/lang/annotations.hpp"
#include "compiler/lang/walk.hpp"
#include "compiler/recentre/level.hpp"
#include "mixwell/error.hpp"
#include "numerics/nested_chart.hpp"

namespace mixwell::recentre {
namespace {

constexpr std::size_t most_levels = 3;
// A fixed metric can learn how so many effects are correlated, and costs less than a chart.
constexpr std::uint32_t most_for_a_metric = 48;
// Above the first level, so few effects make no funnel that is worth the search.
constexpr std::ptrdiff_t least_upper_effects = 3;

std::vector<Group> parameters_of(const lower::LoadedProgram& program) {
  std::vector<Group> groups;
  for (const lower::Segment& segment : program.segments()) {
    Group& group = groups.emplace_back(
        Group{segment.name, static_cast<Id>(segment.offset), static_cast<Id>(segment.size)});
    for (const lang::Parameter& parameter : program.checked().parameters) {
      if (parameter.declared.variable->name != segment.name) continue;
      lang::walk(
          parameter.constrain, [](const lang::Stmt& /*statement*/) {},
          [&](const lang::Expr& value) {
            const lang::Function* function = lang::function_of(value);
            group.is_rotation |= function != nullptr && annotations_of(*function).rotates;
          });
    }
  }
  return groups;
}

// Its settings are those of each level in turn, after their number.
class LatentRecentring final : public Recentring {
 public:
  LatentRecentring(const lower::LoadedProgram& program, const ir::Function& density,
                   const lower::Backend& backend, double step_operations)
      : program_(program),
        density_(density),
        backend_(backend),
        step_operations_(step_operations) {}

  [[nodiscard]] std::vector<std::vector<double>> fit(Values points) const override {
    const std::scoped_lock lock(mutex_);
    const base::Apart apart;
    std::vector<std::vector<double>> found;
    std::vector<double> settings;
    for (Level& level : levels()) {
      const std::vector<double> own = level.fit(points);
      settings.push_back(static_cast<double>(own.size()));
      settings.insert(settings.end(), own.begin(), own.end());
      if (!own.empty()) found.push_back(settings);
    }
    return found;
  }

  [[nodiscard]] std::unique_ptr<Chart> chart(Values settings) const override {
    const std::size_t dimension = program_.dimension();
    std::unique_ptr<Chart> made;
    for (const Level::Setting& level : read(settings)) {
      auto upper = level.chart(dimension);
      made = made ? std::make_unique<numerics::NestedChart>(std::move(made), std::move(upper),
                                                            dimension)
                  : std::move(upper);
    }
    return made;
  }

  [[nodiscard]] double operations(Values settings) const override {
    double total = 0;
    for (const Level::Setting& level : read(settings)) total += level.operations();
    return total;
  }

  [[nodiscard]] std::vector<std::string> variables(Values settings) const override {
    const std::vector<Level::Setting> all = read(settings);
    std::vector<std::string> names;
    for (const lower::Segment& segment : program_.segments()) {
      const auto moves = [&](const Level::Setting& level) {
        return std::ranges::count(level.surrogate.groups, segment.name, &Group::name) > 0;
      };
      if (std::ranges::any_of(all, moves)) names.push_back(segment.name);
    }
    return names;
  }

 private:
  std::deque<Level>& levels() const {
    if (is_analysed_) return levels_;
    levels_.clear();
    try {
      Trace traced = trace(density_, program_.dimension());
      Uses uses(traced);
      analysis_.emplace(Analysis{std::move(traced), std::move(uses), backend_, step_operations_});
      add_levels(*analysis_);
    } catch (
        const OutOfProportion&) {  // NOLINT(bugprone-empty-catch): the levels so far still serve
    }
    is_analysed_ = true;
    return levels_;
  }

  void add_levels(Analysis& analysis) const {
    std::vector<Group> left = parameters_of(program_);
    find_bounded(analysis.trace.graph, analysis.uses, left);
    std::vector<Group> below;
    for (std::size_t depth = 0; depth < most_levels && left.size() > (depth > 0 ? 1 : 0); ++depth) {
      if (depth > 0 && std::ranges::max(left, {}, &Group::size).size < least_upper_effects) return;
      const std::vector<Group> groups = choose_latents(analysis.trace, analysis.uses, left);
      if (groups.empty()) return;
      const bool is_large = depth == 0 && groups[0].length > most_for_a_metric;
      if (!levels_.emplace_back(analysis, groups, below).is_hierarchy() && !is_large)
        levels_.pop_back();
      below.insert(below.end(), groups.begin(), groups.end());
      std::erase_if(left, [&](const Group& parameter) {
        return std::ranges::count(groups, parameter.name, &Group::name) > 0;
      });
    }
  }

  [[nodiscard]] std::vector<Level::Setting> read(Values settings) const {
    const std::scoped_lock lock(mutex_);
    const base::Apart apart;
    std::vector<Level::Setting> found;
    for (Level& level : levels()) {
      if (settings.empty() ||
          !(settings[0] >= 0 && settings[0] < static_cast<double>(settings.size()))) {
        break;
      }
      const Values own = settings.subspan(1, static_cast<std::size_t>(settings[0]));
      std::optional<Level::Setting> setting = level.read(own);
      if (!own.empty() && !setting) break;
      if (setting) found.push_back(std::move(*setting));
      settings = settings.subspan(1 + own.size());
    }
    if (!settings.empty() || found.empty())
      throw InputError(
          "the adaptation's recentring is for another program, other data or another version of "
          "mixwell; allow a warm-up, which will find a new one");
    return found;
  }

  const lower::LoadedProgram& program_;
  const ir::Function& density_;
  const lower::Backend& backend_;
  double step_operations_;
  mutable std::mutex mutex_;
  mutable bool is_analysed_ = false;
  mutable std::optional<Analysis> analysis_;
  mutable std::deque<Level> levels_;
};

}  // namespace

std::unique_ptr<Recentring> recentring_of(const lower::LoadedProgram& program,
                                          const ir::Function& density,
                                          const lower::Backend& backend, double step_operations) {
  return std::make_unique<LatentRecentring>(program, density, backend, step_operations);
}

}  // namespace mixwell::recentre
