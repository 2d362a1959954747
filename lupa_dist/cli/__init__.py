"""The `lupa-dist` command. Exit status: 0 done, 1 a declared gate failed, 2 bad usage or input, 3 the run failed."""

from __future__ import annotations

import importlib
import io
import os
import pkgutil
import signal
import sys
import warnings
from collections.abc import Sequence
from typing import Any, NoReturn

import click

from lupa_dist.cli import commands
from lupa_dist.errors import AvisoLupa, ErrorEjecucion, ErrorLupa, Stopped, did_you_mean
from lupa_dist.version import __version__

GATE_FAILED, BAD_INPUT, RUN_FAILED, INTERRUPTED = 1, 2, 3, 130


class _Commands(click.Group):
    """Loads a command's module only when it is needed."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return [module.name for module in pkgutil.iter_modules(commands.__path__)]

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command:
        if cmd_name not in (names := self.list_commands(ctx)):
            raise click.UsageError(f"No command is called {cmd_name!r}. {did_you_mean(cmd_name, names)}")
        command: click.Command = importlib.import_module(f"{commands.__name__}.{cmd_name}").command
        return command


@click.group(cls=_Commands, invoke_without_command=True, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(__version__, prog_name="lupa-dist")
@click.pass_context
def app(context: click.Context) -> None:
    """Profile, check and clean tables of any size, on Dask or Spark."""
    if context.invoked_subcommand is None:
        click.echo(context.get_help())


def run(arguments: Sequence[str] | None = None) -> int:
    """Run a command and give its exit status. A command fails a gate with `click.exceptions.Exit(GATE_FAILED)`."""
    try:
        with warnings.catch_warnings():
            warnings.showwarning = _show_warning
            status = app.main(arguments, prog_name="lupa-dist", standalone_mode=False)
    except click.ClickException as error:
        return _fail(error.format_message(), BAD_INPUT)
    except click.Abort as abort:
        stop = abort.__context__
        return _fail("Interrupted.", stop.status if isinstance(stop, Stopped) else INTERRUPTED)
    except ErrorLupa as error:
        return _fail(str(error), RUN_FAILED if isinstance(error, ErrorEjecucion) else BAD_INPUT)
    except Exception as error:
        if os.environ.get("LUPA_DEBUG"):
            raise
        cause = type(error).__name__ + (f" ({error.strerror})" if isinstance(error, OSError) and error.strerror else "")
        return _fail(f"The run failed with {cause}. Set LUPA_DEBUG=1 to see it; its text may quote data.", RUN_FAILED)
    return status if isinstance(status, int) else 0


def main() -> NoReturn:
    signal.signal(signal.SIGTERM, _stop)
    if signal.getsignal(signal.SIGINT) is signal.default_int_handler:
        signal.signal(signal.SIGINT, _stop)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    sys.exit(run())


def _stop(number: int, _: object) -> NoReturn:
    """A scheduler's request to stop unwinds as Ctrl-C does. A second SIGTERM ends the process at once."""
    if number == signal.SIGTERM:
        signal.signal(number, signal.SIG_DFL)
    raise Stopped(number)


def _fail(message: str, status: int) -> int:
    click.echo(f"Error: {' '.join(message.splitlines())}", err=True)
    return status


def _show_warning(message: Warning | str, category: type[Warning], *where: Any, **more: Any) -> None:
    if issubclass(category, AvisoLupa):
        click.echo(f"Notice: {message}", err=True)
