"""`explain` on what real loaders, compilers and linkers print when they fail."""

import pytest
from support.lab import ORIGIN, calls, codes, defines
from support.tools import attempt, need, run

import abifit

HOST = "#include <string>\nnamespace c10 { int lookup(const std::string &) { return 1; } }"
USER = """#include <string>
namespace c10 { int lookup(const std::string &); }
int use() { return c10::lookup("x"); }
"""


def from_log(text):
    return abifit.explain(text=text, examine=False)


def failure(*command, **options):
    done = attempt(*command, **options)
    assert done.returncode
    return done.stdout + done.stderr


def compile_error(lab, source, *flags, compiler="g++"):
    file = lab.write("op.cc", source)
    return failure(need(compiler), file, *flags, "-o", lab.root / "out")


@pytest.fixture
def wrong_string_abi(lab):
    host = lab.library("libhost.so", HOST)
    return lab.library("op.so", USER, "-D_GLIBCXX_USE_CXX11_ABI=0", host, ORIGIN)


def test_a_log_alone_ranks_the_causes_and_names_the_deciding_command(lab, wrong_string_abi):
    first, *others = from_log(lab.dlopen_error(wrong_string_abi)).findings
    assert first.code == "cxx11-abi"
    assert "host-version" in [finding.code for finding in others]
    assert "certain" not in [finding.confidence for finding in (first, *others)]
    assert first.fixes[-1].command == f"abifit check {wrong_string_abi}"


def test_a_file_that_is_here_gives_the_proven_cause(lab, wrong_string_abi):
    (finding,) = abifit.explain(text=lab.dlopen_error(wrong_string_abi)).findings
    assert (finding.code, finding.confidence) == ("cxx11-abi", "certain")


def test_proof_overrules_a_red_herring(lab):
    host = lab.library("libhost.so", HOST.replace("&)", "&, int)"))
    log = lab.dlopen_error(lab.library("op.so", USER, host, ORIGIN))
    assert codes(from_log(log))[0] == "cxx11-abi"
    assert codes(abifit.explain(text=log)) == ["host-version"]


def test_a_file_that_was_mended_since_proves_nothing(lab, wrong_string_abi):
    log = lab.dlopen_error(wrong_string_abi)
    lab.library("op.so", USER, lab.root / "libhost.so", ORIGIN)
    result = abifit.explain(text=log)
    assert "certain" not in [finding.confidence for finding in result.findings]
    assert "do not show the log's failure" in result.assumed[0]


def test_a_named_environment_is_examined(lab):
    lab.module(lab.site / "pkg/_ext", calls("absent"))
    lab.install("pkg", init="from . import _ext")
    log = lab.import_error("import pkg").replace(str(lab.prefix), "/somewhere/else")
    (finding,) = abifit.explain(text=log, python=lab.prefix).findings
    assert (finding.code, finding.distribution, finding.version) == ("missing-link", "pkg", "1.0")


def test_a_library_that_is_gone(lab):
    gone = lab.library("libgone.so.1", defines("f"))
    user = lab.library("op.so", calls("f"), gone)
    gone.unlink()
    (finding,) = from_log(lab.dlopen_error(user)).findings
    assert finding.code == "library-not-found"
    assert "libgone.so.1" in finding.summary


def test_a_runtime_that_lacks_a_version(lab):
    newer = "GLIBCXX_3.4.32 { global: f; };"
    runtime = lab.library("libruntime.so", defines("f"), versions=newer)
    user = lab.library("op.so", calls("f"), runtime, ORIGIN)
    lab.library("libruntime.so", defines("f"), versions=newer.replace("32", "19"))
    (finding,) = from_log(lab.dlopen_error(user)).findings
    assert (finding.code, finding.confidence) == ("runtime-too-old", "certain")
    assert "GCC 13.2" in finding.evidence[-1].text


