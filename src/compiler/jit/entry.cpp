#include "compiler/jit/entry.hpp"

#include <algorithm>
#include <atomic>
#include <mutex>
#include <new>
#include <optional>
#include <utility>

#include "base/cohort.hpp"
#include "base/work_meter.hpp"
#include "base/worker_group.hpp"
#include "compiler/runtime/data_products.hpp"
#include "ranks/lockstep.hpp"

namespace mixwell::jit {
namespace {

using ir::Partition;
using ir::Span;
using ir::Status;
using runtime::Block;
using runtime::Machine;

// Copies are added up by several threads if each gets this many elements.
constexpr std::int64_t slice_words = 1 << 15;

void exchange_memory(Block& a, Block& b) {
  std::swap(a.words, b.words);
  std::swap(a.capacity, b.capacity);
}

// What a split loop keeps from call to call is a machine, whose callees are one for each seat.
enum KeptBlock : std::uint8_t { kCopies, kTapesUsed, kFirstTape };

Machine& machine_of(std::size_t seat, Machine& kept) {
  return kept.callee(reinterpret_cast<const void*>(seat));
}

Machine& kept_for(const Partition& partition, Machine& caller) {
  Machine& kept = caller.callee(&partition);
  if (!kept.blocks.empty()) return kept;
  std::vector<Block> blocks(kFirstTape + (partition.pushes ? partition.parts : 0));
  if (!blocks[kCopies].reserve(partition.copied_words) ||
      !blocks[kTapesUsed].reserve(partition.parts))
    throw std::bad_alloc();
  // Threads then only look theirs up.
  for (std::int64_t seat = 0; seat < partition.parts; ++seat) machine_of(seat, kept);
  kept.blocks = std::move(blocks);
  return kept;
}

// One run of a split loop.
class SplitRun {
 public:
  SplitRun(const SplitCall& call, Machine& machine)
      : call_(call),
        partition_(*call.partition),
        caller_(machine),
        kept_(kept_for(partition_, machine)),
        tapes_(partition_.pushes ? &kept_ : nullptr),
        first_failed_(partition_.parts) {
    if (partition_.pops_after != nullptr) tapes_ = &kept_for(*partition_.pops_after, machine);
    if (meter_ != nullptr) spent_.resize(partition_.parts);
    for (const Partition::Product& product : partition_.products)
      products_.push_back(product.operation->request(machine));
  }

  Status run() {
    const ranks::Lockstep::Suspension inside;
    if (inside.suspended != nullptr && partition_.can_travel) return run_in(*inside.suspended);
    const ranks::Stretch all{0, static_cast<std::size_t>(partition_.parts)};
    if (partition_.is_streamed) {
      base::meet(&partition_, *this, have_same_matrices,
                 [all](Runs runs) { run_together(runs, all); });
      charge(all);
    } else {
      run_alone(all);
    }
    combine();
    return status_;
  }

 private:
  using Runs = std::span<SplitRun* const>;

  // A part of one run, while a thread is at it.
  struct OpenPart {
    SplitRun* run;
    Machine* machine;
    ir::SmallVector<double*, 64> sums;
    // A part whose turn it is has its copies added at once. They then lie where those of the parts
    // before it did, which are still in the cache.
    bool has_turn;
    std::int64_t shift;
  };
  using OpenParts = ir::SmallVector<OpenPart, 1>;

  // An outer loop, or the point, may pick a matrix out of an array.
  static bool have_same_matrices(const SplitRun& a, const SplitRun& b) {
    const auto start = [](const runtime::JoinedProduct::Request& one) { return one.matrix.data; };
    return std::ranges::equal(a.products_, b.products_, {}, start, start);
  }

  void run_alone(ranks::Stretch parts) {
    SplitRun* const self = this;
    run_together({&self, 1}, parts);
    charge(parts);
  }

  static void run_together(Runs runs, ranks::Stretch parts) {
    base::share_out_requests(runs, parts.size(), [&](Runs some, std::size_t k, std::size_t seat) {
      run_part(some, static_cast<std::int64_t>(parts.first + k), seat);
    });
  }

  // Each run does just what it would alone, and finds the tile's data in the cache.
  static void run_part(Runs runs, std::int64_t part, std::size_t seat) {
    const Partition& partition = runs[0]->partition_;
    OpenParts open;
    for (SplitRun* run : runs) {
      if (run->needs(part)) open.push_back(run->open_part(part, seat));
    }
    for (std::int64_t tile = 0; tile < partition.tiles && !open.empty(); ++tile) {
      for (std::size_t k = 0; k < partition.products.size(); ++k) multiply(open, k, part, tile);
      for (std::int64_t k = 0; k < std::ssize(open); ++k)
        open[k].run->run_tile(open[k], part, tile, k, std::ssize(open));
      for (std::size_t k = 0; k < partition.products.size(); ++k)
        multiply_back(open, k, part, tile);
    }
    for (const OpenPart& one : open) {
      if (one.has_turn && one.run->needs(part) && one.run->added_++ > 0)
        one.run->add_copies(part, one.shift, 0, 1);
    }
  }

