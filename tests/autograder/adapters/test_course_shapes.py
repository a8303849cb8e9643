import numpy as np
import pytest

from snaketd import from_table
from snaketd.autograder.checks.checker import check_file
from tests.autograder.adapters.course_agents import HOMEWORK, SHAPES
from tests.autograder.adapters.running import engine_for, trained

# Episodes end in states that have value. From "a", stopping pays 1 and going on pays 0 + γ 4.
FORK = {
    "a": {"stop": [(1, "b", 1, True)], "go": [(1, "b", 0, False)]},
    "b": {"stop": [(1, "a", 4, True)], "go": [(1, "b", 4, True)]},
}


@pytest.fixture(params=[*SHAPES, *HOMEWORK], ids=lambda path: path.stem)
def path(request):
    if "pandas" in request.param.read_text(encoding="utf-8"):
        pytest.importorskip("pandas")
    return request.param


def test_each_shape_learns_the_true_values_where_ends_have_value(path):
    world = from_table(FORK, gamma=0.9, start="a")
    predicts = (SHAPES | HOMEWORK)[path] == "td0"
    options = {"alpha": 0.005} if predicts else {"epsilon": 0.5}
    user = trained(engine_for(path, world, gamma=0.5, **options), 3000 if predicts else 600)
    if predicts:
        assert user.table()[:, 0] == pytest.approx([1.5, 4], abs=0.1)
    else:
        assert user.table() == pytest.approx(np.array([[1, 2], [4, 4]]), abs=0.03)
        assert user.predict_action(0) == 1


def test_each_shape_passes_the_check(path):
    verdict = check_file(path, (SHAPES | HOMEWORK)[path], {})
    assert verdict.passed, verdict.message
