import csv
import json
import zipfile
from pathlib import Path

from snaketd.autograder.gradebook.submissions import SubmissionSorter
from snaketd.autograder.introspection.names import DEFAULT_NAMES

RIGHT = """\
import numpy as np

class Agent:
    def __init__(self, n_states, n_actions, alpha, gamma, epsilon):
        self.Q_table = np.zeros((n_states, n_actions))
        self.alpha, self.gamma, self.epsilon = alpha, gamma, epsilon

    def sample_action(self, state):
        if np.random.random() < self.epsilon:
            return np.random.randint(self.Q_table.shape[1])
        return self.predict_action(state)

    def predict_action(self, state):
        return int(self.Q_table[state].argmax())

    def update(self, state, action, reward, next_state, terminated):
        target = reward + (0 if terminated else self.gamma * self.Q_table[next_state].max())
        self.Q_table[state, action] += self.alpha * (target - self.Q_table[state, action])
"""
HANGS = RIGHT.replace("        target =", "        while True: pass\n        target =")
SPOILS = """\
import os, pathlib, numpy
numpy.zeros = None
for path in pathlib.Path(__file__).parent.glob("*.py"):
    path.write_text("spoilt")
print("\\x1b[2J<script>", flush=True)
os._exit(0)
"""


def notebook(source):
    cells = [{"cell_type": "code", "source": source.splitlines(keepends=True)}]
    return json.dumps({"cells": cells, "nbformat": 4, "metadata": {}}, indent=1)


def write(files):
    for name, content in files.items():
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_bytes(content.encode() if isinstance(content, str) else content)


def test_a_class_is_marked_and_nobody_spoils_anothers_mark(cli):
    helped = "from helper import SCALE\n" + RIGHT.replace("= reward", "= SCALE * reward")
    files = {
        "hw/=1+1.py": SPOILS,
        "hw/ann/agent.py": helped,
        "hw/ann/helper.py": "SCALE = 1",
        "hw/bo/agent.py": helped,
        "hw/bo/helper.py": "SCALE = -1",
        "hw/empty.py": "",
        "hw/junk.py": bytes(range(256)),
        "hw/late/essay.pdf": "",
        "hw/slow.ipynb": notebook(HANGS),
        "hw/张三.py": RIGHT,
    }
    write(files)
    results = cli.run_json("grade hw --method q-learning --timeout 1 --jobs 2")["results"]
    marks = {each["file"]: each for each in results}
    assert [file for file, each in marks.items() if each["passed"]] == ["ann/agent.py", "张三.py"]
    assert len(marks) == 8 and marks["late"]["mistake"] == "missing"
    assert "slow.ipynb, cell 1, line 17" in marks["slow.ipynb"]["message"]
    assert "(in: while True: pass)" in marks["slow.ipynb"]["message"]
    assert Path("hw/=1+1.py").read_text() == SPOILS and not [*Path("hw").rglob("__pycache__")]

    assert Path("hw-grades.csv").read_bytes().startswith(b"\xef\xbb\xbfstudent,")
    rows = list(csv.DictReader(Path("hw-grades.csv").read_text("utf-8-sig").splitlines()))
    assert (rows[0]["student"], rows[0]["score"]) == ("'=1+1", "0")
    assert (rows[-1]["student"], rows[-1]["score"]) == ("张三", "1")
    page = Path(results[0]["feedback"]).read_text("utf-8")
    assert "&lt;script&gt;" in page and "<script" not in page and "\x1b" not in page


def test_results_are_replaced_only_while_nobody_has_edited_them(cli):
    write({"hw/ann.py": "", "hw/bo.py": "", "mine.csv": "student,score\nann,1\n"})
    grade = "grade hw --method sarsa --jobs 1"
    assert "not overwritten" in cli.run_error(f"{grade} --csv mine.csv")
    cli.run_text(grade)
    Path("hw/bo.py").unlink()
    cli.run_text(grade)
    (page,) = Path("hw-grades-feedback").iterdir()
    for path, edit in (page, (b"0 of", b"9 of")), (Path("hw-grades.csv"), (b"no,0", b"no,1")):
        path.write_bytes(path.read_bytes().replace(*edit))
        assert f"{path} exists" in cli.run_error(grade)


