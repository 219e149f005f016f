"""The `lenscast` command."""

from __future__ import annotations

import os
import sys
import warnings
from typing import NoReturn

import click

from .. import __version__
from .._errors import Error
from .capture import capture
from .common import report
from .datasets import check, generate, merge, preview
from .doctor import doctor
from .ros import ros
from .serve import serve
from .status import metrics, status
from .view import view


@click.group(
    commands=[serve, capture, view, ros, generate, preview, merge, check, doctor, status, metrics],
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
    invoke_without_command=True,
)
@click.version_option(__version__, message="lenscast %(version)s")
@click.pass_context
def lenscast(context: click.Context) -> None:
    """Render images of 3D scenes with depth, masks and other labels."""
    if context.invoked_subcommand is None:
        click.echo(context.get_help())


def main() -> NoReturn:
    warnings.showwarning = lambda message, *_, **__: report(f"warning: {message}")
    try:
        sys.exit(lenscast.main(prog_name="lenscast", standalone_mode=False))
    except click.ClickException as error:
        report(error.format_message())
        sys.exit(error.exit_code)
    except click.Abort:
        sys.exit(130)
    except Error as error:
        report(error)
    except OSError as error:
        report(f"{os.fsdecode(error.filename)}: {error.strerror}" if error.filename else error)
    sys.exit(1)
