"""The Lab screen."""

from functools import partial
from pathlib import Path
from typing import Self

from textual.app import ComposeResult
from textual.containers import HorizontalGroup
from textual.events import Click

from snaketd.errors import InputError
from snaketd.experiments.experiment import Experiment, MethodConfig, create_default_experiment
from snaketd.experiments.jobs import AnyExperiment, create_job
from snaketd.experiments.presets import PRESET_NAMES, PresetPart, load_preset
from snaketd.experiments.report import Report
from snaketd.experiments.runner import ExperimentRunner
from snaketd.experiments.target_spread import SpreadExperiment
from snaketd.rendering.terminal.palette import BOLD, DIM, ERROR, MUTED
from snaketd.screens.base.base_screen import BaseScreen
from snaketd.screens.base.bindings import (
    COMMON_BINDINGS,
    bind_key,
    create_parameter_bindings,
    create_tab_bindings,
)
from snaketd.screens.base.command_palette import Choice
from snaketd.screens.dialogs import prompts
from snaketd.screens.dialogs.form import FormField
from snaketd.screens.dialogs.picker import open_picker
from snaketd.screens.lab import experiment_editing, forms
from snaketd.screens.lab.export import create_exporter
from snaketd.screens.lab.live_job import LiveJob
from snaketd.screens.lab.parameter_steppers import ParameterStepper, ParameterStepperRow
from snaketd.screens.lab.report_view import (
    POLICIES_VIEW,
    TEXT_VIEW,
    PoliciesView,
    ReportView,
    get_view_ids,
)
from snaketd.screens.widgets.tabs import DigitTabs
from snaketd.screens.widgets.text_views import TextView
from snaketd.worlds.world import World

MIN_TWO_BOARD_HEIGHT = 26  # rows for two stacked boards plus the Lab's controls


