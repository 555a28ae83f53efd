#include "stan/tables/xml_archive.hpp"

#include <expat.h>
#include <fmt/core.h>
#include <minizip/unzip.h>
#include <strings.h>

#include <algorithm>
#include <exception>
#include <new>
#include <vector>

#include "io/file.hpp"
#include "mixwell/error.hpp"
#include "stan/tables/cells.hpp"

namespace mixwell::tables {
namespace {

constexpr char after_namespace = ' ';
constexpr std::size_t max_nesting = 64;

std::string_view local(std::string_view name) {
  return name.substr(name.rfind(after_namespace) + 1);
}

// In any letter case. minizip's own search is declared differently in each of its variants.
bool go_to_entry(unzFile zip, const std::string& name, unz_file_info64& entry) {
  std::string found(name.size() + 1, '\0');
  for (int status = unzGoToFirstFile(zip); status == UNZ_OK; status = unzGoToNextFile(zip)) {
    status =
        unzGetCurrentFileInfo64(zip, &entry, found.data(), found.size(), nullptr, 0, nullptr, 0);
    if (status == UNZ_OK && entry.size_filename == name.size() &&
        strncasecmp(found.c_str(), name.c_str(), name.size()) == 0) {
      return true;
    }
  }
  return false;
}

class Parser {
 public:
  Parser(const XmlArchive& archive, const XmlArchive::Handler& on_start,
         const XmlArchive::Handler& on_end)
      : archive_(archive), on_start_(on_start), on_end_(on_end) {
    if (!expat_) throw std::bad_alloc();
    XML_SetUserData(expat_.get(), this);
    XML_SetElementHandler(expat_.get(), call<&Parser::start>, call<&Parser::end>);
    XML_SetCharacterDataHandler(expat_.get(), call<&Parser::add_text>);
    XML_SetStartDoctypeDeclHandler(expat_.get(), call<&Parser::refuse_doctype>);
  }

  // Nothing at all ends the part.
  void feed(const char* bytes, int count) {
    if (XML_Parse(expat_.get(), bytes, count, count == 0 ? 1 : 0) == XML_STATUS_OK) return;
    if (failure_) std::rethrow_exception(failure_);
    archive_.refuse_damage(XML_ErrorString(XML_GetErrorCode(expat_.get())));
  }

 private:
  // An exception may not pass through C.
  template <auto method, class... Arguments>
  static void call(void* parser, Arguments... arguments) {
    Parser& self = *static_cast<Parser*>(parser);
    try {
      if (!self.failure_) (self.*method)(arguments...);
    } catch (...) {
      self.failure_ = std::current_exception();
      XML_StopParser(self.expat_.get(), XML_FALSE);
    }
  }

  void start(const char* name, const char** attributes) {
    if (open_.size() > max_nesting) archive_.refuse_damage("its XML is nested too deep");
    on_start_({local(name), open_.back(), attributes});
    open_.emplace_back(local(name));
    text_.clear();
  }

  void end(const char* name) {
    open_.pop_back();
    if (on_end_) on_end_({local(name), open_.back(), nullptr, text_});
  }

  void add_text(const char* text, int size) { text_.append(text, size); }

  // Its entities could expand without limit, and the format forbids them.
  void refuse_doctype(const char* /*name*/, const char* /*system*/, const char* /*id*/,
                      int /*has_subset*/) {
    archive_.refuse_damage("its XML has a document type");
  }

  const XmlArchive& archive_;
  const XmlArchive::Handler &on_start_, &on_end_;
  std::unique_ptr<XML_ParserStruct, decltype(&XML_ParserFree)> expat_{
      XML_ParserCreateNS(nullptr, after_namespace), XML_ParserFree};
  std::vector<std::string> open_{""};
  std::string text_;
  std::exception_ptr failure_;
};

}  // namespace

std::string_view Element::operator[](std::string_view attribute) const {
  for (const char** each = attributes; each != nullptr && *each != nullptr; each += 2) {
    if (local(each[0]) == attribute) return each[1];
  }
  return {};
}

XmlArchive::XmlArchive(const std::filesystem::path& path)
    : origin_(path),
      allowance_(io::File(path, io::File::Use::read).size(), origin_, "save the table as CSV"),
      zip_(unzOpen64(path.c_str()), unzClose) {
  if (zip_) return;
  throw InputError(origin_ +
                   ": this is no workbook, or it is cut short or has a password. Save it again, as "
                   "a plain Excel workbook or as CSV");
}

void XmlArchive::refuse_damage(std::string_view problem) const {
  throw InputError(fmt::format("{}: this workbook is damaged: {}", origin_, problem));
}

void XmlArchive::read(const std::string& part, const Handler& on_start, const Handler& on_end) {
  unz_file_info64 entry{};
  if (!go_to_entry(zip_.get(), part, entry) || unzOpenCurrentFile(zip_.get()) != UNZ_OK)
    refuse_damage("it has no readable part " + in_quotes(part));
  // The library unpacks no more than the size that is stated.
  spend(entry.uncompressed_size);
  Parser parser(*this, on_start, on_end);
  // Expat goes through a long tag again for each piece of it, so pieces are large.
  std::string piece(std::min<std::size_t>(entry.uncompressed_size + 1, 1 << 24), '\0');
  int count = 1;
  while (count > 0) {
    count = unzReadCurrentFile(zip_.get(), piece.data(), static_cast<unsigned>(piece.size()));
    if (count >= 0) parser.feed(piece.data(), count);
  }
  if (unzCloseCurrentFile(zip_.get()) != UNZ_OK || count < 0)
    refuse_damage("its part " + in_quotes(part) + " does not unpack to what was saved");
}

}  // namespace mixwell::tables
