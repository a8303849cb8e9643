"""The display of worlds and results in a notebook, tested with one real Jupyter kernel."""

import base64
import re
import sys

import nbformat
import pytest
from jupyter_client import AsyncKernelManager
from nbclient import NotebookClient

from snaketd.files import read_asset

MARKUP_WORLD_NAME = "<script>$x^$</script>"
SETUP_SOURCE = f"""
import dataclasses, sys, snaketd
markup = {MARKUP_WORLD_NAME!r}
world = dataclasses.replace(snaketd.load_world("lake"), name=markup, description=markup)
solution = snaketd.solve(world)
result = snaketd.train(world, "q-learning", 20)
comparison = snaketd.compare(world, runs=2, episodes=10)
sweep = snaketd.sweep(world, "sarsa", "alpha=0.1,1", runs=2, episodes=5)
targets = snaketd.spread(world, 14, 1, 20, max_steps=20)
ring = snaketd.from_table([[[(1, (s + 1) % 3000, 1, False)]] for s in range(3000)], 0.5)
large_solution = snaketd.solve(ring)
"""
AGENT_FUNCTION_SOURCE = """
def learn(env, episodes, alpha=0.5, gamma=1, epsilon=0.1):
    Q = np.zeros((env.observation_space.n, env.action_space.n))
    for _ in range(episodes):
        s, done = env.reset()[0], False
        while not done:
            a = env.action_space.sample() if np.random.rand() < epsilon else Q[s].argmax()
            after, reward, ended, cut, _ = env.step(a)
            Q[s, a] += alpha * (reward + gamma * Q[after].max() * (not ended) - Q[s, a])
            s, done = after, ended or cut
    return Q
"""
DISPLAYED_VARIABLES = [
    "world",
    "solution",
    "result",
    "comparison",
    "sweep",
    "targets",
    "large_solution",
]
CELLS = {
    "setup": SETUP_SOURCE + "sys.modules['matplotlib'] = None",
    **{f"text_only {name}": name for name in DISPLAYED_VARIABLES},
    "plot_error": "try: world.plot()\nexcept snaketd.InputError as error: print(error)",
    "install": "del sys.modules['matplotlib']",
    **{name: name for name in DISPLAYED_VARIABLES},
    "plot": "solution.plot();",
    "panels": "import matplotlib.pyplot as plt\n"
    "objects, axes = [world, solution, result, comparison], plt.subplots(2, 2)[1].flat\n"
    "assert all(obj.plot(ax) is ax and ax.has_data() for obj, ax in zip(objects, axes))",
    "after_plots": "None",
    "class": read_asset("starter_agent.py") + "snaketd.check(Agent, 'expected-sarsa')",
    "name_error": read_asset("starter_agent.py").replace("* next_value", "* next_valeu")
    + "snaketd.check(Agent, 'q-learning').message",
    "function": AGENT_FUNCTION_SOURCE + "snaketd.check(learn, 'q-learning').passed, "
    "snaketd.compare('cliff', learn, runs=2, episodes=5).labels",
}


@pytest.fixture(scope="module")
def cell_outputs(tmp_path_factory):
    kernel_directory = tmp_path_factory.mktemp("kernel")
    notebook = nbformat.v4.new_notebook(cells=[*map(nbformat.v4.new_code_cell, CELLS.values())])
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("IPYTHONDIR", str(kernel_directory))
        manager = AsyncKernelManager(
            ip="127.0.0.1", connection_file=str(kernel_directory / "kernel.json")
        )
        manager.kernel_spec.argv[0] = sys.executable
        client = NotebookClient(notebook, manager, timeout=120, shutdown_kernel="immediate")
        client.execute(cwd=str(kernel_directory), cleanup_kc=True)
    return {name: cell.outputs for name, cell in zip(CELLS, notebook.cells, strict=True)}


@pytest.mark.parametrize("name", DISPLAYED_VARIABLES)
def test_each_object_displays_once_with_short_escaped_output(cell_outputs, name):
    (image_output,), (text_output,) = cell_outputs[name], cell_outputs[f"text_only {name}"]
    assert base64.b64decode(image_output.data["image/png"]).startswith(b"\x89PNG")
    assert image_output.data["text/html"].count("<img") == 1
    assert "image/png" not in text_output.data and len(text_output.data["text/html"]) < 6000
    for output in image_output, text_output:
        assert len(output.data["text/plain"]) < 120
        assert "<table" in output.data["text/html"] and "<script" not in output.data["text/html"]
        assert name == "large_solution" or "&lt;script&gt;" in output.data["text/html"]


def test_values_display_as_text_without_matplotlib(cell_outputs):
    html = cell_outputs["text_only solution"][0].data["text/html"]
    assert ".5420" in re.search("<pre.*</pre>", html, re.S)[0]
    assert "Too large" in cell_outputs["text_only large_solution"][0].data["text/html"]
    assert "need matplotlib" in cell_outputs["plot_error"][0].text


def test_plot_displays_one_figure_and_leaves_none_open(cell_outputs):
    for name in "plot", "panels":
        assert ["image/png" in output.data for output in cell_outputs[name]] == [True]
    assert cell_outputs["after_plots"] == []


def test_check_accepts_cell_code_and_displays_full_verdict(cell_outputs):
    wrong_method_text, name_error_text, function_text = (
        cell_outputs[cell_name][0].data["text/plain"]
        for cell_name in ("class", "name_error", "function")
    )
    assert (
        wrong_method_text.startswith("Failed.")
        and "\nThe right calculation:\n  " in wrong_method_text
    )
    assert re.search(r"Agent's cell, line \d+: NameError.*in: target = ", name_error_text)
    assert function_text == "(True, ['learn'])"
