"""Kernel compilation, the disk cache and the compile policy."""

import json
import os
import re
import subprocess
import sys
from collections import Counter

import pytest

import snaketd
from snaketd.training.configuration import create_settings
from snaketd.training.jit import cache, compile_policy, compiler_client, llvm_backend, loader
from snaketd.training.run import run_episodes
from snaketd.training.trainer import Trainer
from snaketd.worlds.catalog import BUILTIN_WORLD_NAMES
from tests.helpers import METHOD_VARIANTS, create_trainer


@pytest.fixture
def cache_directory(tmp_path, monkeypatch):
    """Point the disk cache at an empty directory, and return that directory."""
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(tmp_path))
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "user-cache"))
    return tmp_path / "snaketd-loops"


@pytest.fixture
def bitcode_cache_directory(request, monkeypatch):
    """Return a cache directory with only Q-learning's bitcode, and clear the in-memory caches."""
    ir_key = create_trainer("cliff", "q-learning").kernel_key.ir_key
    bitcode = loader._load_bitcode(ir_key, background=False)
    directory = request.getfixturevalue("cache_directory")
    cache.write_entry(ir_key.cache_key, bitcode)
    monkeypatch.setattr(loader, "loaded_kernels", {})
    monkeypatch.setattr(loader, "_bitcode_cache", {})
    return directory


def run_python(code):
    command = [sys.executable, "-c", f"import snaketd, sys\n{code}"]
    return subprocess.run(command, stdout=subprocess.PIPE, text=True, check=True).stdout


def test_short_job_does_not_compile_or_import_numba(cache_directory):
    code = """
snaketd.train("cliff", "sarsa", 500)
snaketd.compare("lake", ["mc"], 3, 20)
print("numba" in sys.modules)"""
    assert run_python(code) == "False\n" and not list(cache_directory.glob("*"))


def test_long_job_with_cached_bitcode_does_not_import_numba(bitcode_cache_directory):
    code = """
from snaketd.training.jit import compiler_client
compiler_client.get_shared_process = None
result = snaketd.train("lake8", "q-learning", temperature=0.1)
print(result.steps > 10**7, "numba" in sys.modules)"""
    assert run_python(code) == "True False\n" and len(list(bitcode_cache_directory.iterdir())) == 2


def test_ir_key_is_independent_of_world_and_settings():
    option_sets = [{}, {"gamma": 0.5, "temperature": 1, "alpha": "1/n"}, {"epsilon": "1:0:9ep"}]
    for method in ("sarsa", "mc", "dyna-q"):
        ir_keys = {
            Trainer(
                world, create_settings(world, method, overrides), **trainer_config
            ).kernel_key.ir_key
            for world in map(snaketd.load_world, BUILTIN_WORLD_NAMES)
            for overrides in option_sets
            for trainer_config in ({"is_monitored": True}, {"run_count": 2, "counted_pair": (0, 0)})
        }
        assert len(ir_keys) == 1


def test_monitored_kernel_key_ignores_adjustable_options_and_map():
    option_sets = [{}, {"alpha": 0.5, "epsilon": 0.1}, {"alpha": "1/n", "temperature": 2}]
    trainers = [
        create_trainer(world, "sarsa", overrides, is_monitored=True)
        for world in ("cliff", "windy")
        for overrides in option_sets
    ]
    assert len({trainer.kernel_key for trainer in trainers}) == 1


@pytest.mark.parametrize(("method", "options"), METHOD_VARIANTS)
def test_bitcode_calls_only_allowed_external_functions(method, options):
    # An unresolved symbol would abort the process instead of raising an exception.
    ir_key = create_trainer("snake", method, options).kernel_key.ir_key
    module = llvm_backend.llvm.parse_bitcode(loader._load_bitcode(ir_key, background=False))
    external_names = {function.name for function in module.functions if function.is_declaration}
    allowed_pattern = (
        r"sqrt$|llvm\.(assume|exp|sqrt|fabs|[su]m(in|ax)|mem(set|cpy)|lifetime|[su]sub\.sat)\b"
    )
    assert [name for name in external_names if not re.match(allowed_pattern, name)] == []