  [[nodiscard]] bool needs(std::int64_t part) const {
    return part < first_failed_.load(std::memory_order_relaxed);
  }

  [[nodiscard]] Span rows_of(std::int64_t part, std::int64_t tile) const {
    return partition_.iterations(part, tile, std::max<std::int64_t>(call_.count, 0));
  }

  static void multiply(const OpenParts& open, std::size_t k, std::int64_t part, std::int64_t tile) {
    const Span rows = open[0].run->rows_of(part, tile);
    std::vector<runtime::VectorProduct> products;
    for (const OpenPart& one : open) {
      const auto [factor, result] = one.run->products_[k].product;
      std::fill_n(result + rows.begin, rows.size(), 0.0);
      products.push_back({factor, result + rows.begin});
    }
    add_products(open[0].run->products_[k].matrix.some_rows(rows.begin, rows.size()), products);
  }

  static void multiply_back(const OpenParts& open, std::size_t k, std::int64_t part,
                            std::int64_t tile) {
    const SplitRun& first = *open[0].run;
    const Span rows = first.rows_of(part, tile);
    const std::size_t position = first.partition_.sums.size() + first.partition_.plots.size() + k;
    std::vector<runtime::VectorProduct> products;
    for (const OpenPart& one : open) {
      const runtime::View sum = one.run->products_[k].adjoints.some_columns(part, 1);
      if (tile == 0) runtime::set_zero(sum);
      products.push_back({one.run->call_.sums[position] + rows.begin, sum.data});
    }
    add_products(first.products_[k].matrix.some_rows(rows.begin, rows.size()).transposed(),
                 products);
  }

  // Only the parts that one thread would have run count.
  void charge(ranks::Stretch parts) const {
    for (std::size_t part = parts.first;
         meter_ != nullptr && part < parts.last && std::cmp_less_equal(part, first_failed_.load());
         ++part)
      meter_->spend(spent_[part]);
  }

  void combine() {
    if (status_ != Status::Done || added_ == partition_.parts) return;
    const std::int64_t slices =
        std::min(partition_.copied_words / slice_words + 1, partition_.parts);
    base::share_out(slices, [this, slices](std::size_t slice, std::size_t /*seat*/) {
      for (std::int64_t part = std::max<std::int64_t>(added_, 1); part < partition_.parts; ++part)
        add_copies(part, 0, static_cast<std::int64_t>(slice), slices);
    });
  }

  Status run_in(ranks::Lockstep& lockstep) {
    std::size_t words = 0;
    for (const Partition::Sum& sum : partition_.sums) words += sum.elements.size();
    for (const Partition::Plot& plot : partition_.plots) words += plot.elements.size();
    const bool is_done =
        lockstep.share({static_cast<std::size_t>(partition_.parts), words,
                        std::bind_front(&SplitRun::run_alone, this),
                        std::bind_front(&SplitRun::persist_parts, this), [this] { combine(); },
                        [this](base::Archive& archive) { persist_result(archive); }});
    if (is_done) return status_;
    // The one failure that nobody seeks in the program's text.
    caller_.text = runtime::out_of_memory;
    return Status::Fatal;
  }

  // Never the first part, which adds in place.
  void persist_parts(ranks::Stretch parts, base::Archive& archive) {
    std::int64_t failed = first_failed_;
    Status status = status_;
    std::string text = caller_.text;
    archive(failed, status, text);
    if (status != Status::Done) return fail(failed, status, std::move(text));
    for (auto part = static_cast<std::int64_t>(parts.first); std::cmp_less(part, parts.last);
         ++part) {
      for (std::size_t k = 0; k < partition_.sums.size(); ++k)
        archive.in_place(copy_of(k, part), partition_.sums[k].reach[part].size());
      double* const* buffer = call_.sums + partition_.sums.size();
      for (const Partition::Plot& plot : partition_.plots)
        archive.in_place(*buffer++ + plot.reach[part].begin, plot.reach[part].size());
    }
  }

  void persist_result(base::Archive& archive) {
    archive(status_, caller_.text);
    if (status_ != Status::Done) return;
    double* const* buffer = call_.sums;
    const auto take = [&](Span elements) {
      archive.in_place(*buffer++ + elements.begin, elements.size());
    };
    for (const Partition::Sum& sum : partition_.sums) take(sum.elements);
    for (const Partition::Plot& plot : partition_.plots) take(plot.elements);
  }

  [[nodiscard]] double* copy_of(std::size_t sum, std::int64_t part) const {
    return reinterpret_cast<double*>(kept_.blocks[kCopies].words) +
           partition_.sums[sum].copy_starts[part];
  }