@pytest.mark.parametrize("content", ["x", "version https://git-lfs.github.com/spec/v1\n" * 3])
def test_a_damaged_file(lab, content):
    assert codes(from_log(lab.dlopen_error(lab.write("op.so", content))))[0] == "damaged-binary"


def test_static_thread_local_storage(lab):
    source = "__thread char big[1 << 20]; char *use(void) { return big; }"
    library = lab.library("op.so", source, "-ftls-model=initial-exec")
    (finding,) = from_log(lab.dlopen_error(library)).findings
    assert finding.code == "static-tls"
    assert lab.dlopen_error(library, LD_PRELOAD=library) is None
    script = f'{finding.fixes[-1].command}; printf %s "$LD_PRELOAD"'
    assert run("sh", "-c", script) == str(library)


def test_an_illegal_instruction(lab):
    log = lab.import_error(
        "import faulthandler, os; faulthandler.enable(); os.kill(os.getpid(), 4)"
    )
    assert codes(from_log(log)) == ["illegal-instruction"]


@pytest.mark.full
def test_a_type_that_two_pybind11_modules_register(lab):
    for name in ("one", "two"):
        body = 'py::class_<Shape>(m, "Shape");'
        lab.pybind11_module(lab.site / name, body, preamble="struct Shape {};")
    assert codes(from_log(lab.import_error("import one, two"))) == ["pybind11-conflict"]


@pytest.mark.parametrize("linker", ["bfd", "gold", pytest.param("lld-16", marks=pytest.mark.full)])
def test_undefined_references_are_one_finding(lab, linker):
    program = need(f"ld.{linker}")
    (lab.root / "ld").symlink_to(program)
    source = "".join(f"int f{n}();" for n in range(15))
    source += "int main() {" + "".join(f"f{n}();\n" for n in range(15)) + "}"
    first = from_log(compile_error(lab, source, f"-B{lab.root}")).findings[0]
    assert first.code == "missing-link"
    assert len(first.symbols) == len(first.lines) == 15


def test_a_library_that_the_linker_does_not_find(lab):
    log = compile_error(lab, "int main() {}", "-ltensorflow_framework")
    assert codes(from_log(log)) == ["library-not-found"]


def test_archives_that_share_an_object_and_are_linked_whole(lab):
    part = lab.compile("part.o", defines("f"), "-c")
    archives = [lab.root / "liba.a", lab.root / "libb.a"]
    for archive in archives:
        run(need("ar"), "rcs", archive, part)
    flags = ["-Wl,--whole-archive", *archives, "-Wl,--no-whole-archive"]
    assert codes(from_log(compile_error(lab, "int main() {}", *flags))) == [
        "duplicate-registration"
    ]


COMPILERS = ["g++", pytest.param("clang++-16", marks=pytest.mark.full)]
SOURCES = {
    "a moved header": ('#include "tensorflow/stream_executor/stream.h"', [], ["header-drift"]),
    "a lost member": (
        "namespace tensorflow { struct Status {}; }\nauto s = tensorflow::Status::OK();",
        [],
        ["header-drift"],
    ),
    "an old standard": (
        "#include <memory>\nstd::optional<int> x;",
        ["-std=c++14"],
        ["cxx-standard"],
    ),
    "a fatal log": (
        "void LOG(int); int FATAL;\nint f(int x) { if (x) return 1;\nLOG(FATAL); } // -O0",
        ["-Werror=return-type"],
        ["debug-build"],
    ),
    "no include folder": ("#include <torch/extension.h>", [], ["build-tool"]),
    "a typo": ("int main() { return cout; }", [], []),
    "a header of the user's": ('#include "mine.h"', [], []),
}


@pytest.mark.parametrize("compiler", COMPILERS)
@pytest.mark.parametrize("kind", SOURCES)
def test_compile_errors(lab, compiler, kind):
    source, flags, expected = SOURCES[kind]
    assert codes(from_log(compile_error(lab, source, *flags, compiler=compiler))) == expected