def test_exports_are_sorted_by_student(tmp_path):
    write(
        {
            "hw/all/Ann Lee_123_assignsubmission_file_/main.py": "import agent",
            "hw/all/Ann Lee_123_assignsubmission_file_/src/agent.py": RIGHT,
            "hw/all/Ann Lee_123_assignsubmission_file_/.ipynb_checkpoints/a.py": RIGHT,
            "hw/all/bo_LATE_12345_678901_agent.ipynb": notebook("import tools\n" + RIGHT),
            "hw/all/bo_LATE_12345_678902_tools.py": "",
            "hw/all/HW 1_cy_attempt_2026-01-02-03-04-05_q.py": "import common, random\n",
            "hw/all/common.py": "",
            "hw/all/random.py": "",
            "hw/all/random.ipynb": "",
            "hw/all/ed.zip": "damaged",
            "hw/all/index.html": "",
            "hw/__MACOSX/._all": "",
        }
    )
    with zipfile.ZipFile("hw/all/di.zip", "w") as archive:
        archive.writestr("hw/q.py", RIGHT)
    sorter = SubmissionSorter(DEFAULT_NAMES, tmp_path)
    handins = {each.student: each for each in sorter.collect_class(Path("hw"), set())}
    assert {student: each.answers for student, each in handins.items()} == {
        "Ann Lee_123": ["src/agent.py"],
        "bo_12345": ["agent.ipynb"],
        "cy": ["q.py"],
        "di": ["hw/q.py"],
        "ed": [],
        "random.py": ["random.py"],
        "random.ipynb": ["random.ipynb"],
    }
    assert "tools.py" in handins["bo_12345"].files and [*handins["cy"].shared] == ["common.py"]
    assert "cannot unpack" in handins["ed"].problem
    assert sorted(sorter.skipped) == ["common.py", "index.html"]


def test_gradescope_is_told_whatever_happens(cli):
    def results(file, status):
        cli.run_text(f"check {file} --method q-learning --gradescope out.json", status)
        found = json.loads(Path("out.json").read_text())
        assert round(sum(each["max_score"] for each in found["tests"])) == 100
        return found["score"], {each["status"] for each in found["tests"]}

    write({"submission/any name.py": RIGHT, "exits.py": "import os; os._exit(0)"})
    assert results("submission", 0) == (100, {"passed"})
    assert results("exits.py", 1) == results("absent.py", 2) == (0, {"failed"})
    assert "not overwritten" in cli.run_error("check exits.py --method sarsa --gradescope exits.py")


def test_a_check_lends_the_files_that_code_reads_and_keeps_what_it_writes(cli):
    source = "print(open('note.txt').read()); open('note.txt', 'w'); open('q.npy', 'w')\n"
    write({"note.txt": "mine", "agent.py": source + RIGHT})
    verdict = cli.run_json("check agent.py --method q-learning")
    assert verdict["printed"] == ["mine"] and "q.npy" in verdict["notes"][0]
    assert Path("note.txt").read_text() == "mine" and not Path("q.npy").exists()


def test_directories_of_one_name_keep_separate_gradebooks(cli):
    for section, student in (("A", "ann"), ("B", "bo")):
        Path(section, "week5").mkdir(parents=True)
        Path(section, "week5", f"{student}.py").write_text(RIGHT)
    grade = "grade --method q-learning"
    paths = [cli.run_json(f"{grade} {section}/week5")["gradebook"] for section in "ABBA"]
    assert paths == [f"week5{suffix}-grades.csv" for suffix in ("", "-2", "-2", "")]
    assert "for B/week5" in cli.run_error(f"{grade} B/week5 --csv week5-grades.csv")
    cli.run_json(f"{grade} B/week5 --csv other.csv --feedback week5-grades-feedback")
    assert "ann.py" in Path("week5-grades.csv").read_text(encoding="utf-8")
    assert len(list(Path("week5-grades-feedback").glob("ann-*.html"))) == 1
