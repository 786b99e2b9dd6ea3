import argparse

from stream_al.cli import study
from stream_al.cli.options import Options
from stream_al.cli.terminal import progress
from stream_al.offline.studies.findings import of_plan
from stream_al.offline.studies.plan import PlanSettings, plan


def configure(parser: argparse.ArgumentParser) -> None:
    study.add_arguments(parser, PlanSettings, "ask_above")


def run(args: argparse.Namespace) -> None:
    options = Options(args)
    settings = options.section(PlanSettings)
    data, stream_settings = study.read(args, options, settings)
    with progress("planning") as advance:
        result = plan(data, settings, stream_settings, advance)
    study.show(args, result, of_plan(result))
