"""Worksheet problems, their output files, and class lists."""

import copy
import re
from html.parser import HTMLParser

import pytest

from snaketd.course.drills.problems import METHOD_OPTION_CHOICES
from snaketd.course.worksheets.roster import read_roster
from snaketd.errors import InputError

ROBOT_TOML = """
kind = "mdp"
gamma = 0.9
[states.high]
search = [{ p = 0.8, to = "high", reward = 5 }, { p = 0.2, to = "low", reward = 5 }]
wait = { to = "high", reward = 1 }
[states.low]
wait = { to = "low", reward = 1 }
recharge = { to = "high" }
"""


def compute_reference_table(problem):
    """Solve the JSON `problem` with an independent implementation of the update rules.

    Return the final table or, for value iteration, the new values of the swept states.
    """
    method, gamma, alpha = problem["method"], problem["gamma"], problem["alpha"]
    table = copy.deepcopy(problem["table"])
    if method == "value-iteration":
        sums = {}
        for state, action, probability, reward, next_state, is_terminal in problem["model"]:
            weighted_target = probability * (
                reward + (0 if is_terminal else gamma * table[next_state])
            )
            sums[state, action] = sums.get((state, action), 0) + weighted_target
        return [
            max(q for (s, _), q in sums.items() if s == sweep_state)
            for sweep_state in problem["states"]
        ]
    is_control = any(isinstance(row, list) for row in table)

    def locate_entry(state, action):
        return (table[state], action) if is_control else (table, state)

    def get_value(state, action):
        row, index = locate_entry(state, action)
        return row[index]

    def add_to_entry(state, action, amount):
        row, index = locate_entry(state, action)
        row[index] += amount

    def compute_next_value(state, action):
        if method not in ("q-learning", "expected-sarsa"):
            return get_value(state, action)
        row, epsilon = [q for q in table[state] if q is not None], problem.get("epsilon", 0)
        return (1 - epsilon) * max(row) + epsilon * sum(row) / len(row)

    for episode_index, episode in enumerate(problem["episodes"]):
        last_action = problem["last_actions"][episode_index] if "last_actions" in problem else None
        actions = [*(transition[1] for transition in episode), last_action]
        visited_pairs, traces = set(), {}
        for t, (state, action, *_) in enumerate(episode):
            if problem.get("visits") == "first" and (state, action * is_control) in visited_pairs:
                continue
            visited_pairs.add((state, action * is_control))
            window = episode[t : t + (99 if "visits" in problem else problem.get("n", 1))]
            target = sum(gamma**k * transition[2] for k, transition in enumerate(window))
            *_, last_state, is_terminal = window[-1]
            if not is_terminal:
                next_value = compute_next_value(last_state, actions[t + len(window)])
                target += gamma ** len(window) * next_value
            error = target - get_value(state, action)
            traces[state, action] = traces.get((state, action), 0) + 1
            for pair, trace in traces.items():
                add_to_entry(*pair, alpha * error * trace)
                traces[pair] *= gamma * problem.get("lambda", 0)
    return table


def flatten_table(table):
    return [value for row in table for value in (row if isinstance(row, list) else [row])]


def get_answer_values(problem):
    if "states" in problem:
        return [problem["answer"][state] for state in problem["states"]]
    return flatten_table(problem["answer"])


@pytest.mark.parametrize("method", METHOD_OPTION_CHOICES)
@pytest.mark.parametrize("world", ["", "four-by-three", "gambler", "robot.toml"])
def test_answer_key_matches_reference_implementation(cli, tmp_path, monkeypatch, world, method):
    monkeypatch.setattr("snaketd.course.worksheets.generator.MAX_ATTEMPTS", 5)
    (tmp_path / "robot.toml").write_text(ROBOT_TOML)
    command_line = (
        f"worksheet --method {method} --seed 0 --count 3 {'--world' * bool(world)} {world}"
    )
    if world == "robot.toml" and method.startswith("mc"):
        assert "has no terminal state" in cli.run_error(command_line)
        return
    problems = cli.run_json(command_line)["problems"]
    for problem in problems:
        assert get_answer_values(problem) == pytest.approx(
            flatten_table(compute_reference_table(problem)), abs=1e-9
        )
        assert problem["answer"] != problem["table"]
    (length,) = {sum(map(len, problem["episodes"])) for problem in problems}
    assert length <= 12


