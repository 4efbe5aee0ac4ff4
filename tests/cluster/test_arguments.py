"""What is refused before any worker starts. None of this needs Ray."""

import numpy as np
import pytest
from support.pipes import run_python, train

import headrace
from headrace import fn, pipeline_def
from headrace.cluster import RayPipeline


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"workers": 0}, "workers"),
        ({"workers": 1.5}, "workers"),
        ({"threads_per_worker": 0}, "threads_per_worker"),
        ({"max_bytes": -1}, "max_bytes"),
        ({"timeout": 0}, "`timeout` must be above 0"),
        ({"timeout": float("nan")}, "timeout"),
        ({"ray_options": ["num_cpus"]}, "must be a dict"),
        ({"ray_options": {"max_restarts": 1}}, "cannot have 'max_restarts'"),
    ],
)
def test_bad_settings_are_refused_by_name(photos, options, message):
    with pytest.raises(headrace.ArgumentError, match=message):
        RayPipeline(train(photos), **{"workers": 1} | options)


def test_only_a_plain_pipeline_is_taken(photos):
    with pytest.raises(headrace.ArgumentError, match="Call the function"):
        RayPipeline(train, 1)
    with pytest.raises(headrace.ArgumentError, match="Set its `workers`"):
        RayPipeline(RayPipeline(train(photos), 1), 2)


def test_a_pipeline_whose_source_has_begun_is_refused():
    source = ([np.int32(n)] for n in range(9))
    pipe = pipeline_def(lambda: fn.external_source(source), batch_size=1)()
    pipe.run()
    with pytest.raises(headrace.ArgumentError, match="has begun"):
        RayPipeline(pipe, 1)


def test_without_ray_the_error_says_how_to_install_it(photos):
    code = """
        import sys
        sys.modules["ray"] = None
        from support.pipes import train
        from headrace.cluster import RayPipeline
        RayPipeline(train(sys.argv[1]), 1).run()
    """
    assert "RayPipeline needs ray. Run: pip install ray" in run_python(code, photos).stderr
