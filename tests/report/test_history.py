import gzip
import json
import random
import shutil
import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import pytest

from stream_al.config import StreamSettings
from stream_al.errors import StreamALError
from stream_al.messages import Label, Prediction, moment
from stream_al.report.downtime import downtime
from stream_al.report.history import Bookmark, Database, Feed, HistoryError, open_database, stream_names
from stream_al.report.selection import Filters
from stream_al.web.console.app import console_parts
from stream_al.web.console.state import ConsoleState
from tests.report.stops import SETTINGS, Plant, answered, stop
from tests.web.messages import request, status, verdict


def test_a_label_counts_at_once_and_also_if_the_service_has_forgotten_the_stop():
    plant = Plant(one := stop(0, 1), other := stop(5, 2), third := stop(9, 4))
    plant.label(one, "pal")
    plant.label(other, "pack / film", refused="unknown-case", labeller="anna")
    plant.label(third, "typo", refused="unknown-class")
    assert plant.minutes("place") == {"wash": 4, "pack": 2, "pal": 1}
    cases = [plant.history().find(each.id) for each in (one, other, third)]
    assert [(case.pending, case.unlearned) for case in cases] == [
        (True, False),
        (False, True),
        (False, False),
    ]
    assert [case.refused and case.refused[1] for case in cases] == [None, None, "unknown-class"]
    plant.label(other, "lab", refused="unknown-case", replaces=None)  # Its sender has not seen Anna's.
    assert plant.history().find(other.id).verdict.labeller == "anna"
    plant.label(other, None, refused="unknown-case", replaces="pack / film")
    plant.take(answered(0, 1, "pal"), stop(0, 1))  # Learned, and then removed by `state take-back`.
    assert plant.minutes("place") == {"wash": 7}


@pytest.fixture(params=["running", "restarted"])
def console(request):
    """A plant, and a function that gives its console's state: as it is, or as it is after a restart."""
    state, _, feed = console_parts(Database(), lambda _: SETTINGS)
    plant = Plant(feed=feed)

    def current():
        if request.param == "running":
            return state
        restarted, _, again = console_parts(plant.database, lambda _: SETTINGS)
        again.recall()
        return restarted

    return plant, current


def shown(console, case):
    """The label and its source, in which the report, the question and the latest verdicts agree."""
    plant, state = console[0], console[1]()
    views = [plant.history().find(case.id).verdict, state.question("line", case.id).case]
    views += [each for each in state.verdicts("line", 1000) if each.id == case.id]
    ((label, source),) = {(each.label, each.source) for each in views}
    assert plant.report(place=label).rows[0]["labelled"] == (source == "human")
    return label, source


def test_a_later_verdict_of_the_model_does_not_overrule_a_late_label(console):
    console[0].take(one := stop(0, 1, "wash"))
    console[0].label(one, "pal", refused="unknown-case")
    console[0].take(stop(0, 1, "lab"))
    assert shown(console, one) == ("pal", "human")


def test_an_old_stop_can_be_corrected_again_and_a_conflict_is_shown(console):
    plant, state = console
    plant.take(one := stop(0, 1, "wash", request="expired"))
    plant.label(one, "pal", refused="unknown-case", replaces=None, labeller="anna")
    plant.label(one, "lab", refused="unknown-case", replaces="pal", labeller="anna")
    assert shown(console, one) == ("lab", "human")
    plant.label(one, "pack", refused="unknown-case", replaces="pal", labeller="ben")
    assert shown(console, one) == ("lab", "human")
    refusals = [state().question("line", one.id).case.refusal, *state().refusals("line", 9)]
    assert [(each.label, each.reason) for each in refusals] == [("pack", "conflict")] * 2
    plant.label(one, None, refused="unknown-case", replaces="lab")
    assert shown(console, one) == ("wash", "model")
    assert state().requests("line", 9) == []


@pytest.mark.parametrize("refused", [None, "unknown-case"])
def test_of_two_labels_the_later_record_stands_whatever_the_clocks_say(console, refused):
    console[0].take(one := stop(0, 1, "wash"))
    console[0].label(one, "pal", refused, skew=600)
    console[0].label(one, "lab", refused)
    assert shown(console, one) == ("lab", "human")
    if not refused:
        console[0].take(answered(0, 1, "lab", request=None))
        assert shown(console, one) == ("lab", "human")