@pytest.mark.parametrize("method", METHOD_OPTION_CHOICES)
def test_answers_have_few_decimals_and_differ_under_each_mistake(cli, method):
    mistakes = [{"gamma": 1}] + [{"alpha": 1}] * (method != "value-iteration")
    mistakes += {
        "sarsa": [{"method": "q-learning"}],
        "q-learning": [{"method": "sarsa"}],
        "expected-sarsa": [{"method": "sarsa"}, {"epsilon": 0}, {"epsilon": 1}],
        "mc": [{"visits": "every"}],
        "n-step-td": [{"n": 1}],
        "td-lambda": [{"lambda": 0}],
    }.get(method, [])
    for problem in cli.run_json(f"worksheet --method {method} --count 4 --seed 9")["problems"]:
        correct_values = [value for value in get_answer_values(problem) if value is not None]
        assert correct_values == pytest.approx(
            [round(value, 3) for value in correct_values], abs=1e-9
        )
        for mistake in mistakes:
            assert flatten_table(compute_reference_table(problem | mistake)) != pytest.approx(
                get_answer_values(problem), abs=0.015
            )


def test_calculation_lines_are_arithmetically_correct(cli):
    for method in METHOD_OPTION_CHOICES:
        text = cli.run_text(f"worksheet --method {method} --seed 0")
        equations = re.findall(r"= ([-\d(][-+×/()\d. ]* [-+×] [-+×/()\d. ]+) = (-?[\d.]+)", text)
        assert len(equations) >= 8
        for expression, result in equations:
            assert eval(expression.replace("×", "*")) == pytest.approx(float(result), abs=1e-5)


def test_sheet_depends_only_on_seed_and_name(cli, tmp_path):
    def generate_sheets(roster_text, seed=1):
        (tmp_path / "class.csv").write_text(roster_text, encoding="utf-8")
        command_line = f"worksheet --method sarsa --students {tmp_path}/class.csv --seed {seed}"
        return [
            (problem["table"], problem["episodes"])
            for problem in cli.run_json(command_line)["problems"]
        ]

    first_sheet, second_sheet = generate_sheets("Zoë A\nBo B\n")
    assert first_sheet != second_sheet
    reordered_sheets = generate_sheets("id,name\n1,Cy C\n2,Bo B\n3,ZOE\u0308  A\n")
    assert reordered_sheets[1:] == [second_sheet, first_sheet]
    assert generate_sheets("Bo B", seed=2) != [second_sheet]


class OutlineParser(HTMLParser):
    """An HTML parser that collects the tags and the h1 titles, and asserts that tags nest."""

    def __init__(self, path):
        super().__init__()
        self.open_tags, self.tags, self.titles = [], [], []
        self.feed(path.read_text(encoding="utf-8"))

    def handle_starttag(self, tag, _):
        self.tags.append(tag)
        self.open_tags += [tag] * (tag != "meta")

    def handle_endtag(self, tag):
        assert self.open_tags.pop() == tag

    def handle_data(self, data):
        self.titles += [data] * (self.open_tags[-1:] == ["h1"])


def test_output_directory_escapes_names_and_preserves_user_files(cli, tmp_path):
    names = ["<script>x</script> & *b*", "../../up", "CON", "a/b", "a b", "王伟"]
    (tmp_path / "class.txt").write_text("\n".join(names), encoding="utf-8")
    output_directory = tmp_path / "out"
    command_line = (
        f"worksheet --method td0 --seed 0 --students {tmp_path}/class.txt --out {output_directory}"
    )
    cli.run_text(command_line)
    for name, page_type in (("sheets", "worksheet"), ("key", "key")):
        page = OutlineParser(output_directory / f"{name}.html")
        assert page.titles == [f"{student}: TD(0) {page_type}" for student in names]
        assert (page.open_tags, page.tags.count("section"), "script" in page.tags) == ([], 6, False)
    sheets = (output_directory / "sheets.md").read_text(encoding="utf-8")
    assert r"# \<script\>x\</script\> \& \*b\*: TD(0)" in sheets
    assert not re.search(r"ANSWER|Seed|δ =|\| -?\d+\.\d", sheets)
    assert len(list((output_directory / "students").iterdir())) == 12

    (output_directory / "students" / "marks.md").write_text("mine")
    cli.run_text(f"worksheet --method td0 --count 1 --out {output_directory}")
    assert len(list((output_directory / "students").iterdir())) == 3

    key_path = output_directory / "key.md"
    key_path.write_bytes(b"A note\n" + key_path.read_bytes())
    previous_contents = {path: path.read_bytes() for path in output_directory.rglob("*.*")}
    assert "key.md exists" in cli.run_error(command_line)
    assert previous_contents == {path: path.read_bytes() for path in output_directory.rglob("*.*")}


def read_roster_names(tmp_path, text):
    (tmp_path / "class.csv").write_bytes(text.encode())
    return read_roster(tmp_path / "class.csv").names