def test_a_class_that_is_only_declared_needs_its_header(lab):
    log = compile_error(lab, "namespace arrow { class Table; }\nint f(arrow::Table& t) { t.g(); }")
    assert from_log(log).findings[0].fixes[0].text.startswith("include the header")


def test_an_abseil_header_that_the_host_leaves_out(lab):
    log = compile_error(lab, '#include "absl/container/node_hash_set.h"', "-nostdinc")
    (finding,) = from_log(log).findings
    assert finding.fixes[0].command == "abifit host tensorflow"


@pytest.mark.full
def test_msvc_objects_for_two_c_runtimes(lab):
    objects = []
    for runtime in ("MD_DynamicRelease", "MT_StaticRelease"):
        source = f'#pragma detect_mismatch("RuntimeLibrary", "{runtime}")\n'
        objects.append(lab.root / f"{runtime}.obj")
        target = "--target=x86_64-pc-windows-msvc"
        run(need("clang-16"), target, "-c", lab.write("x.c", source), "-o", objects[-1])
    log = failure(need("lld-link-16"), "/dll", "/noentry", *objects, cwd=lab.root)
    assert codes(from_log(log)) == ["msvc-link"]


@pytest.mark.full
def test_javac_on_generated_bindings_and_on_other_code(lab):
    generated = lab.write("src/gen/A.java", "class A { TF_TString_Type type; }")
    (finding,) = from_log(failure(need("javac"), generated)).findings
    assert "abifit bindings audit" in finding.fixes[0].command
    assert not from_log(failure(need("javac"), lab.write("B.java", "class B { Lst x; }"))).findings


@pytest.mark.parametrize(
    "code", ["import nowhere", "1 / 0", "import os; os.nothing", "open('/no.so')"]
)
def test_an_ordinary_python_error_is_not_native(lab, code):
    result = abifit.explain(text=lab.import_error(code))
    assert (result.findings, result.outcome) == ((), "not-native")


def test_a_message_that_a_traceback_only_quotes_is_no_failure(lab):
    script = lab.write("app.py", 'print("undefined symbol: _ZN3c105ErrorD2Ev", 1 / 0)')
    assert not from_log(failure(lab.prefix / "bin/python", script)).findings


def test_a_forgotten_include_is_not_an_old_standard(lab):
    assert not from_log(compile_error(lab, "#include <cstdio>\nstd::optional<int> x;")).findings


def test_cxx_that_is_linked_as_c_is_not_an_old_runtime(lab):
    library = lab.library("libhost.so", HOST + "\nstd::string text(9, 'x');")
    source = USER + "int main() { return use(); }"
    file = lab.compile("main.o", source, "-c")
    log = failure(need("gcc"), file, library, "-o", lab.root / "out")
    assert codes(from_log(log)) == ["missing-link"]


def test_a_library_that_is_left_out_comes_before_the_string_abi(lab):
    source = USER.replace("c10", "mine") + "int main() {}"
    assert codes(from_log(compile_error(lab, source)))[:2] == ["missing-link", "cxx11-abi"]


def test_openmp_that_is_not_linked(lab):
    log = compile_error(lab, "#include <omp.h>\nint main() { return omp_get_thread_num(); }")
    (finding,) = from_log(log).findings
    assert "-fopenmp" in finding.fixes[0].text


def test_a_suspicion_of_check_does_not_displace_what_the_name_shows(lab):
    source = USER.replace("lookup", "DeviceTypeName")
    log = lab.dlopen_error(lab.library("op.so", source, "-D_GLIBCXX_USE_CXX11_ABI=0"))
    assert codes(abifit.explain(text=log))[0] == "cxx11-abi"


def test_the_linker_is_quoted_and_not_its_driver(lab):
    twice = [lab.compile(f"{n}.o", defines("f"), "-c") for n in "ab"]
    assert "multiple definition" in from_log(compile_error(lab, "int main() {}", *twice)).error.text


def test_a_binary_is_no_log(lab):
    with pytest.raises(abifit.AbifitError, match="abifit check"):
        abifit.explain(lab.library("op.so"))
