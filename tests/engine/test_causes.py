"""What a line says of a stop's place and reason, and what labels teach it."""

import json
from pathlib import Path

import pytest

from stream_al import Prediction, Stream, StreamALError, limits
from stream_al.cli import main
from stream_al.lines.causes.model import CauseModel
from stream_al.messages import moment
from tests.engine.driving import START
from tests.engine.line import WAVES, Line


@pytest.mark.parametrize("place", WAVES)
def test_with_a_layout_every_place_is_found_without_a_label(place):
    prediction = Line().stop(place, "E1")
    assert (prediction.label, prediction.place, prediction.reason) == (place, place, None)


def test_a_label_can_name_a_place_that_never_reports():
    line = Line(flow=())
    for place in [*WAVES] * 4:
        line.stop(place)
    line.stop("belt", label="Long conveyor / jam")
    assert line.stop("belt").label == "Long conveyor / jam"
    assert line.stop("wash").label == "wash"


def test_people_may_call_the_machines_by_other_names():
    line, names = Line(), {"depal": "Entlader", "wash": "Waschmaschine", "pack": "Packer"}
    for place, name in names.items():
        line.stop(place, "E1", label=f"{name} / jam")
    stop = line.stop("wash", "E2", seconds=900)  # It is like no answered stop, but for its machine.
    assert (stop.place, line.verdict(stop).baseline) == ("Waschmaschine", "wash")
    assert line.stop("label1").place == "label1"
    line.stop("wash", "E3", label="wash / pump")
    assert line.stop("wash", "E4").place == "wash"


def test_a_label_names_one_code_of_one_machine_and_its_twin():
    line = Line()
    line.stop("wash", "E1", label="wash / Jam")
    line.stop("wash", "E7", label="wash / caustic")
    line.stop("label1", "E1", label="label1 / glue")
    line.stop("label1", "E7", label="label1 / magazine")
    stops = [("wash", "E1"), ("wash", "e7"), ("label2", "E1"), ("label2", "E7"), ("pack", "E1")]
    labels = ["wash / Jam", "wash / caustic", "label2 / glue", "label2 / magazine", "pack"]
    assert [line.stop(*stop).label for stop in stops] == labels


def test_labels_with_and_without_a_reason_mix():
    line = Line()
    for label in ("wash", "wash / jam", "wash"):
        line.stop("wash", "E1", label=label)
    assert line.stop("wash", "E1").label == "wash / jam"


def test_neighbouring_codes_share_a_reason():
    line = Line()
    for code, reason in [("E110", "jam"), ("E110", "jam"), ("E120", "caustic")]:
        line.stop("wash", code, label=f"wash / {reason}")
    assert line.stop("wash", "E121").reason == "caustic"


def test_one_label_gives_no_certainty_and_leaves_other_places_alone(tmp_path):
    log, path = Path(__file__).parents[1] / "inputs/cases/one_label.csv", tmp_path / "predictions.jsonl"
    assert main(["replay", str(log), "--lead", "filler", "--predictions", str(path)]) == 0
    last = json.loads(path.read_text().splitlines()[-1])
    assert last["label"] == "packer"
    assert max(last["probabilities"].values()) < 0.995

    line = Line()
    line.stop("label1", "E1", label="label1 / magazine empty")
    assert line.stop("fill", "E1").label == "fill"
    assert line.stop("label1", "E1").probabilities["label1 / magazine empty"] < 0.95


def test_the_only_suspect_of_a_first_stop_is_not_certain():
    stream = Stream(lead="fill")
    reports = [(0, "Wash", "productive"), (0, "fill", "productive"), (600, "Wash", "failure")]
    for second, machine, state in [*reports, (630, "fill", "lack")]:
        stream.report(machine, state, moment(START + second))
    assert stream.flush()[0].probabilities == pytest.approx({"Wash": 0.985, "fill": 0.015}, abs=0.005)


@pytest.mark.parametrize("flow", [{}, {"flow": ()}])
def test_labels_teach_a_machine_that_calls_its_own_fault_lack(flow):
    line = Line(**flow)
    for _ in range(3):
        line.stop("depal", "E1", label="depal / no pallets")
        line.stop("wash", "E5", state="lack", label="wash / no caustic")
    assert line.stop("wash", "E5", state="lack").label == "wash / no caustic"
    assert line.stop("depal", "E1").label == "depal / no pallets"