def test_ir_that_calls_numba_runtime_is_rejected():
    ir_text = (
        "declare void @numba_do_raise()\ndefine void @f() { call void @numba_do_raise() ret void }"
    )
    with pytest.raises(ValueError, match="cannot raise"):
        llvm_backend.inline_to_bitcode("f", ir_text)


@pytest.mark.parametrize(
    "corrupt_content", [lambda content: content[:-9], lambda content: content[:-1] + b"?"]
)
def test_corrupt_cache_entry_is_recompiled(bitcode_cache_directory, corrupt_content):
    trainer = create_trainer("cliff", "q-learning")
    trainer.compile()
    path = bitcode_cache_directory / (trainer.kernel_key.cache_key + cache.SUFFIX)
    original_bytes = path.read_bytes()
    path.write_bytes(corrupt_content(original_bytes))
    loader.loaded_kernels.clear()
    trainer.compile()
    assert path.read_bytes() == original_bytes and trainer.is_compiled


@pytest.mark.parametrize(
    "upgrade",
    [
        "",
        "sys.version = '4.0'",
        "import llvmlite; llvmlite.__version__ = '9'",
        "import llvmlite.binding as llvm; llvm.get_host_cpu_name = lambda: 'other'",
        "cache.find_spec = lambda _: sys.modules['os'].__spec__.__class__('', None, origin='/')",
        "cache.COMPILED_PACKAGES.pop()",
    ],
)
def test_toolchain_hash_changes_only_on_upgrade(upgrade):
    code = f"""
from snaketd.training.jit import cache
{upgrade}
print(cache._hash_toolchain())"""
    assert (run_python(code).strip() != cache._hash_toolchain()) == bool(upgrade)


def test_cache_evicts_least_recently_used_entry(cache_directory, monkeypatch):
    monkeypatch.setattr(cache, "MAX_CACHE_BYTES", 3500)
    for mtime, name in enumerate("abc"):
        cache.write_entry(name, bytes(1000))
        os.utime(cache_directory / (name + cache.SUFFIX), (mtime, mtime))
    (cache_directory / "notes.txt").write_bytes(bytes(9000))
    assert cache.read_entry("a") == bytes(1000)
    cache.write_entry("d", bytes(1000))
    assert sorted(path.stem for path in cache_directory.iterdir()) == ["a", "c", "d", "notes"]


def test_read_only_shared_cache_is_read_but_not_written(cache_directory, monkeypatch):
    cache.write_entry("shared", b"1")
    monkeypatch.setattr(
        cache, "_can_write", lambda _: False
    )  # file permissions do not apply to root
    cache.write_entry("user", b"2")
    assert (cache.read_entry("shared"), cache.read_entry("user")) == (b"1", b"2")
    assert [path.stem for path in cache_directory.iterdir()] == ["shared"]


def test_exited_compiler_process_is_restarted(bitcode_cache_directory):
    ir_key = create_trainer("cliff", "q-learning").kernel_key.ir_key
    compiler = compiler_client.CompilerProcess()
    first_bitcode = compiler.lower_to_ir(ir_key)
    compiler._process.kill()
    assert compiler.lower_to_ir(ir_key) == first_bitcode
    compiler.terminate()
    with pytest.raises(loader.CompileError):
        compiler.lower_to_ir(ir_key)


def test_prepare_caches_common_kernels(bitcode_cache_directory, cli):
    report = cli.run_json("prepare cliff --method q-learning --method value-iteration --jobs 1")
    assert (report["methods"], report["folder"]) == (1, str(bitcode_cache_directory))
    for trainer_config in ({"is_monitored": True}, {}, {"run_count": 2}):
        other_trainer = create_trainer("windy", "q-learning", {"alpha": 0.3}, **trainer_config)
        assert loader.estimate_load_seconds(other_trainer.kernel_key) < 1  # the IR is cached
        prepared_trainer = create_trainer("cliff", "q-learning", **trainer_config)
        assert loader.estimate_load_seconds(prepared_trainer.kernel_key) == 0
    assert json.dumps(report) == json.dumps(cli.run_json("prepare cliff --method q-learning"))


def test_prepare_reports_unwritable_cache_directory(cli, monkeypatch):
    for name in ("NUMBA_CACHE_DIR", "XDG_CACHE_HOME", "HOME"):
        monkeypatch.setenv(name, "/dev/null/cache")
    assert "cannot write to" in cli.run_error("prepare")


