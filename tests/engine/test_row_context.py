"""What a request tells a person about a row."""

from stream_al import Stream
from stream_al.messages import LabelRequest


def test_a_request_names_the_features_that_came_as_true_or_false():
    stream = Stream(budget="100%")
    for count in (0, 1, 0, 1, 0, 1, 0, 50):
        outputs = stream.row({"door": True, "guard": "false", "count": count})
    (request,) = (output for output in outputs if isinstance(output, LabelRequest))
    assert (request.context["flags"], request.features["door"]) == (["door", "guard"], 1)
    assert [each["name"] for each in request.context["standouts"]] == ["count"]