def test_a_vendors_alarm_list_holds_until_a_label_overrules_it():
    line = Line(alarms={"wash": {"E1": "door open", "E2": "belt / jam"}})
    assert line.stop("wash", "E2").label == "belt / jam"
    assert line.stop("wash", "E1", label="wash / broken glass").label == "wash / door open"
    assert line.stop("wash", "E1").label == "wash / broken glass"


def test_naming_a_code_books_earlier_stops_anew_but_never_overrules_a_person():
    line = Line()
    unanswered, answered = line.stop("wash", "E1"), line.stop("wash", "E1", label="wash / pump")
    for _ in range(3):
        line.stop("wash", "E1", label="wash / jam")
    verdicts = [line.verdict(each) for each in (unanswered, answered)]
    assert [(each.label, each.source) for each in verdicts] == [
        ("wash / jam", "model"),
        ("wash / pump", "human"),
    ]
    assert verdicts[0].suggestion == "wash"


def test_routine_stops_need_no_judgement_until_a_label_disagrees(monkeypatch):
    line, judged, judge = Line(), [], CauseModel.judge
    for label in ["wash / jam"] * 3 + [None] * 3:
        line.stop("wash", "E1", label=label)
    monkeypatch.setattr(CauseModel, "judge", lambda *given: judged.append(1) or judge(*given))

    def judgements(code="E1", **more):
        judged.clear()
        return line.stop("wash", code, **more), len(judged)

    stops, counts = zip(*(judgements() for _ in range(6)), strict=True)
    assert counts == (1, 0, 0, 0, 0, 0)
    assert line.verdict(stops[-1]).because.text.endswith("“E1” at wash, like 3 stops answered as wash / jam.")
    assert judgements("E7")[1]
    assert judgements(seconds=400)[1] == 1  # At its end.
    line.label(stops[0].id, "wash / pump")
    assert judgements()[1]


def test_a_label_that_stands_alone_against_its_code_is_doubted():
    line = Line()
    for code, label in [("E1", "wash / jam")] * 3 + [("E1", "wash"), ("E7", "wash / caustic")]:
        line.stop("wash", code, label=label)
    assert line.stream.status().doubted == []
    slip = line.stop("wash", "E1", label="pack / gripper")
    assert [(each.id, each.suggestion) for each in line.stream.status().doubted] == [(slip.id, "wash / jam")]


def test_similar_stops_have_the_same_code_or_else_the_same_place():
    line = Line(budget="100%")
    for place, code in [("wash", "E1"), ("wash", "E7"), ("pack", "E1")]:
        line.stop(place, code, label=f"{place} / {code}")
    similar = line.request(line.stop("wash", "E1")).context["similar"]
    assert [each["label"] for each in similar] == ["wash / E1", "wash / E7"]


def test_a_stop_whose_cause_changes_is_one_case_with_its_minutes_split():
    line = Line()
    reports = [(-50, "label1", "failure"), (0, "fill", "tailback"), (25, "label1", "productive")]
    verdict = line.verdict(line.stop_with([*reports, (30, "fill", "failure")], seconds=3630))
    assert (verdict.label, verdict.duration_seconds) == ("label1", 3630)
    assert [(part.label, part.seconds) for part in verdict.parts] == [("label1", 30), ("fill", 3600)]
    assert line.stream.status().cases == 1


def test_a_label_for_the_long_part_of_a_stop_teaches_about_that_part():
    line = Line(budget="100%", ask_above="2h")
    reports = [(-50, "label1", "failure"), (0, "fill", "tailback"), (25, "label1", "productive")]
    stop = line.stop_with([*reports, (30, "fill", "failure", "E5")], seconds=3630, label="fill / valve")
    assert [part["label"] for part in line.request(stop).context["parts"]] == ["label1", "fill"]
    assert [part.label for part in line.verdict(stop).parts] == ["label1", "fill / valve"]
    assert (line.stop("label1").label, line.stop("fill", "E5").label) == ("label1", "fill / valve")


def test_an_answer_overrules_the_guess_also_for_a_later_part_that_only_has_a_new_code():
    line = Line()
    line.stop("fill", "E1", label="fill / jam")
    reports = [(0, "fill", "failure", "E1"), (40, "fill", "failure", "door open")]
    verdict = line.verdict(line.stop_with(reports, seconds=900, label="fill / servo"))
    assert [(part.code, part.label) for part in verdict.parts] == [
        ("E1", "fill / servo"),
        ("door open", "fill / servo"),
    ]