class FakeJob:
    """A simulated training job with a fake clock, for which compiling takes `load_seconds`."""

    def __init__(self, monkeypatch, load_seconds):
        self.current_time, self.compile_time = 0.0, None
        monkeypatch.setattr(compile_policy, "process_time", lambda: self.current_time)
        monkeypatch.setattr(compile_policy, "_interpreted_seconds", Counter())
        monkeypatch.setattr(loader, "loaded_kernels", {})
        monkeypatch.setattr(loader, "estimate_load_seconds", lambda _: load_seconds)
        monkeypatch.setattr(loader, "load_kernel", self.record_load)

    def record_load(self, *_):
        self.compile_time = round(self.current_time, 2)

    def run(self, seconds, min_step_count=0, reports_progress=True):
        """Simulate a job of `seconds`, and return the time at which it compiled, or None."""
        policy = compile_policy.CompilePolicy([create_trainer("cliff", "sarsa")], min_step_count)
        for tick in range(1, round(seconds * 10) + 1):
            self.current_time += 0.1
            policy.compile_if_faster(tick / seconds / 10 * reports_progress)
        return self.compile_time


@pytest.mark.parametrize(
    ("load_seconds", "job_options", "expected_compile_time"),
    [
        (3.05, {"seconds": 2.5}, None),
        (3.05, {"seconds": 10}, 0.2),
        (3.05, {"seconds": 10, "min_step_count": 10**7}, 0.0),
        (3.05, {"seconds": 10, "reports_progress": False}, 3.1),
        (3.05, {"seconds": 3.2}, None),
        (0.35, {"seconds": 0.3}, None),
        (0.35, {"seconds": 1}, 0.2),
        (0.0, {"seconds": 1}, 0.1),
    ],
)
def test_job_compiles_only_if_faster(monkeypatch, load_seconds, job_options, expected_compile_time):
    assert FakeJob(monkeypatch, load_seconds).run(**job_options) == expected_compile_time


def test_short_job_with_slow_start_does_not_compile(monkeypatch):
    job = FakeJob(monkeypatch, 3.05)
    policy = compile_policy.CompilePolicy([create_trainer("cliff", "sarsa")])
    # After 0.16 s, the mean rate would predict 3.8 s more.
    for progress in (0.005, 0.01, 0.02, 0.04, 0.1, 0.3):
        job.current_time += 0.04
        policy.compile_if_faster(progress)
    assert job.compile_time is None


def test_unstarted_runs_count_toward_remaining_time(monkeypatch):
    job = FakeJob(monkeypatch, 3.05)
    policy = compile_policy.CompilePolicy([create_trainer("cliff", "sarsa")])
    for _ in range(10):
        job.current_time += 0.1
        policy.compile_if_faster(0.0, started_fraction=1 / 8)
    assert job.compile_time == 0.5  # when seven more runs would take 3.5 s


def test_slow_callback_does_not_trigger_compilation(monkeypatch):
    job = FakeJob(monkeypatch, 3.05)
    trainer = create_trainer("walk5", "td0")
    for _ in run_episodes(trainer, 20, next_pause=lambda episode_count: episode_count + 1):
        job.current_time += 1
    assert job.current_time >= 20 and job.compile_time is None


def test_kernels_sharing_ir_count_lowering_time_once(monkeypatch):
    job = FakeJob(monkeypatch, 3.05)
    trainers = [create_trainer(world, "sarsa") for world in ("cliff", "lake")]
    assert len({trainer.kernel_key for trainer in trainers}) == 2
    compile_policy.CompilePolicy(trainers, 4 / compile_policy.MIN_STEP_SECONDS)
    assert job.compile_time == 0


def test_repeated_short_jobs_trigger_compilation(monkeypatch):
    job = FakeJob(monkeypatch, 3.05)
    assert [job.run(1) for _ in range(4)] == [None, None, None, 3.1]


def test_job_continues_with_warning_if_compilation_fails(monkeypatch):
    def raise_compile_error(*_):
        raise loader.CompileError("disk full")

    job = FakeJob(monkeypatch, 0.0)
    monkeypatch.setattr(loader, "load_kernel", raise_compile_error)
    with pytest.warns(UserWarning, match="runs slowly: disk full"):
        job.run(1)
