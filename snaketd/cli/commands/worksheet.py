"""The `worksheet` command."""

import secrets
from argparse import Namespace
from pathlib import Path

from snaketd.algorithms.config.options import parse_seed
from snaketd.cli.output import Printer, print_json, show_progress_bar
from snaketd.course.drills.problems import create_default_world
from snaketd.course.worksheets.content import build_key_page, build_sheet_page, compute_problem_id
from snaketd.course.worksheets.generator import WorksheetGenerator, serialize_worksheet
from snaketd.course.worksheets.output import read_key_seed, write_worksheets
from snaketd.course.worksheets.roster import MAX_STUDENT_COUNT, Roster, read_roster
from snaketd.errors import InputError
from snaketd.formatting import format_count
from snaketd.rendering.documents import render_markdown
from snaketd.validation import parse_int
from snaketd.worlds.catalog import load_world

SEED_BITS = 53  # too many seeds for a brute-force search, yet exact as a JSON double
MAX_JSON_VALUE_COUNT = 10_000_000


def run_command(arguments: Namespace) -> None:
    """Generate a distinct problem for each student, and write or print the sheets and the key."""
    output_directory = None if arguments.out is None else Path(arguments.out)
    seed = _choose_seed(arguments.seed, output_directory)
    student_names, warnings = _load_roster(arguments)
    world = create_default_world() if arguments.world is None else load_world(arguments.world)
    generator = WorksheetGenerator(world, arguments.method)
    value_count = len(student_names) * world.n_states * world.n_actions
    if arguments.json and value_count > MAX_JSON_VALUE_COUNT:
        raise InputError(
            f"--json would hold {value_count:,} table values, and the limit is "
            f"{MAX_JSON_VALUE_COUNT:,}; ask for fewer sheets"
        )
    sheets, answer_keys, problems, students_by_problem_id = {}, [], [], dict[str, str]()
    with show_progress_bar() as on_progress:
        for name in student_names:
            worksheet = generator.generate_worksheet(name, seed)
            problem_id = compute_problem_id(worksheet.problem)
            if (previous_student := students_by_problem_id.setdefault(problem_id, name)) != name:
                raise InputError(
                    f"{previous_student} and {name} drew the same problem; try another --seed"
                )
            sheets[name] = build_sheet_page(worksheet)
            answer_keys.append(build_key_page(worksheet, seed))
            if arguments.json:
                problems.append(serialize_worksheet(worksheet) | {"code": problem_id})
            on_progress(len(answer_keys) / len(student_names))
    files = write_worksheets(output_directory, sheets, answer_keys) if output_directory else []

    if arguments.json:
        world_data = {"state_names": world.state_names, "action_names": world.action_names}
        output_data = {"files": [*map(str, files)], "remarks": warnings}
        print_json(
            {"world": world.name, "seed": seed, **world_data, "problems": problems, **output_data}
        )
    elif output_directory:
        printer = Printer(arguments)
        student_range_text = student_names[0]
        if len(student_names) > 1:
            student_range_text += f" to {student_names[-1]}"
        printer.print_paragraphs(
            f"Wrote {format_count(len(student_names), 'sheet')}, for {student_range_text}.",
            *warnings,
        )
        outputs = ("To print", "sheets.html"), ("To send", "students"), ("The key", "key.html")
        pairs = [(purpose, str(output_directory / name)) for purpose, name in outputs]
        printer.print_pairs(pairs, wrap=False)
    else:
        Printer(arguments).print_lines(
            *render_markdown([*sheets.values(), *answer_keys]).split("\n")
        )


def _choose_seed(text: str | None, output_directory: Path | None) -> int:
    """Return the seed for the problems, parsed from `text` unless that is None.

    Otherwise reuse the seed of the answer key in `output_directory`, as its sheets may already have
    been distributed. Without a key, draw a random seed.
    """
    if text is not None:
        return parse_seed(text)
    recorded_seed = read_key_seed(output_directory) if output_directory else None
    return secrets.randbits(SEED_BITS) if recorded_seed is None else recorded_seed


def _load_roster(arguments: Namespace) -> Roster:
    if arguments.students is not None:
        return read_roster(Path(arguments.students))
    student_count = parse_int("count", arguments.count or "1", 1, MAX_STUDENT_COUNT)
    return Roster([f"Student {number}" for number in range(1, student_count + 1)], [])
