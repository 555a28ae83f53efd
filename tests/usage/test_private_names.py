"""A folder is compiled as one unit, in which a file's private names stay in sight of later files.

The compiler refuses a name that is defined twice, but says nothing when a private name hides one of
a header. This reads declarations as clang-format lays them out: from the first column.
"""

import re
from functools import cache
from pathlib import Path

ROOT = Path(__file__).parents[2]
COMMENT_OR_TEXT = r"""R"(\w*)\(.*?\)\1"|//[^\n]*|"(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])'"""
DECLARATIONS = (
    r"^(?:struct|class|enum class|enum|union) (\w+)\b(?!::)",
    r"^using (\w+) =",
    r"^(?!using |namespace |class |struct |enum )[\w\[][^(={\n]*[ *&](\w+)(?:\[\w*\])* ?[(={;]",
)


def without_text(source):
    return re.sub(COMMENT_OR_TEXT, "", source, flags=re.S)


def declared_in(code):
    names = {name for form in DECLARATIONS for name in re.findall(form, code, re.M)}
    for members in re.findall(r"^enum (?!class)[^{;]*\{(.*?)\}", code, re.M | re.S):
        names.update(re.findall(r"(?:^|,)\s*(\w+)", members))
    return names - {"operator"}


class File:
    def __init__(self, path):
        source = path.read_text()
        blocks = re.findall(r"^namespace \{\n(.*?)^\}  // namespace$", source, re.M | re.S)
        self.path, self.code = path, without_text(source)
        self.includes = re.findall(r'^#include "(.*)"', source, re.M)
        self.names = declared_in(self.code)
        self.private_names = declared_in(without_text("".join(blocks)))
        self.unqualified = set(re.findall(r"(?<![\w.])(?<!->)(?<!::)\w+", self.code))
        self.namespaces = set(re.findall(r"^namespace (?:\w+::)*(\w+) \{", self.code, re.M))
        self.opened = self.namespaces | set(re.findall(r"using namespace (\w+)", self.code))
        self.imported = set(re.findall(r"\w+", " ".join(re.findall(r"using \w+::.*", self.code))))


read = cache(File)


def headers_of(file, root, found):
    for name in file.includes:
        for path in (root / "src" / name, root / "include" / name):
            if path.exists() and read(path) not in found:
                found.add(read(path))
                headers_of(read(path), root, found)
    return found


def names_from_headers(file, root):
    headers = headers_of(file, root, set())
    opened = file.opened.union(
        {"mixwell"}, *(header.opened - header.namespaces for header in headers)
    )
    names = set().union(
        *(h.imported for h in headers), *(h.names for h in headers if h.namespaces & opened)
    )
    return names & file.unqualified - file.private_names - file.imported


def hidden_names(folder, root):
    owners = {}
    for file in map(read, sorted(folder.rglob("*.cpp"), key=str)):
        for name in sorted(names_from_headers(file, root) & owners.keys()):
            yield f"{name} of {owners[name].name} hides a header's in {file.path.name}"
        owners |= dict.fromkeys(file.private_names, file.path)


def test_no_private_name_hides_one_that_a_later_file_uses():
    folders = re.findall(r"mixwell_folder\((\S+)", (ROOT / "src/CMakeLists.txt").read_text())
    assert folders
    assert [each for name in folders for each in hidden_names(ROOT / "src" / name, ROOT)] == []


def test_a_hidden_enumerator_is_found(tmp_path):
    folder = tmp_path / "src"
    folder.mkdir()
    (folder / "slots.hpp").write_text("namespace slots {\nenum Slot { kPoint, kSum };\n}\n")
    (folder / "a.cpp").write_text("namespace {\nconstexpr int kSum = 0;\n}  // namespace\n")
    (folder / "b.cpp").write_text('#include "slots.hpp"\nusing namespace slots;\nint x = kSum;\n')
    assert list(hidden_names(folder, tmp_path)) == ["kSum of a.cpp hides a header's in b.cpp"]
