#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "io/csv_numbers.hpp"
#include "io/file.hpp"
#include "io/stan_csv.hpp"

namespace mixwell {
namespace io {
namespace {

namespace fs = std::filesystem;

constexpr std::size_t write_block_size = 48'000;
// Left after the first comments, whose counts grow while the run goes on.
constexpr std::size_t spare_head = 64;

std::string as_comments(const std::vector<std::string>& lines) {
  std::string text;
  const auto ends_line = [](char c) { return c == '\n' || c == '\r'; };
  for (const std::string& line : lines) {
    text.reserve(text.size() + line.size() + 3);
    text += "# ";
    std::ranges::replace_copy_if(line, std::back_inserter(text), ends_line, ' ');
    text += '\n';
  }
  return text;
}

std::string names_line(const std::vector<std::string>& names) {
  return fmt::format("{}\n", fmt::join(names, ","));
}

std::string names_and_hint(const std::vector<std::string>& names) {
  const bool has_diagnostic = std::ranges::any_of(
      names, [](const std::string& name) { return name != "lp__" && name.ends_with("__"); });
  return names_line(names) + (has_diagnostic ? "" : as_comments({std::string(diagnostic_hint)}));
}

class CsvFiles final : public DrawFiles {
 public:
  explicit CsvFiles(FilePlan plan) : plan_(std::move(plan)), chains_(plan_.chains) {
    plan_.grouped_rows.resize(plan_.chains);
  }

  void add(std::size_t index, Values row, bool is_warmup) override {
    Chain& chain = chains_[index];
    if (!is_warmup && !chain.has_draws) {
      const ChainReport& report = plan_.report(index);
      if (chain.has_warmup || !report.adaptation.empty())
        chain.text.add(as_comments(adaptation_comments(report)));
      // A metric may be far longer than the rows, so its room is not kept.
      if (chain.text.view().size() >= write_block_size) {
        write(index, false);
        chain.text = {};
      }
    }
    (is_warmup ? chain.has_warmup : chain.has_draws) = true;
    chain.text.add_row(row);
    if (chain.text.view().size() >= write_block_size) write(index, false);
  }

  void flush(std::size_t index, bool is_last) override {
    Chain& chain = chains_[index];
    if (!chain.has_warmup && !chain.has_draws) return;
    if (is_last) chain.text.add(as_comments(timing_lines(plan_.report(index))));
    if (!chain.text.view().empty() || chain.is_written) write(index, true);
  }

  std::vector<fs::path> publish() override {
    std::vector<fs::path> written;
    for (std::size_t i = 0; i < chains_.size(); ++i) {
      if (std::exchange(chains_[i].is_written, false))
        written.push_back(chain_file(plan_.folder, i));
    }
    return written;
  }

  void reopen(std::size_t index, std::size_t rows, const Visitor& visit) override {
    Chain& chain = chains_[index];
    if (rows == 0) return;
    const fs::path path = chain_file(plan_.folder, index);
    CsvReader reader(path);
    if (reader.names.empty()) return;
    if (reader.names != plan_.names || !reader.is_plain())
      throw InputError(path.string() + ": this file is no longer as the run wrote it");
    reader.order.end_by(rows);
    for (; rows > 0 && reader.next(); --rows) {
      (reader.is_warmup ? chain.has_warmup : chain.has_draws) = true;
      chain.size = reader.position();
      visit(reader);
    }
    chain.head_size = reader.head_size();
    plan_.grouped_rows[index] = reader.order.grouped_rows();
  }

 private:
  struct alignas(64) Chain {
    CsvText text;
    // In bytes, of what is in the file.
    std::size_t head_size = 0, size = 0;
    bool has_warmup = false, has_draws = false;
    bool is_written = false;
  };

  // The file is opened each time, since there may be more chains than descriptors.
  void write(std::size_t index, bool renews_head) {
    Chain& chain = chains_[index];
    if (renews_head && chain.size > 0 && head(index).size() > chain.head_size) widen_head(index);
    File file(chain_file(plan_.folder, index), File::Use::write);
    if (!chain.is_written && file.size() > chain.size) file.resize(chain.size);
    chain.is_written = true;
    if (chain.size == 0) {
      const std::string start = head(index) + names_and_hint(plan_.names);
      file.write_at(0, start);
      chain.size = start.size();
    } else if (renews_head) {
      file.write_at(0, head(index));
    }
    try {
      file.write_at(chain.size, chain.text.view());
    } catch (const WriteError&) {
      file.resize(chain.size);  // so that other programs find whole rows
      throw;
    }
    file.close();
    chain.size += chain.text.view().size();
    chain.text.clear();
  }