@pytest.mark.parametrize(
    "text",
    [
        "Ann Ode\nBo Li",
        "\ufeffName\r\n\r\n Ann  Ode \r\nBo\u00a0Li\r\n",
        "Ann Ode,,\rBo Li,,\r,,\r",
        'ID,Name,Note\n1,"Ann Ode","a; b, c"\n2,Bo Li,\n,,\n2,Bo Li,\n',
        "sep=;\nClass 5;;\n\nLast name;First_Name;Mark\nOde;Ann;1,5\nLi;Bo;2\n",
        "学号\t姓名\n1\tAnn Ode\n学号\t姓名\n2\tBo Li\n",
        "name,surname\nAnn,Ode\nBo,Li\n",
        "name,surname\nAnn Ode,Ode\nBo Li,Li\n",
        "Student,ID,Quiz\n    Points Possible,,10\nAnn Ode,1,\nBo Li,2,\n",
        "Student #,Name\n1,Ann Ode\n2,Bo Li\n",
        "Student #,Student\n1,Ann Ode\n2,Bo Li\n",
        "```text\nAnn Ode\nBo Li\n```\n",
        "```csv\nid,name\n1,Ann Ode\n2,Bo Li\n```",
        "# Week 5\n\n- Ann Ode\n- Bo Li\n",
        "1. Ann Ode\n2. Bo Li\n",
        "| # | Name |\n|---|:--|\n| 1 | Ann Ode |\n| 2 | Bo Li |\n",
    ],
)
def test_roster_accepts_common_file_formats(tmp_path, text):
    assert read_roster_names(tmp_path, text) == ["Ann Ode", "Bo Li"]


@pytest.mark.parametrize(
    "text",
    [
        "Bo Li\nMartin King, Jr.",
        "id,name\n1,Bo Li\n2,Martin King, Jr.",
        "first name,last name\nBo,Li\nMartin,King, Jr.",
    ],
)
def test_name_suffix_stays_with_its_name(tmp_path, text):
    assert read_roster_names(tmp_path, text) == ["Bo Li", "Martin King, Jr."]


def test_default_seed_is_fresh_recorded_and_reused_for_same_directory(cli, tmp_path):
    command_line = "worksheet --method td0 --out"
    first_output, other_output, repeated_output = (
        cli.run_json(f"{command_line} {name}") for name in "aba"
    )
    assert first_output["seed"] == repeated_output["seed"] != other_output["seed"]
    assert f"Seed {first_output['seed']}." in (tmp_path / "a/key.md").read_text(encoding="utf-8")
    assert str(first_output["seed"]) not in (tmp_path / "a/sheets.md").read_text(encoding="utf-8")
    seeded_output = cli.run_json(f"{command_line} c --seed {first_output['seed']}")
    assert seeded_output["problems"] == first_output["problems"]


def test_roster_keeps_commas_in_names_and_appends_id_to_duplicates(tmp_path):
    assert read_roster_names(tmp_path, "name\nOde, Ann\n") == ["Ode, Ann"]
    assert read_roster_names(tmp_path, '"Ode, Ann"') == ["Ode, Ann"]
    assert read_roster_names(tmp_path, "name,id\nBo Li,7\nBo Li,8\n") == ["Bo Li (7)", "Bo Li (8)"]


@pytest.mark.parametrize(
    ("text", "expected_message"),
    [
        ("name\n", "0 students"),
        ("RL 101, \nAnn Ode\nBo Li\n", "looks like a title"),
        ("Class list\nAnn Ode\nBo Li\n", "looks like a title"),
        ("Decision Making\n\nAnn Ode\nBo Li\n", "looks like a title"),
        ("Student,Who\n1001,Ann Ode\n", "holds numbers"),
        ("Student #,Who\n1001,Ann Ode\n", "is the name"),
        ("Bo Li\nbo li\n", "lines 1 and 2"),
        ("1,Ann\n2,Bo\n", "several columns"),
        ("id,who\n1,Ann\n", "is the name"),
        ("id,name\n1,\n", "line 2 has no name"),
        ("id,name\n1,Ode, Ann\n", "more cells"),
        ('id,name\n1,"Ann\n2,Bo\n', "quote"),
        ('id,name,note\n1,Ann,"late\n2,Bo,\n', "quote"),
        ("A\0n\0n\0", "UTF-8"),
    ],
)
def test_ambiguous_roster_is_rejected_with_reason(tmp_path, text, expected_message):
    with pytest.raises(InputError, match=expected_message):
        read_roster_names(tmp_path, text)
