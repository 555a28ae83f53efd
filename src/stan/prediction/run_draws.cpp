#include "stan/prediction/run_draws.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <mutex>
#include <unordered_map>

#include "base/memory.hpp"
#include "mixwell/error.hpp"
#include "mixwell/program.hpp"
#include "mixwell/spelling.hpp"
#include "mixwell/summaries.hpp"
#include "mixwell/target_parts.hpp"
#include "mixwell/threads.hpp"
#include "numerics/vectors.hpp"
#include "stan/prediction/row_distribution.hpp"

namespace mixwell::prediction {
namespace {

using numerics::not_a_number;
// Each task learns where the rows' mass is, so their length must not depend on the threads.
constexpr std::size_t draws_in_a_task = 500;
// The results go by row, so each draw alone would touch a page for every row.
constexpr std::size_t draws_stored_at_once = 20;
static_assert(draws_in_a_task % draws_stored_at_once == 0);
// Far from those that samplers number by chain.
constexpr std::uint64_t effect_streams = 0x656666ULL << 40, outcome_streams = 0x6f7574ULL << 40;

using Places = std::unordered_map<std::string, std::size_t>;

// Where each coordinate of a model comes from: a column of the draws, or after those, of the
// effects.
class Feed {
 public:
  Feed(const StanModel& model, std::size_t count, const Places& places, const NameSet& may_be_new) {
    const std::vector<std::string> names = coordinate_names(model);
    for (const std::string& name : std::span(names).first(count)) {
      const auto found = places.find(name);
      if (found == places.end() && !may_be_new.contains(name.substr(0, name.find('.'))))
        throw InputError("the draws have no column for " + display_name(name));
      columns_.push_back(found == places.end() ? SIZE_MAX : found->second);
    }
  }

  void fill(Values draw, Values effects, MutableValues point) const {
    std::ranges::transform(columns_, point.begin(), [&](std::size_t column) {
      if (column == SIZE_MAX) return not_a_number;
      return column < draw.size() ? draw[column] : effects[column - draw.size()];
    });
  }

 private:
  std::vector<std::size_t> columns_;
};

class Runner {
 public:
  Runner(const Predictor& predictor, const Draws& draws, const OutcomeOptions& options,
         Outcomes& result, std::uint64_t part)
      : predictor_(predictor), options_(options), result_(result), part_(part) {
    for (std::size_t chain = 0; chain < draws.chains.size(); ++chain) {
      for (std::size_t k = 0; k < draws.rows(chain); ++k) draws_.push_back(draws.row(chain, k));
    }
    Places places;
    for (std::size_t k = 0; k < draws.names.size(); ++k) {
      const std::string& name = draws.names[k];
      if (!predictor.of_rows.contains(name.substr(0, name.find('.')))) places[name] = k;
    }
    if (predictor.effects) add_effects(places, draws.names.size());
    const std::size_t inputs = (predictor.form.is_plain ? 1 : 3) * predictor.rows;
    feed_.emplace(*predictor.likelihood, predictor.likelihood->dimension() - inputs, places,
                  NameSet());
  }

  void run() {
    if (draws_.empty()) throw InputError("there are no draws to predict from");
    result_.rows = predictor_.rows;
    result_.draws = draws_.size();
    const std::size_t cells = predictor_.visit ? 0 : result_.rows * result_.draws;
    base::require_memory(2.0 * sizeof(double) * static_cast<double>(cells), "the predictions",
                         "use fewer draws or rows");
    result_.expected.assign(cells, not_a_number);
    result_.replicates = result_.expected;
    result_.probabilities.clear();
    const std::size_t tasks = (draws_.size() + draws_in_a_task - 1) / draws_in_a_task;
    std::vector<std::string> rejections(tasks);
    parallel_for(tasks, options_.threads, [&](std::size_t task) { run(task, rejections[task]); });
    std::erase(rejections, "");
    if (!rejections.empty()) result_.notes.push_back("Some draws are NaN: " + rejections[0]);
  }

 private:
  void add_effects(Places& places, std::size_t first) {
    const std::vector<std::string>& names = predictor_.effects->column_names();
    const std::size_t given = predictor_.effects->parameter_columns();
    NameSet drawn;
    for (const std::string& name : std::span(names).subspan(given))
      drawn.insert(name.substr(0, name.find('.')));
    effect_feed_.emplace(*predictor_.effects, predictor_.effects->dimension(), places, drawn);
    for (std::size_t k = given; k < names.size(); ++k) {
      const auto [place, is_new] = places.emplace(names[k], first + k);
      if (!is_new) old_effects_.emplace_back(place->second, k);
    }
  }