  // A later release may have more to say than the one that began the file left room for.
  void widen_head(std::size_t index) {
    Chain& chain = chains_[index];
    const fs::path path = chain_file(plan_.folder, index);
    const fs::path draft_path = fs::path(path) += ".new";
    const File old(path, File::Use::read);
    File draft(draft_path, File::Use::stream);
    draft.resize(0);
    const std::size_t old_head = std::exchange(chain.head_size, 0);
    draft.write(head(index));
    std::string block;
    for (std::size_t done = old_head; done < chain.size; done += block.size()) {
      block.resize(std::min(write_block_size, chain.size - done));
      old.read_at(done, block);
      draft.write(block);
    }
    draft.close();
    sync(draft_path);
    move_entry(draft_path, path);
    chain.size += chain.head_size - old_head;
  }

  // Always of the size that it first had, if it fits.
  std::string head(std::size_t index) {
    std::string text = as_comments(plan_.comments(index));
    if (plan_.walkers > 1) {
      text += fmt::format("# mixwell_walkers = {}\n# mixwell_grouped_rows = {}\n", plan_.walkers,
                          plan_.grouped_rows[index]);
    }
    std::size_t& size = chains_[index].head_size;
    if (size == 0) size = text.size() + spare_head;
    return fmt::format("{}#{:{}}\n", text, "", size - std::min(size, text.size() + 2));
  }

  FilePlan plan_;
  std::vector<Chain> chains_;
};

}  // namespace

std::vector<std::string> adaptation_comments(const ChainReport& report) {
  std::vector<std::string> lines{"Adaptation terminated"};
  bool follows_metric = false;
  for (const std::string& line : report.adaptation) {
    const bool is_detail = follows_metric && line.find(" = ") != std::string::npos;
    follows_metric |= line.ends_with("inverse mass matrix:");
    lines.insert(is_detail ? std::ranges::find(lines, "Adaptation terminated") : lines.end(), line);
  }
  return lines;
}

std::unique_ptr<DrawFiles> csv_files(FilePlan plan) {
  return std::make_unique<CsvFiles>(std::move(plan));
}

}  // namespace io

// Readers of Stan CSV look for this very wording.
std::vector<std::string> timing_lines(const ChainReport& report) {
  const double total = report.warmup_seconds + report.sampling_seconds;
  return {"", fmt::format(" Elapsed Time: {:.6f} seconds (Warm-up)", report.warmup_seconds),
          fmt::format("               {:.6f} seconds (Sampling)", report.sampling_seconds),
          fmt::format("               {:.6f} seconds (Total)", total), ""};
}

struct StanCsvWriter::Parts {
  Parts(std::filesystem::path where, std::optional<int> digits)
      : path(std::move(where)), digits(digits), file(path, io::File::Use::stream) {}

  void flush() {
    if (!std::exchange(has_written, true) && is_regular_file(path)) file.resize(0);
    file.write(pending.view());
    pending.clear();
  }

  std::filesystem::path path;
  std::optional<int> digits;
  io::File file;
  io::CsvText pending;
  bool has_written = false;
};

StanCsvWriter::StanCsvWriter(std::filesystem::path path, std::optional<int> digits)
    : parts_(std::make_unique<Parts>(std::move(path), digits)) {}
StanCsvWriter::StanCsvWriter(StanCsvWriter&&) noexcept = default;
StanCsvWriter::~StanCsvWriter() = default;

void StanCsvWriter::add_comments(const std::vector<std::string>& lines) {
  parts_->pending.add(io::as_comments(lines));
}

void StanCsvWriter::add_names(const std::vector<std::string>& names) {
  parts_->pending.add(io::names_line(names));
}

void StanCsvWriter::add_row(Values values) {
  if (const std::optional<int> digits = parts_->digits) {
    parts_->pending.add(fmt::format("{:.{}g}\n", fmt::join(values, ","), *digits));
  } else {
    parts_->pending.add_row(values);
  }
  if (parts_->pending.view().size() >= io::write_block_size) parts_->flush();
}

void StanCsvWriter::close() {
  parts_->flush();
  parts_->file.close();
  if (is_regular_file(parts_->path)) io::sync(parts_->path);
}

}  // namespace mixwell
