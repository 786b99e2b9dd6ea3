"""Driving an engine by hand."""

from stream_al.config import StreamSettings
from stream_al.engines import Streams
from stream_al.errors import RefusedError
from stream_al.messages import FeatureEvent, Label, LabelRequest, Prediction, moment

START = 1_772_431_200


class Driver:
    """One stream, with a store that it can be saved to and restarted from."""

    def __init__(self, **settings):
        self.settings = StreamSettings(**settings)
        self.store = {}
        self.outputs = []
        self.restart(save=False)

    @property
    def engine(self):
        return self.streams.engine("s")

    def save(self):
        records = self.streams.save("s")
        self.store = {name: record for name, record in (self.store | records).items() if record is not None}
        return records

    def restart(self, save=True):
        if save:
            self.save()
        self.streams = Streams(lambda _: self.settings)
        self.streams.restore("s", self.store)

    def feed(self, events, truth=None):
        """With `truth`, each request is answered at once."""
        for result in self.engine.observe(events):
            self.outputs += [result.reason] if isinstance(result, RefusedError) else result
            for output in result if truth and not isinstance(result, RefusedError) else ():
                if isinstance(output, LabelRequest):
                    self.label(output.id, truth[output.id])

    def row(self, case_id=None, second=None, **features):
        timestamp = None if second is None else moment(START + second)
        self.feed([FeatureEvent(stream="s", id=case_id, timestamp=timestamp, features=features)])
        return self.sent(Prediction)[-1]

    def label(self, case_id, label, **more):
        outputs = self.engine.label(Label(stream="s", id=case_id, label=label, **more))
        self.outputs += outputs
        return outputs[0] if outputs else None

    def sent(self, kind):
        return [output for output in self.outputs if isinstance(output, kind)]