class LabScreen(BaseScreen):
    """An experiment and its live report. Every change to the experiment starts a new job."""

    NAME = "Lab"
    BINDINGS = [
        *create_tab_bindings(
            len(experiment_editing.EXPERIMENT_TYPE_NAMES), "Compare, sweep or spread"
        ),
        bind_key(
            "up,plus", "adjust_selected_parameter(1)", "Set", "Adjust the selected parameter", "↑ ↓"
        ),
        bind_key("down,minus", "adjust_selected_parameter(-1)"),
        bind_key("right", "move_selection(1)", "Param", "Select another parameter", "← →"),
        bind_key("left", "move_selection(-1)"),
        *create_parameter_bindings("a", "alpha", "α"),
        *create_parameter_bindings("e", "epsilon", "ε"),
        *create_parameter_bindings("l", "lambda", "λ"),
        *create_parameter_bindings("n", "n", "n"),
        bind_key("m", "edit_methods", "Methods", "Add or remove a method"),
        bind_key("s", "edit_settings", "Settings", "Change the methods, runs or any setting"),
        bind_key("p", "choose_preset", "Presets", "Open a textbook figure"),
        bind_key("w", "change_world", "World", "Change the world"),
        bind_key("v,tab", "cycle_view", "View", "Show the next chart, the policies or the notes"),
        bind_key("pagedown", "scroll_page(1)", "", "Scroll a long table; also PgUp", "PgDn"),
        bind_key("pageup", "scroll_page(-1)"),
        bind_key("x", "export_report", "Export", "Export as JSON, CSV, SVG, PNG or PDF"),
        bind_key("c", "copy_command", "", "Show and copy the command that repeats this"),
        bind_key("o", "open_run", "Open run", "Open one run of the experiment in Watch"),
        *COMMON_BINDINGS,
    ]

    def __init__(self, experiment: Experiment, worker_count: int | None = None) -> None:
        super().__init__()
        self.worker_count = worker_count
        self.live_job = LiveJob(create_job(experiment, worker_count))
        self._experiments_by_tab: dict[int, AnyExperiment] = {
            experiment_editing.get_experiment_type(experiment): experiment
        }
        self._stale_report: Report | None = None  # shown until the new job's first report
        self._view_index = 0
        self._tabs = DigitTabs(experiment_editing.EXPERIMENT_TYPE_NAMES)
        self._steppers = ParameterStepperRow()
        self._report_view, self._policies_view = ReportView(), PoliciesView()
        self._view_counter, self._footnote = TextView(id="view-counter"), TextView(id="footnote")

    @classmethod
    def from_world(cls, world: World) -> Self:
        return cls(create_default_experiment(world))

    @property
    def experiment(self) -> AnyExperiment:
        return self.live_job.job.experiment

    @property
    def report(self) -> Report | None:
        return self.live_job.report or self._stale_report

    # Job control.

    def on_mount(self) -> None:
        self._run_live_job()

    def on_unmount(self) -> None:
        self.live_job.stop()

    def start_experiment(self, experiment: AnyExperiment, preset: PresetPart | None = None) -> None:
        """Stop the running job, and start one for `experiment` in the background.

        `preset` supplies the textbook values with which the results are compared.
        """
        job = create_job(experiment, self.worker_count)  # if this raises, the old job keeps running
        self.live_job.stop()
        tab_index = experiment_editing.get_experiment_type(experiment)
        self._stale_report = self.report
        if preset or tab_index != experiment_editing.get_experiment_type(self.experiment):
            self._view_index, self._stale_report = 0, None
        self._experiments_by_tab[tab_index], self.live_job = experiment, LiveJob(job, preset)
        self._run_live_job()

    def _run_live_job(self) -> None:
        self._steppers.set_values(experiment_editing.get_adjustable_options(self.live_job.job))
        on_progress = partial(self.call_later, self.request_redraw)
        self.run_in_background(
            partial(self.live_job.run, on_progress), lambda _: None, "experiment"
        )
        self.snake_app.precompiler.schedule_trainers(self.live_job.iter_likely_trainers)

    # Rendering.

    def compose_body(self) -> ComposeResult:
        yield HorizontalGroup(self._tabs, self._steppers, self._view_counter, id="controls")
        yield from (self._report_view, self._policies_view, self._footnote)

    def format_heading(self) -> tuple[str, str]:
        # Read the status before the report, so that "Done" never titles an unfinished report.
        status = self.live_job.format_status()
        return self.report.title if self.report else self.experiment.world.name, status

    def update_widgets(self) -> None:
        report, views = self.report, get_view_ids(self.report)
        view_index = self._view_index % len(views)
        self._tabs.set_active_tab(experiment_editing.get_experiment_type(self.experiment))
        self._view_counter.set_lines(
            [[(f"v {view_index + 1}/{len(views)}" if report else "", MUTED)]]
        )
        self._policies_view.set_report(report if views[view_index] == POLICIES_VIEW else None)
        self._report_view.display = views[view_index] != POLICIES_VIEW
        if report and views[view_index] == POLICIES_VIEW:
            needs_full_height = len(report.policies) > 2 and self.size.height < MIN_TWO_BOARD_HEIGHT
            self._policies_view.set_class(needs_full_height, "maximized")
            self._footnote.set_lines(
                [[("Each method's first run; ! differs from the optimum", MUTED)]]
            )
        else:
            self._report_view.set_report(
                report,
                views[view_index],
                self.live_job.check_reference_values(),
                report is self._stale_report,
            )
            command = (
                "" if views[view_index] == TEXT_VIEW else f"c {self.experiment.format_command()}"
            )
            self._footnote.set_lines([[(command, DIM)]])
        if self.live_job.compile_error_message and not self.live_job.is_done:
            self._footnote.set_lines([[(self.live_job.compile_error_message, ERROR | BOLD)]])

    # Key and mouse handling.

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        return action not in ("edit_methods", "open_run") or isinstance(self.experiment, Experiment)

    def on_digit_tabs_clicked(self, event: DigitTabs.Clicked) -> None:
        with self.snake_app.report_input_errors():
            self.action_select_tab(event.index)

    def on_parameter_stepper_stepped(self, event: ParameterStepper.Stepped) -> None:
        with self.snake_app.report_input_errors():
            self.action_adjust_parameter(event.option_name, event.direction)

    async def on_click(self, event: Click) -> None:
        if event.widget is self._view_counter:
            await self.app.run_action("cycle_view", self)

    def action_select_tab(self, tab_index: int) -> None:
        experiment = self._experiments_by_tab.get(tab_index)
        if not experiment or experiment.world is not self.experiment.world:
            experiment = experiment_editing.convert_experiment_type(self.experiment, tab_index)
        self.start_experiment(experiment)

    def action_cycle_view(self) -> None:
        self._view_index += 1
        self._report_view.scroll_home()

    def action_scroll_page(self, direction: int) -> None:
        self._report_view.scroll_relative(
            y=direction * self._report_view.size.height, immediate=True
        )

    def action_move_selection(self, offset: int) -> None:
        self._steppers.select_option(self._steppers.selected_option, offset)

    def action_adjust_selected_parameter(self, direction: int) -> None:
        if self._steppers.selected_option:
            self.action_adjust_parameter(self._steppers.selected_option, direction)

    def action_adjust_parameter(self, name: str, direction: int) -> None:
        self.start_experiment(experiment_editing.adjust_option(self.live_job.job, name, direction))
        self._steppers.select_option(name)

    def action_change_world(self) -> None:
        def set_world(world: World) -> None:
            self.start_experiment(experiment_editing.replace_world(self.experiment, world))

        prompts.prompt_for_world(self, self.experiment.world, set_world)

    def action_edit_methods(self) -> None:
        experiment = self.experiment
        assert isinstance(experiment, Experiment)

        def set_methods(*method_configs: MethodConfig) -> None:
            self.start_experiment(
                experiment_editing.replace_method_configs(experiment, method_configs)
            )

        current_configs = experiment.method_configs
        removal_choices = [
            Choice(
                f"remove {config}",
                "",
                partial(set_methods, *current_configs[:index], *current_configs[index + 1 :]),
            )
            for index, config in enumerate(current_configs)
        ]
        prompts.prompt_for_method(
            self,
            "Add a method",
            "",
            lambda method: set_methods(*current_configs, MethodConfig(method)),
            removal_choices * (len(current_configs) > 1),
        )

    def action_edit_settings(self) -> None:
        if isinstance(self.experiment, SpreadExperiment):
            forms.open_spread_form(self, self.experiment, self.start_experiment)
        else:
            forms.open_experiment_form(self, self.experiment, self.start_experiment)

    def action_choose_preset(self) -> None:
        choices = [
            Choice(
                preset.name,
                f"{part.title}. {preset.title}" if len(preset.parts) > 1 else preset.title,
                partial(self.start_experiment, part.experiment, part),
            )
            for preset in map(load_preset, PRESET_NAMES)
            for part in preset.parts
        ]
        open_picker(self, "Presets", choices)

    def action_copy_command(self) -> None:
        self.app.copy_to_clipboard(self.experiment.format_command())
        self.snake_app.show_notification(self.experiment.format_command())

    def action_export_report(self) -> None:
        if not (self.live_job.is_done and (report := self.live_job.report)):
            raise InputError("wait for the runs to finish, and then export")

        def write_report(path: Path) -> None:
            self.snake_app.write_in_background(path, create_exporter(report, path))

        field = FormField("file", "results.csv", ".csv, .json, .svg, .png or .pdf")
        prompts.prompt_for_save_path(self, "Export", field, write_report)

    def action_open_run(self) -> None:
        assert isinstance(self.live_job.job, ExperimentRunner)
        forms.open_run_form(self, self.live_job.job)
