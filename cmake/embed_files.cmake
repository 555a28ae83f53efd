# Writes OUTPUT, in which the FUNCTION that HEADER declares returns the text of FILES.
set(entries "")
foreach(path IN LISTS FILES)
  string(REGEX MATCH "[^/]+/[^/]+$" name "${path}")
  file(READ "${path}" text)
  string(APPEND entries "{\"${name}\", R\"embedded(${text})embedded\"sv},\n")
endforeach()
file(WRITE "${OUTPUT}" "#include \"${HEADER}\"

auto mixwell::${FUNCTION}() -> decltype(mixwell::${FUNCTION}()) {
  using std::string_view_literals::operator\"\"sv;
  static constexpr decltype(mixwell::${FUNCTION}())::value_type kFiles[] = {
${entries}};
  return kFiles;
}
")
