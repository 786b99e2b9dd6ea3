"""A name means the same, whichever way it comes in."""

import json
import unicodedata

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from stream_al import Stream, StreamALError
from stream_al.config import StreamSettings
from stream_al.errors import RefusedError
from stream_al.inputs import Decoder, InputSettings, RawRecord
from stream_al.messages import adapter, moment
from stream_al.names import fold, spelling
from stream_al.web.console.api import LabelSubmission
from tests.engine.driving import START, Driver

DECOMPOSED = unicodedata.normalize("NFD", "Füller")
LOOK_ALIKES = ["Füller", DECOMPOSED, "Fü\u200bller", "Füller\0\0", "\ufeff FÜLLER ", "Fu\u200d\u0308ller"]


def through_python(values):
    stream = Stream(budget="100%")
    for number, value in enumerate(values):
        stream.label(stream.row({"a": number})[0].id, value)
    return stream.status().classes


def through_messages(read, values):
    driver = Driver(budget="100%")
    for number, value in enumerate(values):
        case_id = driver.row(a=number).id
        driver.label(case_id, read({"stream": "s", "id": case_id, "label": value}).label)
    return driver.engine.status().classes


def through_kafka(values):
    decoder = Decoder(InputSettings(), lambda _: StreamSettings().timezone)
    return through_messages(lambda label: decoder.label(RawRecord(json.dumps(label).encode())), values)


def through_the_console(values):
    return through_messages(adapter(LabelSubmission).validate_python, values)


DOORS = pytest.mark.parametrize("classes_of", [through_python, through_kafka, through_the_console])


@DOORS
@pytest.mark.parametrize("first", range(4))
def test_names_that_look_alike_are_one_class(classes_of, first):
    assert classes_of(LOOK_ALIKES[first:] + LOOK_ALIKES[:first]) == ["Füller"]


@DOORS
def test_numbers_and_truth_values_are_labels(classes_of):
    assert classes_of([1, "1", 1.0, True, "True", 2.5]) == ["1", "true", "2.5"]


@DOORS
@pytest.mark.parametrize("value", ["", " ", "\u200b", "\0", "\u200d", [1], "x" * 257])
def test_what_is_no_name_is_refused(classes_of, value):
    with pytest.raises((StreamALError, RefusedError, ValueError)):
        classes_of([value])


def test_numpy_values_are_labels():
    assert through_python([np.int64(1), np.float32(1), np.bool_(True), np.str_("a")]) == ["1", "true", "a"]


def test_machines_and_categories_that_look_alike_are_one():
    driver = Driver(lead=DECOMPOSED, budget="100%")
    for name in LOOK_ALIKES:
        driver.row(recipe=name)
    assert len(driver.engine._state.predictor.columns.columns) == 1
    stream = Stream(lead=DECOMPOSED)
    for second, (name, state) in enumerate(zip(LOOK_ALIKES[2:], ["productive", "failure"] * 2, strict=True)):
        stream.report(name, state, moment(START + second))
    stream.flush()
    assert stream.status().cases == 2


@pytest.mark.parametrize(("usual", "other"), [("Fill 1", "Ｆｉｌｌ　１"), ("ポンプ", "ﾎﾟﾝﾌﾟ")])
def test_the_width_of_letters_does_not_count_but_stays_in_ids(usual, other):
    assert through_python([usual, other]) == [usual]
    stream = Stream("s", lead=other)
    outputs = []
    for second, state in enumerate(["productive", "failure"] * 2):
        outputs += stream.report(other if second == 3 else usual, state, moment(START + 60 * second))
    outputs += stream.flush()
    assert stream.status().cases == 2
    prefix = f"s:{' '.join(other.lower().split())}:"
    assert all(each.id.startswith(prefix) for each in outputs)


def test_other_compatibility_forms_stay_apart():
    assert through_python(["x²", "x2"]) == ["x²", "x2"]


def test_joiners_stay_in_the_spelling():
    persian = "نیم\u200cفاصله"
    assert through_python([persian, persian.replace("\u200c", "")]) == [persian]


@given(st.text())
def test_the_spelling_of_a_name_is_the_same_name(name):
    assert fold(spelling(name)) == fold(name)
    assert spelling(spelling(name)) == spelling(name)
