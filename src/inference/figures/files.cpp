// A figure as a file. librsvg is loaded only when a PNG is wanted: with its fonts and its many
// libraries, it would slow the start of every command.

#include "inference/figures/files.hpp"

#include <dlfcn.h>
#include <fmt/format.h>

#include <cctype>
#include <cerrno>
#include <cstring>
#include <fstream>
#include <memory>

#include "base/system.hpp"
#include "mixwell/error.hpp"
#include "mixwell/figure.hpp"
#include "mixwell/spelling.hpp"

namespace mixwell {
namespace figures {
namespace {

constexpr int pixels_per_pixel = 3;

// The functions of librsvg, and of the cairo and GObject that it brings with it.
class Library {
 public:
  template <class Result, class... Arguments>
  Result call(const char* name, Arguments... arguments) const {
    return find<Result(Arguments...)>(name)(arguments...);
  }

  [[nodiscard]] auto own(void* object, const char* release) const {
    return std::unique_ptr<void, void (*)(void*)>(object, find<void(void*)>(release));
  }

 private:
  template <class Function>
  Function* find(const char* name) const {
    void* found = handle_ == nullptr ? nullptr : dlsym(handle_, name);
    if (found == nullptr) {
      throw InputError(
          "a PNG needs librsvg, which is not installed. Install it (on Debian or "
          "Ubuntu, `apt install librsvg2-2`; on macOS, `brew install librsvg`), or save the figure "
          "as SVG, or from the report.");
    }
    return reinterpret_cast<Function*>(found);
  }

  void* handle_ = base::open_library("rsvg-2", 2);
};

int append_bytes(void* text, const unsigned char* bytes, unsigned count) {
  static_cast<std::string*>(text)->append(reinterpret_cast<const char*>(bytes), count);
  return 0;
}

}  // namespace

void write_whole(const std::filesystem::path& path, std::string_view bytes) {
  std::ofstream file(path, std::ios::binary);
  if (!file) {
    throw InputError(fmt::format("{}: this file cannot be written: {}; name another with {}",
                                 path.string(), std::strerror(errno), spell::option("path")));
  }
  file << bytes;
  file.close();
  if (!file) {
    throw RunError(fmt::format("{}: writing failed: {}", path.string(), std::strerror(errno)));
  }
}

}  // namespace figures

std::string png_of(const Figure& figure) {
  static const figures::Library library;
  constexpr int opaque_format = 1;
  void* const no_details = nullptr;
  const auto require = [&](bool is_done) {
    if (!is_done) throw RunError(fmt::format("librsvg could not draw '{}'", figure.name));
  };
  const auto picture =
      library.own(library.call<void*>("rsvg_handle_new_from_data", figure.svg.data(),
                                      figure.svg.size(), no_details),
                  "g_object_unref");
  require(picture != nullptr);
  // librsvg has newer calls for this, but not on RHEL 8 and 9.
  struct {
    int width = 0, height = 0;
    double unused[2]{};
  } size;
  library.call<void>("rsvg_handle_get_dimensions", picture.get(), &size);
  constexpr double scale = figures::pixels_per_pixel;
  const auto surface = library.own(library.call<void*>("cairo_image_surface_create", opaque_format,
                                                       size.width * figures::pixels_per_pixel,
                                                       size.height * figures::pixels_per_pixel),
                                   "cairo_surface_destroy");
  const auto pen = library.own(library.call<void*>("cairo_create", surface.get()), "cairo_destroy");
  library.call<void>("cairo_scale", pen.get(), scale, scale);
  require(library.call<int>("rsvg_handle_render_cairo", picture.get(), pen.get()) != 0);
  std::string png;
  require(library.call<int>("cairo_surface_write_to_png_stream", surface.get(),
                            figures::append_bytes, static_cast<void*>(&png)) == 0);
  return png;
}

void write_figure(const std::filesystem::path& path, const Figure& figure, bool overwrite) {
  std::string ending = path.extension().string();
  for (char& c : ending) c = static_cast<char>(std::tolower(static_cast<unsigned char>(c)));
  if (ending != ".svg" && ending != ".png") {
    throw InputError(fmt::format("{}: a figure's file must end in .svg or .png", path.string()));
  }
  if (!overwrite && exists(symlink_status(path))) {
    throw InputError(fmt::format("{}: this file exists; name another with {}, or give {}",
                                 path.string(), spell::option("path"), spell::option("overwrite")));
  }
  figures::write_whole(path, ending == ".png" ? png_of(figure) : figure.svg);
}

}  // namespace mixwell
