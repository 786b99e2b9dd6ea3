"""Small recordings for the studies, and their commands run in this process."""

import json

from sklearn.datasets import load_iris

from stream_al.cli import main


def iris_file(path, step=1):
    iris = load_iris()
    order = [(37 * place) % 150 for place in range(0, 150, step)]
    rows = [",".join([*map(str, iris.data[at]), iris.target_names[iris.target[at]]]) for at in order]
    path.write_text("\n".join(["a,b,c,d,label", *rows]))
    return path


def output(capsys, *arguments, status=0):
    """Standard output, or standard error of a command that fails."""
    assert main([*map(str, arguments), "--jobs", "1"]) == status
    return capsys.readouterr()[bool(status)]


def result(capsys, *arguments):
    return json.loads(output(capsys, *arguments, "--json"))
