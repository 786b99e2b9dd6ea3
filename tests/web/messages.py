"""Made-up messages, as an engine would write them."""

from stream_al.messages import Estimate, Label, LabelRequest, Status, Verdict, moment

START = 1_772_431_200
MACHINES = ("wash", "fill", "pal")


def verdict(number, **changes):
    fields = {
        "stream": "line",
        "id": f"c{number}",
        "timestamp": moment(START + 60 * number),
        "label": "pal",
        "source": "model",
        "suggestion": "pal",
        "confidence": 0.77,
    }
    return Verdict(**fields | changes)


def request(number, **changes):
    context = {
        "lead": "fill",
        "machines": [{"name": name, "states": []} for name in MACHINES],
        "similar": [{"id": "c0", "timestamp": None, "label": "pal"}],
        "chain": [["fill", "tailback"], ["pal", "failure"]],
    }
    fields = {
        "stream": "line",
        "id": f"c{number}",
        "timestamp": moment(START + 60 * number),
        "suggestion": "pal",
        "probabilities": {"pal": 0.77, "wash": 0.23},
        "query_probability": 0.5,
        "expires_at": None,
        "features": {"blame pal": 0.9},
        "context": context,
    }
    return LabelRequest(**fields | changes)


def label(number, name, at=START, **changes):
    return Label(**{"stream": "line", "id": f"c{number}", "label": name, "timestamp": moment(at)} | changes)


def status(**changes):
    estimate = Estimate(accuracy=0.8, low=0.7, high=0.9)
    fields = dict.fromkeys(
        ["cases", "requests", "labels", "open_requests", "effective_sample_size", "drift"], 0
    )
    fields |= dict.fromkeys(["classes_fixed", "saturated", "frozen"], False)
    fields |= {"classes": [], "doubted": [], "history": [], "budget_use": {}, "timestamp": None}
    fields |= {"stream": "line", "estimate": estimate, "recent_estimate": estimate}
    return Status(**fields | changes)
