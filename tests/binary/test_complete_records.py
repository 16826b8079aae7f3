"""A check gives the same report from stored records as from the files."""

import json
import os
import re
from pathlib import Path
from unittest.mock import patch

import pytest
from snapshots.machine import glibc_only
from snapshots.scenarios import SCENARIOS, BareLab
from support import handmade, hostile
from support.lab import ORIGIN, calls, codes, defines, only
from support.macos import HERE, Mac
from support.records import same_from_records
from support.tools import need, run, tensorflow, x86_64_only
from support.windows import WindowsLab

import abifit
from abifit._binary import BinaryError, BinaryStore, open_binary
from abifit._binary.complete import FORMAT, CompleteRecords
from abifit._binary.facts import FACTS
from abifit._binary.model import TABLES, Headers
from abifit._binary.store import records_from
from abifit._hosts.records import complete_record

# These read the files: to hash them, and for the few virtual tables that a plug-in derives from.
NEED_THE_FILES = {"file-clobber", "layout-mismatch"}


def scenarios():
    """Each cause's first is in the quick tier."""
    for code, builds in SCENARIOS.items():
        for number, build in enumerate(() if code in NEED_THE_FILES else builds):
            marks = [pytest.mark.full] if number else []
            marks += [x86_64_only] if code == "illegal-instruction" else []
            yield pytest.param(code, build, marks=marks, id=build.__name__)


@glibc_only
@pytest.mark.parametrize(("code", "build"), list(scenarios()))
def test_every_cause(tmp_path, code, build):
    lab = BareLab(tmp_path)
    # A scenario may set the loader's variables.
    with patch.dict(os.environ):
        arguments = build(lab) or ()
        if any(str(word).startswith("--") for word in arguments):
            pytest.skip("it is about an option of the command line")
        report = same_from_records(lab, *arguments, python=lab.prefix)
    assert code in [finding.code for finding in report.findings]


def test_a_healthy_package_with_a_program_and_symbol_versions(lab):
    versions = "V1 { global: old; }; V2 { global: new; } V1;"
    library = lab.library(lab.site / "big/libbig.so", defines("old", "new"), versions=versions)
    lab.module(lab.site / "big/_ext", calls("old", "new"), library, ORIGIN)
    lab.compile(lab.site / "big/tool", calls("new") + defines("main"), library, ORIGIN)
    lab.install("big", init="from . import _ext")
    report = same_from_records(lab, python=lab.prefix)
    assert report.ok and len(report.binaries) == 3


def test_a_table_that_is_damaged(lab):
    library = lab.library("libx.so", defines("one"), "-Wl,--hash-style=sysv")
    op = lab.library("op.so", calls("one"), library, ORIGIN)
    library.write_bytes(hostile.with_cyclic_chains(library.read_bytes()))
    assert codes(same_from_records(lab, op)) == ["damaged-binary"]


@pytest.mark.parametrize("content", [handmade.macho(), handmade.pe()], ids=["Mach-O", "PE"])
def test_a_store_needs_no_file(lab, content):
    path = str(lab.root / "libsample")
    Path(path).write_bytes(content)
    read, records = open_binary(path), CompleteRecords({path: complete_record(path)})
    expected = {name: getattr(read, name) for name in (*Headers.__annotations__, *TABLES)}
    exports = {name: (read.exports(name), read.forward(name)) for name in ("one", "two", "#1")}
    names = read.exported_names()
    os.remove(path)
    with records_from(records):
        stored = BinaryStore().get(path)
        assert isinstance(BinaryStore("Linux").open(path), BinaryError)
    assert {name: getattr(stored, name) for name in expected} == expected
    assert {name: (stored.exports(name), stored.forward(name)) for name in exports} == exports
    assert sorted(stored.exported_names()) == sorted(names)


