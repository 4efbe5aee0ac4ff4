import re

import pytest
from support.native import run_program
from support.photos import encode, picture, reference

pytestmark = pytest.mark.native


@pytest.mark.parametrize("flavour", ["address", "thread"])
def test_threads_and_pool_under_the_sanitizers(tmp_path, flavour):
    for seed in range(16):
        data = encode(
            picture(seed, 20 + 9 * seed, 200 - 7 * seed), subsampling=seed % 3, quality=95
        )
        (tmp_path / f"{seed}.jpg").write_bytes(data)
        (tmp_path / f"{seed}.jpg.rgb").write_bytes(reference(data).tobytes())
    printed = run_program("runtime_check", tmp_path, flavour=flavour)
    assert int(re.search(r"verified (\d+)", printed)[1]) > 100
