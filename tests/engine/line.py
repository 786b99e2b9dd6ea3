"""A small line whose stops are made by hand."""

from stream_al import LabelRequest, Prediction, Stream, Verdict
from stream_al.messages import moment
from tests.engine.driving import START

MACHINES = ("depal", "wash", "fill", "label1", "label2", "pack")
FLOW = "depal > wash > (belt) > fill > label1|label2 > pack"
# The other machines' waits when a place fails, each with its seconds from the filler's stop.
WAVES = {
    "depal": [(-30, "wash", "lack"), (0, "fill", "lack")],
    "wash": [(-20, "depal", "tailback"), (0, "fill", "lack")],
    "belt": [(-10, "wash", "tailback"), (0, "fill", "lack")],
    "fill": [],
    "label1": [(0, "fill", "tailback")],
    "label2": [(0, "fill", "tailback")],
    "pack": [(-25, "label1", "tailback"), (-24, "label2", "tailback"), (0, "fill", "tailback")],
}


class Line:
    def __init__(self, **settings):
        self.settings = {"lead": "fill", "flow": FLOW, "budget": "0%", "warm_up": 0} | settings
        self.stream, self.outputs, self.now = Stream(**self.settings), [], START
        self.play([(0, machine, "productive") for machine in MACHINES])

    def play(self, reports):
        """Each report is seconds from now, a machine, a state and perhaps a code."""
        for seconds, machine, state, *code in sorted(reports, key=lambda report: report[0]):
            time = moment(self.now + seconds)
            self.outputs += self.stream.report(machine, state, time, code=code[0] if code else None)

    def stop(self, place, code=None, *, state="failure", seconds=60, label=None):
        """A stop that this place causes, long after the one before. Returns its prediction."""
        own = [] if place == "belt" else [(0 if place == "fill" else -50, place, state, code)]
        return self.stop_with([*own, *WAVES[place]], seconds=seconds, label=label)

    def stop_with(self, reports, *, seconds=60, label=None):
        for _ in range(20):  # The line's time follows small steps at once.
            self.now += 100
            self.play([(0, "fill", "productive")])
        self.now += 100
        restarts = [(seconds, machine, "productive") for machine in MACHINES]
        self.play([*reports, *restarts, (seconds + 15, "fill", "productive")])
        self.now += seconds + 15
        prediction = self.sent(Prediction)[-1]
        if label:
            self.label(prediction.id, label)
        return prediction

    def label(self, case_id, label):
        self.outputs += self.stream.label(case_id, label)

    def sent(self, kind):
        return [output for output in self.outputs if isinstance(output, kind)]

    def verdict(self, prediction):
        return next(each for each in reversed(self.sent(Verdict)) if each.id == prediction.id)

    def request(self, prediction):
        return next((each for each in self.sent(LabelRequest) if each.id == prediction.id), None)

    def restart(self, path):
        self.stream.save(path)
        self.stream = Stream.load(path, **self.settings)
