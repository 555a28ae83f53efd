#include <algorithm>
#include <array>
#include <stdexcept>

#include "inference/run/run.hpp"
#include "inference/samplers/user_code.hpp"
#include "mixwell/error.hpp"
#include "mixwell/kernels.hpp"

// A user's own Markov chain, dressed as a target and a sampler whose points are what it observes.
namespace mixwell {
namespace {

using samplers::State;

class Observed final : public Target {
 public:
  explicit Observed(const std::vector<std::string>& names) : names_(names) {}

  [[nodiscard]] std::size_t dimension() const override { return names_.size(); }
  [[nodiscard]] const std::vector<std::string>& column_names() const override { return names_; }
  [[nodiscard]] std::size_t parameter_columns() const override { return names_.size(); }
  [[nodiscard]] bool has_gradient() const override { return false; }

  [[nodiscard]] std::unique_ptr<Workspace> workspace() const override {
    struct Copier final : Workspace {
      double log_density(Values /*point*/) override { return 0; }
      double log_density_gradient(Values /*point*/, MutableValues /*gradient*/) override {
        throw std::logic_error("observations have no gradient");
      }
      void write_draw(Values point, Rng& /*rng*/, MutableValues draw) override {
        std::ranges::copy(point, draw.begin());
      }
    };
    return std::make_unique<Copier>();
  }

 private:
  const std::vector<std::string>& names_;
};

class UsersChain final : public samplers::Chain {
 public:
  UsersChain(const samplers::ChainContext& context, detail::StartedChain chain, std::size_t columns,
             const SampleOptions& options)
      : context_(context),
        chain_(std::move(chain)),
        warmup_(options.warmup.value_or(1000)),
        thin_(options.thin.value_or(1)),
        state_{.position = std::vector<double>(columns)} {}

  std::size_t warm_up() override {
    for (; warmed_ < warmup_; ++warmed_) {
      context_.heartbeat.milestone(warmed_, warmup_);
      next({});
      if (context_.record_warmup) context_.record_warmup(state_, {});
    }
    return warmup_ * thin_;
  }

  const State& next(MutableValues /*statistics*/) override {
    context_.heartbeat.beat();
    try {
      chain_.advance(thin_, context_.rng, state_.position);
    } catch (...) {
      samplers::rethrow_from_user("the chain's kernel");
    }
    return state_;
  }

  void persist(samplers::Archive& archive) override {
    std::string bytes = archive.is_restoring() ? "" : chain_.save();
    archive(warmed_, bytes);
    if (archive.is_restoring()) chain_.restore(bytes);
  }

 private:
  samplers::ChainContext context_;
  detail::StartedChain chain_;
  std::size_t warmup_, thin_;
  std::size_t warmed_ = 0;
  State state_;
};

class UsersSampler final : public samplers::Sampler {
 public:
  UsersSampler(const samplers::Problem& problem, const detail::AnyChain& chain)
      : problem_(problem), chain_(chain) {}

  [[nodiscard]] samplers::Traits traits() const override {
    return {.needs_start = false,
            .thin = problem_.options.thin.value_or(1),
            .can_persist = chain_.can_save};
  }

  std::unique_ptr<samplers::Chain> chain(const samplers::ChainContext& context,
                                         State /*start*/) override {
    try {
      return std::make_unique<UsersChain>(context, chain_.start(context.rng),
                                          problem_.target.dimension(), problem_.options);
    } catch (...) {
      samplers::rethrow_from_user("the chain's start");
    }
  }

 private:
  const samplers::Problem& problem_;
  const detail::AnyChain& chain_;
};

}  // namespace

Fit detail::sample_states(const AnyChain& chain, const SampleOptions& options, bool resumes) {
  const std::vector<std::string>& names = chain.names;
  if (names.empty()) throw InputError("a Markov chain must name at least one quantity to observe");
  samplers::check_column_names(names);
  const bool is_gibbs = options.method == Method::automatic || options.method == Method::gibbs;
  if (!is_gibbs || options.proposal || !options.blocks.empty() || !options.init.empty()) {
    throw InputError(
        "a Markov chain brings its own start and kernel; leave out the method, the proposal, the "
        "blocks and the initial values");
  }
  const Observed target(names);
  const auto run = [&](run::RunFolder* folder, const SampleOptions& seeded) {
    return run::conduct(folder, target, seeded, std::array{Method::gibbs},
                        [&](Method method, run::Prepared& prepared) {
                          prepared.sampler =
                              std::make_unique<UsersSampler>(prepared.problem, chain);
                          prepared.method = name_of(method);
                        });
  };
  return resumes ? run::go_on(options, run) : run::begin(options, run);
}

}  // namespace mixwell
