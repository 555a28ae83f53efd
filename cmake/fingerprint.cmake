# Writes OUTPUT, which defines run::this_build() as a hash of FILES.
set(hashes "")
foreach(path IN LISTS FILES)
  file(SHA256 "${path}" hash)
  string(APPEND hashes ${hash})
endforeach()
string(SHA256 hash "${hashes}")
string(SUBSTRING ${hash} 0 16 hash)
file(WRITE "${OUTPUT}" "#include \"inference/run/checkpoint.hpp\"

std::string_view mixwell::run::this_build() { return \"${hash}\"; }
")