  void draw_effects(Workspace& workspace, std::size_t draw, MutableValues point,
                    MutableValues effects) const {
    Rng rng(options_.seed, effect_streams + draw);
    effect_feed_->fill(draws_[draw], {}, point);
    workspace.write_draw(point, rng, effects);
    const StanModel& model = *predictor_.effects;
    const auto refuse = [&](std::size_t k) {
      throw InputError(fmt::format("{} cannot be drawn for a new group or row on its own. {}",
                                   display_name(model.column_names()[k]),
                                   workspace.faults().draw_failure()));
    };
    for (std::size_t k = model.parameter_columns(); k < effects.size(); ++k) {
      if (std::isnan(effects[k])) refuse(k);
    }
    for (const auto& [column, k] : old_effects_) {
      if (draws_[draw][column] != effects[k]) refuse(k);
    }
  }

  void run(std::size_t task, std::string& rejection) {
    RowFunction function(*predictor_.likelihood, predictor_.form, predictor_.rows);
    RowDistribution distribution(function);
    const StanModel* drawer = predictor_.effects.get();
    const std::unique_ptr<Workspace> workspace = drawer != nullptr ? drawer->workspace() : nullptr;
    std::vector<double> point(drawer != nullptr ? drawer->dimension() : 0);
    std::vector<double> effects(drawer != nullptr ? drawer->column_names().size() : 0);
    Rng rng(options_.seed, outcome_streams + (part_ << 20) + task);
    const std::size_t end = std::min(draws_.size(), (task + 1) * draws_in_a_task);
    std::vector<RowPredictions> batch(draws_stored_at_once);
    for (std::size_t draw = task * draws_in_a_task; draw < end; ++draw) {
      const std::size_t place = draw % batch.size();
      batch[place] = {};
      if (workspace) draw_effects(*workspace, draw, point, effects);
      feed_->fill(draws_[draw], effects, function.parameters());
      if (predictor_.form.is_integer) function.runs_left = options_.most_counts;
      try {
        const RowPredictions& found = distribution.predict(rng);
        if (predictor_.visit) {
          predictor_.visit(draw, found);
          continue;
        }
        batch[place] = found;
      } catch (const TooManyRuns&) {
        if (rejection.empty()) rejection = "their counts range too widely";
      } catch (const Rejection& failure) {
        if (!predictor_.allows_rejections) throw InputError(failure.reason);
        if (rejection.empty()) rejection = failure.reason;
      }
      if (place + 1 == batch.size() || draw + 1 == end)
        store(std::span(batch).first(place + 1), draw - place);
    }
  }

  // A draw that lacks the values leaves their places as they were.
  void scatter(std::span<const RowPredictions> batch, std::size_t first, std::vector<double>& all,
               const std::function<Values(const RowPredictions&)>& part_of) const {
    std::vector<Values> parts(batch.size());
    std::ranges::transform(batch, parts.begin(), part_of);
    for (std::size_t row = 0; row < predictor_.rows; ++row) {
      for (std::size_t k = 0; k < parts.size(); ++k) {
        if (!parts[k].empty()) all[row * draws_.size() + first + k] = parts[k][row];
      }
    }
  }

  void store(std::span<const RowPredictions> batch, std::size_t first) {
    scatter(batch, first, result_.expected, &RowPredictions::means);
    scatter(batch, first, result_.replicates, &RowPredictions::draws);
    std::size_t categories = 0;
    for (const RowPredictions& each : batch)
      categories = std::max(categories, each.probabilities.size());
    const std::scoped_lock lock(categories_);
    auto& all = result_.probabilities;
    while (all.size() < categories) {
      base::require_memory(sizeof(double) * static_cast<double>(result_.expected.size()),
                           "each category's probabilities", "use fewer draws or rows");
      all.emplace_back(result_.expected.size());
    }
    for (std::size_t k = 0; k < categories; ++k) {
      scatter(batch, first, all[k], [&](const RowPredictions& each) {
        return k < each.probabilities.size() ? Values(each.probabilities[k]) : Values();
      });
    }
  }

  const Predictor& predictor_;
  const OutcomeOptions& options_;
  Outcomes& result_;
  std::uint64_t part_;
  std::vector<Values> draws_;
  std::optional<Feed> feed_, effect_feed_;
  // The column in the draws, and among the effects, of each that the fit has.
  std::vector<std::pair<std::size_t, std::size_t>> old_effects_;
  std::mutex categories_;
};

}  // namespace

void run_draws(const Predictor& predictor, const Draws& draws, const OutcomeOptions& options,
               Outcomes& result, std::uint64_t part) {
  if (!(options.level > 0 && options.level < 1))
    throw InputError(spell::option("level") + " must lie between 0 and 1");
  result.is_integer = predictor.form.is_integer;
  result.is_censored = predictor.form.is_censored;
  result.level = options.level;
  Runner(predictor, draws, options, result, part).run();
}

}  // namespace mixwell::prediction
