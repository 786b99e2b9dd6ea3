import argparse

from stream_al.cli import study
from stream_al.cli.options import Options
from stream_al.cli.terminal import progress
from stream_al.errors import StreamALError
from stream_al.offline.studies.compare import CompareSettings, check_names, compare
from stream_al.offline.studies.findings import of_comparison

COIN_FLAGS = ("budget", "warm_up", "bias", "floor", "weights", "ask_above")
MODE_FLAGS = {
    "pool": ("labels", "start_labels", "batch", "pool_size", "test_size"),
    "stream": ("cases", "chunk", *COIN_FLAGS),
}


def configure(parser: argparse.ArgumentParser) -> None:
    study.add_arguments(parser, CompareSettings, *COIN_FLAGS)


def run(args: argparse.Namespace) -> None:
    options = Options(args)
    settings = options.section(CompareSettings)
    for mode, flags in MODE_FLAGS.items():
        if mode != settings.mode and (given := [flag for flag in flags if flag in args]):
            raise StreamALError(f"--{given[0].replace('_', '-')} needs --mode {mode}")
    check_names(settings, options.stream(None))
    data, stream_settings = study.read(args, options, settings)
    with progress("comparing") as advance:
        result = compare(data, settings, stream_settings, advance)
    study.show(args, result, of_comparison(result))
