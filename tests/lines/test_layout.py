import pytest

from stream_al import Stream, StreamALError
from stream_al.layout import Layout


def test_twins_loops_and_silent_places():
    layout = Layout.parse(["unpack > wash > (belt 1) > fill > label1|label2 > pack", "Unpack>cratewash>pack"])
    assert layout.places == ("unpack", "wash", "belt 1", "fill", "label1", "label2", "cratewash", "pack")
    assert layout.silent == {"belt 1"}
    assert layout.twins("label2") == ["label1"]
    assert layout.neighbours("pack", upstream=True) == ["label1", "label2", "cratewash"]
    assert layout.neighbours("unpack", upstream=False) == ["wash", "cratewash"]


def test_a_plain_flow_is_the_same_as_machines():
    assert Layout.parse(["a > b -> c"]) == Layout.chain(["a", "b", "c"])


def test_goods_may_go_round():
    assert Layout.parse(["a > b > c > a"]).places == ("a", "b", "c")


@pytest.mark.parametrize(
    ("flow", "problem"),
    [
        (["fill"], "two places or more"),
        (["wash > > fill"], "empty place"),
        (["wash > fill |"], "empty place"),
        (["wash > (belt > fill"], "brackets go around one whole place"),
        (["wash > (belt 1|belt 2) > fill"], "brackets go around one whole place"),
        (["wash < fill > pack"], "no name of a place"),
        (["wash > fill > fill"], "cannot feed itself"),
        (["fill > label|Label"], "side by side with itself"),
        (["(belt) > fill", "belt > pack"], "once with brackets and once without"),
        (["wash > pack"], "'fill' is not in the flow"),
        (["wash > (fill)"], "must report"),
        (["wash > fill", "fil > pack"], "is a name misspelt"),
        ([" > ".join(["fill", *map(str, range(64))])], "at most 64 machines"),
    ],
)
def test_a_layout_that_cannot_be_meant_is_refused(flow, problem):
    with pytest.raises(StreamALError, match=problem):
        Stream(lead="fill", flow=flow)