def test_a_record_that_cannot_be_used_is_no_fault_of_the_binary(lab):
    op = str(lab.library("op.so"))
    whole = json.loads(complete_record(op))
    partial = {**whole, "slices": {"any": {"headers": whole["slices"]["any"]["headers"]}}}
    for text, fault in (
        (json.dumps({**whole, "format": FORMAT + 1}), "another release"),
        (json.dumps(partial), "not complete"),
        (json.dumps(whole)[:-9], "damaged"),
    ):
        refused = pytest.raises(abifit.AbifitError, match=f"record of .*op.so .*{fault}")
        with records_from(CompleteRecords({op: text})), refused:
            abifit.check(op)


def test_every_fact_is_in_a_record_and_a_new_one_changes_the_format(lab):
    facts = json.loads(complete_record(str(lab.library("op.so"))))["slices"]["any"]
    sources = (path.read_text() for path in Path(abifit.__file__).parent.rglob("*.py"))
    declared = re.findall(r"(?m)^@(?:fact|search_by_ending)$", "".join(sources))
    assert len(declared) == len(FACTS) and set(FACTS) < set(facts)
    # If this fails, raise FORMAT, and put the new numbers here.
    assert (FORMAT, len(facts), len(Headers.__annotations__)) == (5, 56, 24)


@pytest.mark.full
@pytest.mark.parametrize("fixups", ["-fixup_chains", "-no_fixup_chains"])
def test_macos_with_a_fat_module(lab, fixups):
    mac = Mac(lab, fixups)
    inner = mac.dylib("ext-tree/ext/libinner.dylib", defines("moved"))
    outer = mac.dylib("ext-tree/ext/libouter.dylib", defines("moved"))
    halves = [
        mac.module(calls("moved"), outer, *HERE, place="arm64.so"),
        mac.module(calls("only_here"), place="x86_64.so", cpu="x86_64"),
    ]
    mac.dylib("ext-tree/ext/libouter.dylib", "", "-reexport_library", inner, *HERE)
    run(need("llvm-lipo-16"), "-create", *halves, "-output", mac.module())
    wheel = lab.wheel("ext", init="from . import _ext", tag="cp311-cp311-macosx_11_0_universal2")
    assert only(same_from_records(lab, wheel)).symbols == ("only_here",)


@pytest.mark.full
@pytest.mark.parametrize("wanted", ["moved", "by_number @5 NONAME", "gone"])
def test_windows_with_forwards_and_ordinals(lab, wanted):
    windows = WindowsLab(lab)
    windows.dll("ext-tree/ext/inner.dll", ["moved"])
    exports = ["moved=inner.moved", "by_number,@5,NONAME"]
    windows.dll("ext-tree/ext/outer.dll", ["by_number"], exports=exports)
    windows.module(lab.root / "ext-tree/ext/_ext", {"outer.dll": [wanted]})
    wheel = lab.wheel("ext", init="from . import _ext", tag="cp311-cp311-win_amd64")
    assert same_from_records(lab, wheel).ok == (wanted != "gone")


@pytest.mark.full
def test_a_pybind11_type_that_another_registry_has(lab):
    types = "namespace geometry { struct Point {}; }"
    point = 'py::class_<geometry::Point>(m, "Point");'
    lab.pybind11_module(lab.site / "host/_ext", point, preamble=types)
    origin = 'm.def("origin", [] { return geometry::Point(); });'
    other = '-DPYBIND11_COMPILER_TYPE="other"'
    lab.pybind11_module(lab.site / "ext/_ext", origin, other, preamble=types)
    lab.install("host", init="from . import _ext")
    lab.install("ext", init="import host\nfrom . import _ext", requires=["host"])
    assert only(same_from_records(lab, python=lab.prefix)).code == "pybind11-conflict"


@pytest.mark.slow
def test_tensorflow_with_the_wrong_tensorflow_text():
    beside = ("tensorflow-hub==0.15.0", "setuptools==69.5.1")
    prefix = tensorflow("2.14.0", *beside, no_deps=("tensorflow-text==2.18.1",))
    report = abifit.check(python=prefix)
    records = {binary.path: complete_record(binary.path) for binary in report.binaries}
    with records_from(CompleteRecords(records)):
        assert abifit.check(python=prefix) == report and not report.ok
