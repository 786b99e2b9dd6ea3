import argparse
import logging

from stream_al.cli import study
from stream_al.cli.options import Options
from stream_al.cli.progress import progress
from stream_al.studies.findings import of_plan
from stream_al.studies.plan import PlanSettings, plan

log = logging.getLogger(__name__)


def configure(parser: argparse.ArgumentParser) -> None:
    study.add_arguments(parser, PlanSettings)


def run(args: argparse.Namespace) -> None:
    options = Options(args)
    settings = options.section(PlanSettings)
    data, stream_settings = study.read(args, options, settings)
    if data.shift_size not in (None, settings.shift_size) and not options.said("shift_size"):
        log.warning(
            "planning for shifts of %s cases; the file has about %s in 8 hours, which --shift-size can set",
            settings.shift_size,
            data.shift_size,
        )
    with progress("planning") as advance:
        result = plan(data, settings, stream_settings, advance)
    study.show(args, result, of_plan(result))
