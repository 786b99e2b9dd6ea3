import numpy as np

from stream_al import limits
from stream_al.engine.case import Case
from stream_al.engine.case_store import CaseStore


def test_a_full_list_of_requests_lets_go_of_the_oldest_case_even_if_it_was_asked_later(monkeypatch):
    monkeypatch.setattr(limits, "OPEN_REQUESTS", 2)
    store, cases = CaseStore(Case, 10), [Case(str(number), number, None, np.zeros(1)) for number in range(3)]
    pushed_out = [store.open_request(cases[number], 100.0 + number) for number in (1, 0, 2)]
    assert [[case.id for case in each] for each in pushed_out] == [[], [], ["0"]]
    assert [case.id for case in store.due(101.0)] == ["1"]
    assert store.next_expiry <= 101.0