def test_a_stop_of_days_is_unexplained_while_it_goes_on(tmp_path):
    line = Line()
    for _ in range(6):
        line.stop("fill", "E1", label="fill / jam")
    line.play([(second, "fill", "failure", "E1") for second in range(100, 7000, 100)])
    stop = line.sent(Prediction)[-1]
    assert line.verdict(stop).label == "fill / jam"
    line.restart(tmp_path / "state")
    line.play([(second, "fill", "failure", "E1") for second in range(7000, 20 * 3600, 100)])
    assert (line.verdict(stop).label, line.verdict(stop).duration_seconds) == (None, None)


def test_old_stops_follow_when_the_only_answer_behind_them_is_taken_back():
    line = Line(recent_cases=50, warm_up=3, budget="1%")  # Three old stops are held for their requests.
    stops = [line.stop("wash", "E1") for _ in range(117)]
    line.label(stops[-1].id, "wash / slip")
    assert line.verdict(stops[30]).label == "wash / slip"
    line.label(stops[-1].id, None)
    for stop in stops[-12:]:
        line.label(stop.id, "wash / jam")
    assert {line.verdict(stop).label for stop in stops} == {"wash / jam"}


def test_where_each_code_has_had_its_own_reason_a_new_code_gets_none_of_them():
    line = Line()
    for code in ["E1", "E2", "E3", "E4"] * 5:
        line.stop("fill", code, label=f"fill / reason {code}")
    assert (line.stop("fill", "E9").label, line.stop("fill", "E2").label) == ("fill", "fill / reason E2")


def test_without_codes_the_stops_that_were_sure_follow_when_their_answers_are_corrected():
    line = Line()
    stops = [line.stop("fill") for _ in range(30)]
    for label in ("fill / cleaning", "fill / roll change"):
        for stop in stops[:6]:
            line.label(stop.id, label)
        assert {line.verdict(stop).label for stop in stops} == {label}


def test_the_guess_without_labels_has_the_alarm_lists_reason():
    line = Line(alarms={"wash": {"E1": "door open"}})
    line.stop("wash", "E1", label="wash / broken glass")
    assert line.verdict(line.stop("wash", "E1")).baseline == "wash / door open"


def test_a_misspelt_cause_is_merged_with_its_labels(tmp_path):
    line = Line(budget="100%")
    line.stop("wash", "E1", label="wash / jam")
    misspelt = line.stop("wash", "E7", label="wash / jamm")
    line.outputs += line.stream.rename("wash / jamm", "wash / jam")
    assert (line.verdict(misspelt).label, line.verdict(misspelt).source) == ("wash / jam", "human")
    line.restart(tmp_path / "state")
    prediction = line.stop("wash", "E7", label="wash / jamm")
    assert prediction.label == line.verdict(prediction).label == "wash / jam"
    assert "wash / jamm" not in prediction.probabilities
    assert (line.stream.status().labels, line.stream.status().classes) == (3, ["wash / jam"])


def test_a_renamed_place_keeps_its_reasons():
    line = Line()
    labelled = line.stop("wash", "E1", label="wash / jam")
    line.outputs += line.stream.rename("wash", "Washer")
    assert line.verdict(labelled).label == line.stop("wash", "E1").label == "Washer / jam"


@pytest.mark.parametrize(
    ("old", "new", "problem"), [("wosh", "wash", "no class"), ("wash", " ", "new: blank")]
)
def test_a_rename_that_cannot_be_meant_is_refused(old, new, problem):
    line = Line()
    line.stop("wash", label="wash")
    with pytest.raises(StreamALError, match=problem):
        line.stream.rename(old, new)


@pytest.mark.parametrize(("names", "shared"), [(("cell1", "cell2"), True), (("op10", "op20"), False)])
def test_machines_named_alike_share_their_codes_but_numbered_steps_do_not(names, shared):
    line = Line(flow=())
    line.play([(0, name, "productive") for name in names])
    for name, label in zip(names, (f"{names[0]} / glue", None), strict=True):
        reports = [(-20, name, "failure", "E1"), (0, "fill", "lack"), (50, name, "productive")]
        stop = line.stop_with(reports, label=label)
    assert stop.label == (f"{names[1]} / glue" if shared else names[1])


def test_alarm_lists_leave_room_for_the_causes_that_labels_name(monkeypatch):
    monkeypatch.setattr(limits, "GUESSED_CAUSES", 12)
    line = Line(alarms={"wash": {f"E{number}0": f"alarm {number}" for number in range(9)}})
    labels = [line.stop("wash", f"E{number}0").label for number in range(9)]
    assert (labels[0], labels[-1]) == ("wash / alarm 0", "wash")
    line.stop("wash", "E80", label="wash / alarm 8")
    assert line.stop("wash", "E80").label == "wash / alarm 8"
