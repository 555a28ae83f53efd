#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>

#include "base/parallel.hpp"
#include "inference/diagnostics/summary.hpp"
#include "io/spool.hpp"

namespace mixwell::diagnostics {
namespace {

using io::Spool;

std::vector<Summary> summarize_every(std::size_t stride, const io::SpooledDraws& draws,
                                     const std::vector<std::size_t>& columns, std::size_t threads,
                                     bool mixing_only) {
  std::vector<std::size_t> lengths;
  for (const Spool& chain : draws.chains) lengths.push_back(chain.rows(stride));
  const std::size_t rows = std::reduce(lengths.begin(), lengths.end());
  const auto gather = [&](std::size_t first, std::size_t count, double* values) {
    for (const Spool& chain : draws.chains) {
      chain.copy(first, count, stride, values, 1, rows);
      values += chain.rows(stride);
    }
  };
  return summarize_gathered(lengths, columns, gather, threads, mixing_only);
}

// Finds a quantile of many values in one pass, by keeping only those that a sample of them puts
// near it.
class Bracket {
 public:
  Bracket(std::vector<double>& sample, double probability) : probability_(probability) {
    const auto at = [&](double share) {
      const auto place = sample.begin() + std::lround(share * static_cast<double>(sample.size()));
      std::nth_element(sample.begin(), place, sample.end());
      return *place;
    };
    // Six standard errors of the sample's median, at its smallest size.
    constexpr double margin = 0.004;
    low_ = at(probability - margin);
    high_ = at(probability + margin);
  }

  void add(double value) {
    if (value <= low_) {
      ++up_to_low_;
      below_low_ += value < low_ ? 1 : 0;
    } else if (value < high_) {
      is_overfull_ = inside_.size() == max_ranked_draws;
      if (!is_overfull_) inside_.push_back(value);
    } else if (value == high_) {
      ++at_high_;
    }
  }

  // Leaves the sample's estimate if the bracket has missed.
  void improve(double& quantile, std::size_t count) {
    const double place = probability_ * static_cast<double>(count - 1);
    const auto rank = static_cast<std::size_t>(place);
    if (is_overfull_ || rank < below_low_ || rank + 1 >= up_to_low_ + inside_.size() + at_high_) {
      return;
    }
    std::ranges::sort(inside_);
    const auto at = [&](std::size_t k) {
      return k < up_to_low_                    ? low_
             : k - up_to_low_ < inside_.size() ? inside_[k - up_to_low_]
                                               : high_;
    };
    quantile = std::lerp(at(rank), at(rank + 1), place - static_cast<double>(rank));
  }

 private:
  double probability_, low_, high_;
  std::size_t below_low_ = 0, up_to_low_ = 0, at_high_ = 0;
  std::vector<double> inside_;
  bool is_overfull_ = false;
};

// The means of batches of draws have the same Monte Carlo error as the draws.
double error_of_mean(const std::vector<std::vector<double>>& batch_means) {
  return summarize_columns({{"mean"}, batch_means}, {0}, 1)[0].mcse_mean;
}

std::array<Bracket, 3> brackets_for(const io::SpooledDraws& draws, std::size_t column,
                                    std::size_t stride) {
  std::vector<double> sample;
  for (const Spool& chain : draws.chains) {
    sample.resize(sample.size() + chain.rows(stride));
    chain.copy(column, 1, stride, sample.data() + sample.size() - chain.rows(stride), 1, 0);
  }
  return {Bracket(sample, 0.05), Bracket(sample, 0.5), Bracket(sample, 0.95)};
}

// Brings a summary of every `stride`th draw up to all of them.
void complete(Summary& summary, const io::SpooledDraws& draws, std::size_t column,
              std::size_t stride) {
  if (!std::isfinite(summary.mean)) return;
  std::array<Bracket, 3> brackets = brackets_for(draws, column, stride);
  const double pivot = summary.mean;
  double total = 0;
  double squares = 0;
  std::vector<std::vector<double>> batch_means;
  for (const Spool& chain : draws.chains) {
    std::vector<double>& means = batch_means.emplace_back();
    double batch = 0;
    std::size_t filled = 0;
    chain.scan(column, 1, [&](const Spool::Piece& piece) {
      for (std::size_t row = 0; row < piece.rows; ++row) {
        const double value = piece.at(row, 0);
        for (Bracket& bracket : brackets) bracket.add(value);
        total += value - pivot;
        squares += (value - pivot) * (value - pivot);
        batch += value - pivot;
        if (++filled < stride) continue;
        means.push_back(std::exchange(batch, 0) / static_cast<double>(std::exchange(filled, 0)));
      }
    });
  }
  const auto count = static_cast<double>(draws.total_rows());
  summary.mean = pivot + total / count;
  summary.sd = std::sqrt((squares - total * total / count) / (count - 1));
  summary.is_constant = squares == 0;
  brackets[0].improve(summary.q5, draws.total_rows());
  brackets[1].improve(summary.q50, draws.total_rows());
  brackets[2].improve(summary.q95, draws.total_rows());
  summary.mcse_mean = error_of_mean(batch_means);
  // The draws in between are taken to add as much to the other effective sizes as to the mean's.
  const double ess_mean = std::pow(summary.sd / summary.mcse_mean, 2);
  const double gain =
      std::fmin(std::fmax(ess_mean / summary.ess_mean, 1), static_cast<double>(stride));
  summary.ess_mean = ess_mean;
  summary.ess_bulk *= gain;
  summary.ess_tail *= gain;
}

}  // namespace

std::vector<Summary> summarize_spooled(const io::SpooledDraws& draws,
                                       const std::vector<std::size_t>& columns,
                                       std::size_t threads) {
  const std::size_t stride = draws.stride_for(max_ranked_draws);
  std::vector<Summary> summaries = summarize_every(stride, draws, columns, threads, false);
  if (stride > 1) {
    base::parallel_for(columns.size(), std::min<std::size_t>(base::thread_count(threads), 4),
                       [&](std::size_t i) { complete(summaries[i], draws, columns[i], stride); });
  }
  for (std::size_t i = 0; i < columns.size(); ++i) {
    name_summary(summaries[i], draws.names[columns[i]], draws.labels);
  }
  return summaries;
}

std::vector<Summary> judge_mixing(const io::SpooledDraws& draws, std::size_t columns,
                                  std::size_t stride, std::size_t threads) {
  std::vector<std::size_t> leading(columns);
  std::iota(leading.begin(), leading.end(), 0);
  return draws.stride_for(max_ranked_draws) > stride
             ? summarize_spooled(draws, leading, threads)
             : summarize_every(stride, draws, leading, threads, true);
}

}  // namespace mixwell::diagnostics
