# Writes FUNCTION.cpp, in which that function of base/embedded_files.hpp returns the text of FILES.
set(entries "")
foreach(path IN LISTS FILES)
  string(REGEX MATCH "[^/]+/[^/]+$" name "${path}")
  file(READ "${path}" text)
  string(APPEND entries "{\"${name}\", R\"embedded(${text})embedded\"sv},\n")
endforeach()
file(WRITE "${FUNCTION}.cpp" "#include \"base/embedded_files.hpp\"

std::span<const mixwell::base::EmbeddedFile> mixwell::base::${FUNCTION}() {
  using std::string_view_literals::operator\"\"sv;
  static constexpr EmbeddedFile kFiles[] = {
${entries}};
  return kFiles;
}
")
