"""The options and the exit status of `abifit check`."""

from __future__ import annotations

import os
import sys
from typing import TYPE_CHECKING

import click

from ..._console.options import (
    driver_option,
    file_options,
    formats_option,
    gpu_option,
    platform_option,
    python_option,
)
from ..._console.output import fail, pen, show
from ..._console.progress import working

if TYPE_CHECKING:
    from .result import FailOn

_FORMATS = ("text", "json", "markdown", "github", "sarif", "html")


def _files_to_save(
    ctx: click.Context, option: click.Parameter, values: tuple[str, ...]
) -> dict[str, str]:
    """Each file's format."""
    formats: dict[str, str] = {}
    for name, _, file in (value.partition("=") for value in values):
        from ..._files.ownership import is_same_file

        name, file = name.lower(), os.path.expanduser(file)
        if name not in _FORMATS or not file:
            raise click.BadParameter(f"write FORMAT=FILE, with one of {', '.join(_FORMATS)}", ctx)
        if file == "-":
            raise click.BadParameter(f"`-` is no file: to print it, use --format {name}", ctx)
        file = next((other for other in formats if is_same_file(file, other)), file)
        if formats.setdefault(file, name) != name:
            raise click.BadParameter(
                f"{file} is named for both {formats[file]} and {name}: give each its own file", ctx
            )
    return formats


@click.command(short_help="Say whether native code will load, why not, and what fixes it.")
@click.argument("targets", metavar="[TARGET]...", nargs=-1)
@click.option(
    "--host",
    "hosts",
    metavar="HOST",
    multiple=True,
    help="Check against this in place of what is installed: a name, wheel, folder, archive,"
    " library or requirement such as tensorflow-cpu==2.14.0. Repeatable: give several releases"
    " to check against each one.",
)
@python_option
@file_options
@click.option(
    "--each", is_flag=True, help="Take each TARGET as a file for -r, and check it by itself."
)
@click.option(
    "--image",
    metavar="IMAGE",
    help="Check a container image: a `docker save` archive, an OCI layout, or the name of a local"
    " Docker or Podman image. --platform also takes linux/arm64 and the like.",
)
@click.option(
    "--root",
    metavar="DIR",
    help="Check for the machine whose files are in this folder: an unpacked container image or a"
    " sysroot.",
)
@platform_option
@gpu_option
@driver_option
@click.option(
    "--verify", is_flag=True, help="Also really load each binary and import each package."
)
@click.option(
    "--timeout",
    type=click.FloatRange(0, 86400, min_open=True),
    default=60,
    show_default=True,
    metavar="SECONDS",
    help="The time that --verify gives each load or import.",
)
@click.option(
    "--ignore",
    metavar="CODE[,KEY=VALUE]...",
    multiple=True,
    help="Accept the findings of this code. The keys are distribution, object, host and, last,"
    " reason. Repeatable.",
)
@click.option(
    "--fail-on",
    type=click.Choice(["error", "warning", "note", "never"], case_sensitive=False),
    help="The least severe finding that makes the exit status 1. Default: error.",
)
@click.option(
    "--config",
    metavar="FILE",
    default=".",
    help="Read [tool.abifit] from this file. Default: the nearest pyproject.toml that has it.",
)
@click.option("--no-config", is_flag=True, help="Read no [tool.abifit].")
@formats_option(*_FORMATS[2:])
@click.option(
    "--save",
    "copies",
    metavar="FORMAT=FILE",
    multiple=True,
    callback=_files_to_save,
    help="Also write the result to a file, as in html=report.html. Repeatable.",
)
@click.option(
    "-v", "--verbose", is_flag=True, help="Show each load as a tree, and findings with every fix."
)
def check(
    targets: tuple[str, ...],
    hosts: tuple[str, ...],
    python: str | None,
    requirements: tuple[str, ...],
    no_deps: bool,
    extras: tuple[str, ...],
    groups: tuple[str, ...],
    python_version: str | None,
    each: bool,
    image: str | None,
    root: str | None,
    platform: str | None,
    gpus: tuple[str, ...],
    driver: str | None,
    verify: bool,
    timeout: float,
    ignore: tuple[str, ...],
    fail_on: FailOn | None,
    config: str,
    no_config: bool,
    output_format: str,
    copies: dict[str, str],
    verbose: bool,
) -> None:
    """Say whether native code will load, why not, and what fixes it.

    A TARGET is an installed package, an import name, a binary, a wheel, a requirement or a folder.
    With none, the whole environment is checked. Nothing is run, unless you pass --verify.
    """
    if each:
        targets, requirements = (), (*requirements, *targets)
    with working() as progress:
        from .formats import formatted
        from .passed_over import IncompleteCheck
        from .run import check as run

        inputs = [os.path.expanduser(words) for words in (*targets, *hosts, *requirements, config)]
        inputs += [image] if image else []
        if copies:
            from .saving import require_savable, save

            require_savable(copies, inputs)
        refusal = None
        try:
            report = run(
                *targets,
                hosts=hosts,
                python=python,
                requirements=requirements,
                no_deps=no_deps,
                extras=extras,
                groups=groups,
                python_version=python_version,
                each=each,
                image=image,
                root=root,
                platform=platform,
                gpus=gpus,
                driver=driver,
                verify=verify,
                timeout=timeout,
                trace=verbose,
                graph="html" in (output_format, *copies.values()),
                ignore=ignore,
                fail_on=fail_on,
                config=None if no_config else config,
                progress=progress,
            )
        except IncompleteCheck as error:
            report, refusal = error.report, str(error)
        if copies:
            save(report, copies, inputs, verbose=verbose)
    show(formatted(report, output_format, pen(), verbose=verbose))
    if refusal:
        fail(refusal)
    sys.exit(0 if report.ok else 1)