def test_a_label_that_was_taken_back_stays_away_and_blocks_no_correction(console, monkeypatch):
    monkeypatch.setattr("stream_al.report.history.feed.RECALLED_OF_A_STREAM", 1)
    plant, state = console
    plant.take(one := stop(0, 1, "wash"), stop(5, 1, "lab"))
    plant.label(one, "pal")
    plant.take(answered(0, 1, "pal", request=None), one)  # Learned, then removed by `state take-back`.
    assert shown(console, one) == ("wash", "model")
    assert state().prepare("line", [Label(stream="line", id=one.id, label="pack", replaces=None)])
    # It is read again when the history is rebuilt, and by then its dead letter would have expired.
    rebuilt = Plant()
    rebuilt.feed.publish(one, 100)
    rebuilt.feed.take_label(
        Label(stream="line", id=one.id, label="pal", timestamp=moment(50)), (0, 0), old=True
    )
    assert rebuilt.minutes("place") == {"wash": 1}


def test_a_report_sees_one_moment_and_holds_up_no_answer(tmp_path):
    with closing(open_database(tmp_path, "a")) as database, ThreadPoolExecutor(1) as other:
        state, views, feed = console_parts(database, lambda _: SETTINGS)
        plant = Plant(one := stop(0, 1), feed=feed)

        def answer():
            plant.label(one, "pal")
            return state.question("line", one.id).case.label

        with views.selections("line", Filters()) as (selection,):
            assert other.submit(answer).result(60) == "pal"
            assert downtime(selection, ["place"]).rows[0]["place"] == "wash"


def test_a_file_that_is_deleted_while_in_use_is_built_again(tmp_path):
    with closing(open_database(tmp_path / "cache", "a")) as database:
        plant = Plant(stop(0, 1), database=database)
        shutil.rmtree(tmp_path / "cache")
        with pytest.raises(HistoryError), database.read():
            pass
        assert database.damaged
        plant.feed.reset()
        plant.take(stop(5, 2))
        with database.read() as connection:
            assert stream_names(connection) == ["line"]


def test_a_label_whose_dead_letter_has_expired_counts_unless_its_class_is_not_allowed():
    stops = stop(0, 1), stop(5, 2)
    plant = Plant(*stops, status(classes=["pal"], classes_fixed=True))
    for offset, (each, name) in enumerate(zip(stops, ["Pal", "typo"], strict=True)):
        label = Label(stream="line", id=each.id, label=name, timestamp=moment(99))
        plant.feed.take_label(label, (0, offset), old=True)
    assert plant.minutes("place") == {"wash": 2, "Pal": 1}


def test_a_stop_that_both_the_line_and_a_warm_start_bring_counts_once():
    own = stop(0, 1)
    copy = replace(own, id=own.id.replace("line", "default"), label="pal")
    assert Plant(own, copy).minutes("place") == Plant(copy, own, copy).minutes("place") == {"wash": 1}


def test_a_restart_gives_the_console_what_it_had(tmp_path):
    def held(state):
        return (
            state.verdicts(None, 9),
            state.requests(None, 9),
            state.refusals(None, 9),
            state.question("line", "c1"),
        )

    before, after, old = ConsoleState(), ConsoleState(), stop(-999, 1)
    with closing(open_database(tmp_path, "a")) as database:
        cases = [verdict(number, request="open") for number in (1, 2, 3)]
        plant = Plant(old, *cases, request(1), status(), database=database, listener=before)
        plant.label(cases[1], "wash")
        plant.label(cases[2], "typo", refused="unknown-class")
        plant.label(old, "pal", refused="unknown-case")
        plant.feed.apply(lambda: None, {("verdicts", 0): Bookmark(7, "id")})
    with closing(open_database(tmp_path, "a")) as database:
        (feed := Feed(database, after)).recall()
    assert feed.bookmarks == {("verdicts", 0): (7, "id", 0)}
    assert held(after) == held(before)
    assert [refusal.id for refusal in after.refusals(None, 9)] == ["c3"]
    assert after.question("line", old.id).case.label == "pal"


