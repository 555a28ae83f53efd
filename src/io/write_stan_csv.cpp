#include <fmt/format.h>

#include <algorithm>

#include "io/csv_numbers.hpp"
#include "io/file.hpp"
#include "io/stan_csv.hpp"

namespace mixwell {
namespace io {
namespace {

namespace fs = std::filesystem;

constexpr std::size_t block_size = 48'000;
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

class CsvFiles final : public DrawFiles {
 public:
  explicit CsvFiles(FilePlan plan) : plan_(std::move(plan)), chains_(plan_.chains) {
    plan_.grouped_rows.resize(plan_.chains);
  }

  void add(std::size_t index, Values row, bool is_warmup) override {
    Chain& chain = chains_[index];
    if (!is_warmup && !chain.has_draws) {
      const std::vector<std::string>& adaptation = plan_.report(index).adaptation;
      if (chain.has_warmup || !adaptation.empty()) {
        chain.text.add("# Adaptation terminated\n");
        chain.text.add(as_comments(adaptation));
      }
      // A metric may be far longer than the rows, so its room is not kept.
      if (chain.text.view().size() >= block_size) {
        write(index, false);
        chain.text = {};
      }
    }
    (is_warmup ? chain.has_warmup : chain.has_draws) = true;
    chain.text.add_row(row);
    if (chain.text.view().size() >= block_size) write(index, false);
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
    CsvReader reader(chain_file(plan_.folder, index));
    if (reader.names != plan_.names || !reader.is_plain()) return;
    for (; rows > 0 && reader.next(); --rows) {
      (reader.is_warmup ? chain.has_warmup : chain.has_draws) = true;
      visit(reader);
    }
    chain.head_size = reader.head_size();
    chain.size = reader.position();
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
    const File file(chain_file(plan_.folder, index), File::Use::write);
    if (!chain.is_written && file.size() > chain.size) file.resize(chain.size);
    chain.is_written = true;
    if (chain.size == 0) {
      const std::string start = head(index) + names_line(plan_.names);
      file.write_at(0, start);
      chain.size = start.size();
    } else if (renews_head) {
      if (const std::string text = head(index); text.size() == chain.head_size)
        file.write_at(0, text);
    }
    try {
      file.write_at(chain.size, chain.text.view());
    } catch (const WriteError&) {
      file.resize(chain.size);  // so that other programs find whole rows
      throw;
    }
    chain.size += chain.text.view().size();
    chain.text.clear();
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

StanCsvWriter::StanCsvWriter(std::filesystem::path path, std::optional<int> digits)
    : path_(std::move(path)),
      digits_(digits),
      file_(path_, std::ios::binary | std::ios::app),
      pending_(std::make_shared<io::CsvText>()) {
  require_sound();
}

void StanCsvWriter::add_comments(const std::vector<std::string>& lines) {
  pending_->add(io::as_comments(lines));
}

void StanCsvWriter::add_names(const std::vector<std::string>& names) {
  pending_->add(io::names_line(names));
}

void StanCsvWriter::add_row(Values values) {
  if (digits_) {
    pending_->add(fmt::format("{:.{}g}\n", fmt::join(values, ","), *digits_));
  } else {
    pending_->add_row(values);
  }
  if (pending_->view().size() >= io::block_size) flush();
}

void StanCsvWriter::flush() {
  if (!std::exchange(has_written_, true) && is_regular_file(path_)) resize_file(path_, 0);
  if (file_) file_ << pending_->view() << std::flush;
  pending_->clear();
  require_sound();
}

void StanCsvWriter::close() {
  flush();
  file_.close();
  require_sound();
}

void StanCsvWriter::require_sound() const {
  if (!file_) io::fail_to_write(path_);
}

}  // namespace mixwell
