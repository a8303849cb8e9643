"""A script that fills the caches before a test run, so that pytest's workers share the results.

It compiles every update rule. In parallel, it collects the tests, which writes the
bytecode of the tests and of the libraries to disk.
"""

import subprocess
import sys

from snaketd.training.jit.precompile import precompile_kernels
from tests.helpers import METHOD_VARIANTS, create_trainer

if __name__ == "__main__":
    collect_command = [sys.executable, "-m", "pytest", "--collect-only"]
    # Collection errors are ignored here, because the test run reports them.
    with subprocess.Popen(collect_command, stdout=subprocess.DEVNULL):
        trainers = [
            create_trainer("snake", method, options, run_count=3)
            for method, options in METHOD_VARIANTS
        ]
        for _ in precompile_kernels([trainer.kernel_key for trainer in trainers], job_count=2):
            pass
