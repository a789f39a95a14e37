import os
import subprocess
import sys
from pathlib import Path

import pytest

KERNEL = """
from callee import value
from undula.jit import compiled

@compiled()
def kernel():
    return value()

print(kernel(), sum(kernel.stats.cache_hits.values()))
"""
CALLEE = "import numba\nvalue = numba.njit(lambda: {})\n"


def answer_and_cache_hits(cache):
    environment = os.environ | {"XDG_CACHE_HOME": str(Path(cache).resolve())}
    output = subprocess.check_output([sys.executable, "-B", "package/kernel.py"], env=environment)
    return tuple(map(int, output.split()))


@pytest.mark.skipif(sys.platform != "linux", reason="it moves the cache with XDG_CACHE_HOME")
def test_a_kernel_is_cached_until_a_callee_in_another_file_changes_and_runs_without_a_cache(write):
    write("package/kernel.py", KERNEL)
    write("package/callee.py", CALLEE.format(1))
    assert answer_and_cache_hits("cache") == (1, 0)
    assert answer_and_cache_hits("cache") == (1, 1)
    write("package/callee.py", CALLEE.format(2))
    assert answer_and_cache_hits("cache") == (2, 0)
    assert answer_and_cache_hits(write("not_a_folder", "")) == (2, 0)
