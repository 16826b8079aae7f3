"""What `abifit check` prints, and how it refuses."""

import json
import os
import pty
import subprocess
import sys
import tarfile
import zipfile
from importlib.resources import files

import jsonschema
import pytest
from click.testing import CliRunner
from support.lab import ORIGIN, cli, cli_json

import abifit
from abifit._cli import cli as command_group
from abifit._render.signatures import contrasted

SCHEMA = json.loads(files("abifit").joinpath("report.schema.json").read_text())


@pytest.fixture
def op(lab):
    host = lab.library("libhost.so", "namespace lib { void configure(int, bool) {} }")
    return lab.library(
        "op.so",
        "namespace lib { void configure(int); } void use() { lib::configure(1); }",
        host,
        ORIGIN,
    )


def test_the_text_marks_what_differs(lab, op):
    done = cli("check", op, "--python", lab.prefix)
    assert done.returncode == 1
    # The library's path goes on a line of its own if the folder's name is long.
    lines = (
        line.removesuffix(f"{lab.root}/libhost.so").rstrip() for line in done.stdout.splitlines()
    )
    assert list(filter(None, lines))[:5] == [
        "error[host-version]: op.so was built for another release of libhost.so",
        "  needs        lib::configure(int)  op.so",
        "  library has  lib::configure(int, bool)",
        "                                 ^^^^^^",
        "  fix          rebuild it against the headers and libraries of libhost.so",
    ]


def test_a_healthy_environment_gets_one_line(lab):
    lab.module(lab.site / "ext/_ext")
    done = cli("check", "--python", lab.prefix)
    assert (done.returncode, done.stderr) == (0, "")
    assert done.stdout.startswith("no errors: checked 1 binary in")
    assert done.stdout.count("\n") == 1


def test_json_is_valid_and_is_what_the_api_returns(lab, op):
    printed = cli_json("check", op, "-v", "--python", lab.prefix)
    jsonschema.validate(printed, SCHEMA)
    assert printed == lab.check(op, trace=True).to_dict()
    assert set(printed["findings"][0]) == set(SCHEMA["$defs"]["finding"]["properties"])
    assert set(printed["binaries"][0]) == set(SCHEMA["$defs"]["binary"]["properties"])


def test_verbose_shows_the_tree_and_where_it_looked(lab):
    op = lab.library("op.so", "", lab.library("away/libgone.so"), ORIGIN)
    text = cli("check", op, "-v", "--python", lab.prefix).stdout
    assert "|-- libgone.so  not found" in text
    assert f"PATH of op.so: {lab.root} (not there)" in text
    assert "ld.so.cache: /etc/ld.so.cache (not listed)" in text


@pytest.mark.parametrize(("variables", "coloured"), [({}, True), ({"NO_COLOR": "1"}, False)])
def test_colour_on_a_terminal(lab, op, variables, coloured):
    ours, theirs = pty.openpty()
    command = [sys.executable, "-m", "abifit", "check", op, "--python", lab.prefix]
    subprocess.run(
        command, stdout=theirs, env={**os.environ, "TERM": "xterm", **variables}, check=False
    )
    text = os.read(ours, 1 << 16)
    os.close(ours), os.close(theirs)
    assert b"host-version" in text
    assert (b"\x1b[" in text) == coloured


def test_long_names_keep_the_part_that_differs():
    common = (
        "std::map<std::vector<int, std::allocator<int>>, some::very::long::Name<with, arguments>>"
    )
    sides = contrasted(
        f"f({common}, {common}, old::Status)", f"f({common}, {common}, fresh::Status)", 60
    )
    for spans, word in zip(sides, ("old::", "fresh::"), strict=True):
        assert len("".join(text for text, _ in spans)) <= 60
        assert [text for text, differs in spans if differs] == [word]


def test_names_from_binaries_cannot_drive_the_terminal(lab):
    op = lab.library("op.so", "", lab.library("away/libx.so", soname="lib\x1b[2Jx\udcff.so"))
    text = cli("check", op, "-v", "--python", lab.prefix).stdout
    assert "\x1b" not in text
    assert "lib\\x1b[2Jx" in text