  OpenPart open_part(std::int64_t part, std::size_t seat) {
    const bool has_turn = seat == 0 && part == added_;
    OpenPart open{this, &machine_of(seat, kept_),
                  ir::SmallVector<double*, 64>(call_.sums, call_.sums + partition_.sums.size()),
                  has_turn,
                  has_turn && !partition_.sums.empty() ? partition_.sums[0].copy_starts[part] : 0};
    if (open.machine->blocks.empty()) call_.memory.provide(*open.machine);
    for (std::size_t k = 0; part > 0 && k < open.sums.size(); ++k) {
      const Span reach = partition_.sums[k].reach[part];
      double* copy = copy_of(k, part) - open.shift;
      runtime::set_zero(runtime::column_major(copy, reach.size(), 1));
      open.sums[k] = copy - reach.begin;
    }
    return open;
  }

  // Each of the turns fetches its share of the next tile, so that memory is never idle.
  void run_tile(OpenPart& open, std::int64_t part, std::int64_t tile, std::int64_t turn,
                std::int64_t turns) {
    if (!needs(part)) return;
    // Each part may spend all that is left, so neither its result nor the count depends on others.
    std::optional<base::WorkMeter> own;
    if (meter_ != nullptr) own.emplace(meter_->left() - spent_[part]);
    Machine& machine = *open.machine;
    const Span rows = rows_of(part, tile);
    PartArguments arguments{.iterations = rows,
                            .captures = call_.captures,
                            .sums = open.sums.data(),
                            .tape_used = 0,
                            .fetch_from = rows.end + rows.size() * turn / turns,
                            .fetch_pace = (1 << PartArguments::pace_bits) / turns};
    const Status status = tapes_ == nullptr
                              ? call_.body(&machine, machine.blocks.data(), &arguments)
                              : run_on_own_tape(part, machine, arguments);
    if (own) spent_[part] += own->spent();
    if (status != Status::Done) fail(part, status, std::exchange(machine.text, {}));
  }

  Status run_on_own_tape(std::int64_t part, Machine& machine, PartArguments& arguments) {
    Block& tape = tapes_->blocks[kFirstTape + part];
    std::int64_t& used = tapes_->blocks[kTapesUsed].words[part].integer;
    if (!partition_.pushes) arguments.tape_used = used;
    exchange_memory(tape, machine.blocks[MemoryPlan::tape]);
    const Status status = call_.body(&machine, machine.blocks.data(), &arguments);
    exchange_memory(tape, machine.blocks[MemoryPlan::tape]);
    used = arguments.tape_used;
    return status;
  }

  void fail(std::int64_t part, Status status, std::string message) {
    const std::scoped_lock lock(mutex_);
    if (part > first_failed_) return;
    first_failed_ = part;
    status_ = status;
    caller_.text = std::move(message);
  }

  // Each element gets its terms in the order of the parts, however the elements are sliced.
  void add_copies(std::int64_t part, std::int64_t shift, std::int64_t slice,
                  std::int64_t slices) const {
    for (std::size_t k = 0; k < partition_.sums.size(); ++k) {
      const Partition::Sum& sum = partition_.sums[k];
      const auto cut = [&](std::int64_t at) {
        return sum.elements.begin + at * sum.elements.size() / slices;
      };
      const Span reach = sum.reach[part];
      const Span both{std::max(cut(slice), reach.begin), std::min(cut(slice + 1), reach.end)};
      if (both.size() <= 0) continue;
      double* to = call_.sums[k] + both.begin;
      double* from = copy_of(k, part) - shift + (both.begin - reach.begin);
      if (both.size() == 1) {
        *to += *from;
      } else {
        runtime::add_scaled(runtime::column_major(to, both.size(), 1), 1,
                            runtime::column_major(from, both.size(), 1));
      }
    }
  }

  const SplitCall& call_;
  const Partition& partition_;
  Machine& caller_;
  Machine& kept_;
  Machine* tapes_;
  base::WorkMeter* meter_ = base::WorkMeter::current();
  std::vector<std::int64_t> spent_;  // by part
  std::vector<runtime::JoinedProduct::Request> products_;
  std::atomic<std::int64_t> first_failed_;
  // How many parts, from the first on, have their terms in place. Only seat 0 counts them.
  std::int64_t added_ = 0;
  std::mutex mutex_;
  Status status_ = Status::Done;
};

}  // namespace

void MemoryPlan::provide(Machine& machine) const {
  std::vector<Block> made(blocks);
  if (!made[fixed].reserve(fixed_words)) throw std::bad_alloc();
  machine.blocks = std::move(made);
}

Status run_split_loop(const SplitCall& call, Machine& machine) {
  return SplitRun(call, machine).run();
}

}  // namespace mixwell::jit