def test_timelines_are_dropped_in_time_but_not_an_open_questions():
    context = request(1).context
    timeline = Prediction(
        stream="line", id="c3", timestamp=None, label=None, probabilities={}, asked=False, context=context
    )
    plant = Plant(verdict(1, request="open"), verdict(2, request="expired"), request(1), request(2), timeline)
    assert plant.history().evidence("c3").context == context
    plant.feed.drop_evidence(before=99)
    assert [bool(plant.history().evidence(f"c{n}")) for n in (1, 2, 3)] == [True, False, False]


@pytest.mark.parametrize("start", [0, 4096])
def test_a_damaged_file_is_started_anew(tmp_path, start):
    with closing(open_database(tmp_path, "a")) as database:
        Plant(stop(0, 1), database=database).feed.apply(lambda: None, {("verdicts", 0): Bookmark(7, None)})
    content = database.path.read_bytes()
    database.path.write_bytes(content[:start] + random.Random(0).randbytes(len(content) - start))
    with closing(open_database(tmp_path, "a")) as database:
        plant = Plant(stop(5, 2), database=database)
        assert (plant.feed.bookmarks, plant.minutes("place")) == ({}, {"wash": 2})


def test_the_file_of_the_last_release_is_taken_over(tmp_path):
    with closing(sqlite3.connect(path := tmp_path / "history.sqlite")) as connection:
        connection.executescript((Path(__file__).parents[1] / "release/53e31c1/history.sql").read_text())
    for _ in range(2):
        with closing(Database(path)) as database:
            plant = Plant(database=database)
            assert plant.feed.bookmarks == {("verdicts", 0): Bookmark(7, None)}
            assert plant.minutes("place") == {"wash": 18, "roof": 10, "pal": 1, "None": 1}
            assert (plant.report().producing_minutes, plant.report().planned_minutes) == (74, 16)
            plant.take(stop(20, 4, probabilities={"wash / jam": 0.5, "pal": 0.25}))


# Those that were recorded with a backup have their facts beside them.
RECORDED = sorted(path.parent for path in (Path(__file__).parents[1] / "release").glob("*/backup.gz"))


@pytest.mark.parametrize("folder", RECORDED, ids=lambda folder: folder.name)
def test_the_file_of_a_releases_console_is_taken_over(tmp_path, folder):
    stops, minutes, labels = json.loads(gzip.decompress((folder / "topics.json.gz").read_bytes()))["before"]
    with closing(sqlite3.connect(path := tmp_path / "history.sqlite")) as connection:
        connection.executescript((folder / "history.sql").read_text("utf-8"))
    for _ in range(2):
        with closing(Database(path)) as database:
            report = (plant := Plant(database=database)).report(settings=StreamSettings())
            assert (report.stops, report.minutes) == (stops, pytest.approx(minutes))
            assert {case: plant.history("line-1").find(case).verdict.label for case in labels} == labels
            assert plant.feed.bookmarks


def test_damage_within_a_message_is_noticed():
    plant = Plant(one := stop(0, 1))
    with plant.database.transaction() as connection:
        connection.execute("UPDATE verdicts SET message = substr(message, 9)")
    with pytest.raises(HistoryError), plant.database.use():
        plant.history().find(one.id)
    assert plant.database.damaged


def test_processes_and_clusters_have_files_of_their_own(tmp_path):
    databases = [open_database(tmp_path, source) for source in "aab"]
    assert len({database.path for database in databases}) == 3
    for database in databases:
        database.close()


def test_without_a_folder_to_write_in_the_history_is_a_temporary_one(tmp_path, monkeypatch, caplog):
    (file := tmp_path / "file").touch()
    monkeypatch.setenv("XDG_CACHE_HOME", str(file))
    assert Plant(stop(0, 1), database=open_database(None, "a")).report().stops == 1
    assert "--history-dir" in caplog.text
    with pytest.raises(StreamALError, match="cannot keep the history in"):
        open_database(file, "a")


def test_on_a_full_disk_questions_still_come():
    state, database = ConsoleState(), Database()
    plant = Plant(verdict(0, request="open"), database=database, listener=state)
    with database.use() as connection:
        connection.execute("PRAGMA max_page_count = 1")
    plant.take(*(verdict(number, request="open") for number in range(1, 200)))
    assert "full" in database.trouble
    assert len(state.requests(None, 1000)) == 200