def test_a_closed_pipe_is_no_error(lab, op):
    reader, writer = os.pipe()
    os.close(reader)
    command = [sys.executable, "-m", "abifit", "check", op, "--python", lab.prefix]
    done = subprocess.run(command, stdout=writer, stderr=subprocess.PIPE, check=False)
    os.close(writer)
    assert (done.returncode, done.stderr) == (1, b"")


def make_bad_inputs(lab):
    lab.module("ext-tree/ext/_ext")
    whole = lab.wheel("ext").read_bytes()
    (lab.root / "half-1-py3-none-any.whl").write_bytes(whole[: len(whole) // 2])
    (lab.root / "rot-1-py3-none-any.whl").write_bytes(whole[:400] + bytes(200) + whole[600:])
    for name, member, content in (
        ("up", "../escaped.so", b"x"),
        ("bomb", "zeros", bytes(300 << 20)),
    ):
        with zipfile.ZipFile(
            lab.root / f"{name}-1-py3-none-any.whl", "w", zipfile.ZIP_DEFLATED, compresslevel=1
        ) as archive:
            archive.writestr("x-1.dist-info/WHEEL", "")
            archive.writestr(member, content)
    with tarfile.open(lab.root / "link.tar", "w") as archive:
        link = tarfile.TarInfo("libx.so")
        link.type, link.linkname = tarfile.SYMTYPE, "../../outside"
        archive.addfile(link)
    lab.wheel("ext", tag="cp311-cp311-pyodide_2024_0_wasm32")
    (lab.root / "loop.so").symlink_to("loop.so")
    os.mkfifo(lab.root / "pipe.so")
    (lab.root / "empty").mkdir()
    (lab.root / "moved/bin").mkdir(parents=True)
    (lab.root / "moved/bin/python").symlink_to("/gone/python3")


def in_a_child(*arguments):
    done = cli("check", *arguments)
    return done.returncode, done.stdout, done.stderr


def in_this_process(*arguments):
    done = CliRunner().invoke(command_group, ["check", *arguments])
    return done.exit_code, done.stdout, done.stderr


@pytest.mark.parametrize(
    "start", [in_this_process, pytest.param(in_a_child, marks=pytest.mark.full)]
)
def test_bad_input_gets_one_line_and_status_2(lab, monkeypatch, start):
    make_bad_inputs(lab)
    monkeypatch.chdir(lab.root)
    monkeypatch.setenv("VIRTUAL_ENV", str(lab.prefix))
    lab.install("requests")
    for arguments, words in {
        "missing/op.so": "no such file",
        "loop.so": "too many levels",
        "pipe.so": "not a regular file",
        "reqests": "did you mean requests?",
        "requests.nothing": "no module named",
        "./empty": "no library, program or wheel",
        "half-1-py3-none-any.whl": "truncated",
        "rot-1-py3-none-any.whl": "truncated",
        "up-1-py3-none-any.whl": "points outside",
        "bomb-1-py3-none-any.whl": "the limit",
        "ext-1.0-cp311-cp311-pyodide_2024_0_wasm32.whl": "is for pyodide",
        "--host link.tar": "points outside",
        "--host ./empty": "no library in it",
        "--python empty": "no Python environment in empty",
        "--python nowhere": "no such interpreter",
        "--python moved": "broken link",
        "--python /bin/sh": "not a Python interpreter",
    }.items():
        status, stdout, stderr = start(*arguments.split())
        assert (status, stdout, stderr.count("\n")) == (2, "", 1), arguments
        assert words in stderr, arguments
    assert not list(lab.root.rglob("escaped.so")) + list(lab.root.rglob(".partial-*"))


def test_one_bad_file_among_many_is_a_finding(lab):
    lab.module(lab.site / "ext/_ext")
    (lab.site / "ext/libloop.so").symlink_to("libloop.so")
    (lab.site / "ext/folder").symlink_to(".")
    os.mkfifo(lab.site / "ext/libpipe.so")
    report = lab.check()
    assert [(f.code, len(f.objects)) for f in report.findings] == [("damaged-binary", 2)]
    assert [binary.loads for binary in report.binaries] == [True, False, False]


def test_the_public_api_is_all_there():
    for name in abifit.__all__:
        value = getattr(abifit, name)
        assert value.__name__ == name
        # A dataclass with no docstring gets its signature for one.
        assert value.__doc__ and not value.__doc__.startswith(f"{name}("), name
