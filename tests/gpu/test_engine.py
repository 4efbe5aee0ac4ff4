"""Where steps run, memory, devices, and what happens when a GPU cannot be used."""

import ctypes
import gc
import json

import numpy as np
import pytest
from support import feeding, gpus
from support.pipes import make, samples_of

import headrace
from headrace import fn, pipeline_def, types
from headrace._backends.cuda import compiler, device, ranges, selfcheck
from headrace.cli import main
from headrace.experimental import dynamic
from headrace.pipeline import experimental
from headrace.tensors import TensorListCPU, TensorListGPU

RNG = np.random.default_rng(0)
IMAGES = [RNG.integers(0, 256, (20 + 3 * i, 31 - i, 3), np.uint8) for i in range(5)]


def flipped(**settings):
    return make(lambda x: fn.flip(x.gpu()), IMAGES, layout="HWC", **settings)


def check_flipped(batch, kind=TensorListGPU):
    assert type(batch) is kind
    for got, image in zip(samples_of(batch.as_cpu()), IMAGES, strict=True):
        np.testing.assert_array_equal(got, image[:, ::-1])


def test_a_python_function_runs_between_two_transfers():
    def graph(x):
        doubled = x.gpu() * 2
        return fn.python_function(doubled.cpu(), function=np.negative).gpu() + 1

    pipe = make(graph, IMAGES)

    for got, image in zip(samples_of(pipe.run()[0].as_cpu()), IMAGES, strict=True):
        np.testing.assert_array_equal(got, 1 - 2 * image.astype(int))
    plan = pipe.explain()
    assert plan.index("GPU: upload + expression") < plan.index("GPU: download")
    assert plan.count("GPU: upload + expression") == 2


def test_a_step_with_no_gpu_form_shows_its_transfers():
    def graph(x):
        return fn.segmentation.random_mask_pixel((x.gpu() == 7).cpu(), foreground=1).gpu()

    masks = [np.arange(400, dtype=np.int32).reshape(100, 4)] * 2
    pipe = make(graph, masks)

    assert pipe.run()[0].as_cpu().as_array().tolist() == [[1, 3]] * 2
    assert "download" in (plan := pipe.explain())
    assert "CPU: pick pixel" in plan


def test_a_condition_may_depend_on_a_value_from_the_gpu():
    @pipeline_def(batch_size=5, num_threads=2, enable_conditionals=True)
    def define():
        images = fn.external_source([IMAGES], layout="HWC").gpu()
        if fn.reductions.mean(images).cpu() > 127.5:
            images = fn.flip(images)
        return images

    assert 0 < sum(image.mean() > 127.5 for image in IMAGES) < len(IMAGES)
    for got, image in zip(samples_of(define().run()[0].as_cpu()), IMAGES, strict=True):
        np.testing.assert_array_equal(got, image[:, ::-1] if image.mean() > 127.5 else image)


def test_an_expression_may_have_more_live_values_than_a_thread_holds():
    def graph(x):
        terms = [x.gpu() * factor for factor in range(40)]
        return sum(a * b for a, b in zip(terms, reversed(terms), strict=True))

    images = [np.tile(image, (9, 1, 1)) for image in IMAGES]
    for got, image in zip(samples_of(make(graph, images).run()[0].as_cpu()), images, strict=True):
        np.testing.assert_array_equal(
            got, image.astype(int) ** 2 * sum(k * (39 - k) for k in range(40))
        )


def test_a_kernels_fault_names_the_sample():
    matrices = [np.float32([[1, 0, 0], [0, i != 3, 0]]) for i in range(5)]
    pipe = make(
        lambda x, m: fn.warp_affine(x.gpu(), m.gpu(), inverse_map=False),
        IMAGES,
        matrices,
        layout="HWC",
    )

    with pytest.raises(headrace.Error, match=r"(?s)sample 3.*no inverse"):
        pipe.run()


def test_debug_and_dynamic_mode_use_the_gpu():
    @experimental.pipeline_def(batch_size=5, num_threads=1, debug=True)
    def define():
        images = fn.flip(fn.external_source([IMAGES], layout="HWC").gpu())
        check_flipped(images.get())
        return images

    check_flipped(define().run()[0])
    result = dynamic.flip(dynamic.as_tensor(IMAGES[0], layout="HWC").gpu())
    assert result.device.device_type == "gpu"
    assert result.evaluate().__dlpack_device__() == (2, 0)
    np.testing.assert_array_equal(np.asarray(result.cpu()), IMAGES[0][:, ::-1])


def test_device_id_picks_the_gpu(simulator):
    (batch,) = flipped(device_id=1).run()

    check_flipped(batch)
    ordinal = ctypes.c_int()
    simulator.cuPointerGetAttribute(ctypes.byref(ordinal), 9, ctypes.c_void_p(batch[0].data_ptr()))
    assert (batch.device_id(), ordinal.value) == (1, 1)


def test_a_device_id_that_is_not_there_is_refused():
    with pytest.raises(headrace.ArgumentError, match="`device_id` is 99, but this process sees"):
        flipped(device_id=99).build()


def test_the_pool_is_bounded_and_running_out_costs_one_batch(monkeypatch):
    gpus.forget(monkeypatch)
    monkeypatch.setenv("HEADRACE_GPU_MEMORY_MB", "100")
    pipe = make(lambda: fn.random.coin_flip(shape=[2**20], device="gpu"), prefetch_queue_depth=1)
    kept = []

    with pytest.raises(headrace.Error, match=r"out of memory.*HEADRACE_GPU_MEMORY_MB.*batch_size"):
        while len(kept) < 100:
            kept.append(pipe.run())

    assert 3 <= len(kept) <= 6  # of 17 MB
    kept.clear()
    for _ in range(20):
        assert abs(pipe.run()[0].as_cpu().as_array().mean() - 0.5) < 0.01
    assert pipe.profile().to_dict()["gpu"]["peak"] <= 100e6


def test_memory_goes_back_with_the_last_pipeline_and_batch(monkeypatch):
    gpus.forget(monkeypatch)
    pipe = flipped()
    (batch,) = pipe.run()
    pipe.close()

    check_flipped(batch)
    del batch, pipe
    gc.collect()
    feeding.until(lambda: device.open_device(0).gpu.memory()[0] == 0)


@pytest.mark.parametrize("call", ["cuLaunchKernel", "cuMemcpyAsync", "cuEventSynchronize"])
def test_an_error_of_the_driver_is_raised_and_nothing_hangs(simulator, call):
    pipe = flipped(prefetch_queue_depth=1)
    pipe.run()
    simulator.simulator_fail(call.encode(), 0, 700)

    with pytest.raises(headrace.Error, match=r"GPU 0.*CUDA_ERROR_ILLEGAL_ADDRESS"):
        pipe.run()
    check_flipped(pipe.run()[0])


def without_cupy(patch):
    def absent(*arguments):
        raise compiler.Unusable("CuPy is not installed")

    patch.setattr(compiler, "image_of", absent)
    patch.setattr(compiler, "version", absent)
    return "CuPy is not installed"


def with_wrong_results(patch):
    results = selfcheck._results
    patch.setattr(selfcheck, "_results", lambda x: [y + bool(x.place) for y in results(x)])
    return "results differ from the CPU's"


def with_bad_code(patch):
    patch.setattr(compiler, "image_of", lambda *arguments: b"no machine code\0")
    return "loading kernels failed"


@pytest.mark.parametrize("spoil", [without_cupy, with_wrong_results, with_bad_code])
def test_a_gpu_that_cannot_be_used_is_a_warning_or_on_request_an_error(monkeypatch, spoil):
    gpus.forget(monkeypatch)
    reason = spoil(monkeypatch)

    with pytest.raises(headrace.Error, match=f"{reason}.*HEADRACE_REQUIRE_GPU"):
        flipped().build()
    monkeypatch.delenv("HEADRACE_REQUIRE_GPU")
    with pytest.warns(UserWarning, match=f"{reason}.*done on the CPU"):
        (batch,) = flipped().run()

    check_flipped(batch, TensorListCPU)
    assert batch.device == "gpu"  # for the plugins, which send it there


def test_one_module_that_does_not_compile_moves_only_its_step(monkeypatch):
    gpus.forget(monkeypatch)
    monkeypatch.delenv("HEADRACE_REQUIRE_GPU")
    good = compiler.image_of
    monkeypatch.setattr(
        compiler, "image_of", lambda x, arch: b"?\0" if x == "expression" else good(x, arch)
    )
    pipe = make(
        lambda x: fn.flip(fn.flip(fn.flip(x.gpu())) | types.Constant(0, types.UINT8)),
        IMAGES,
        layout="HWC",
    )

    with pytest.warns(UserWarning, match="That step is done on the CPU"):
        check_flipped(pipe.run()[0])
    assert "CPU: expression" in pipe.explain()


@pytest.mark.parametrize("spoil", [None, with_wrong_results])
def test_doctor_runs_the_check(monkeypatch, capsys, spoil):
    gpus.forget(monkeypatch)
    reason = spoil and spoil(monkeypatch)

    main(["doctor", "--json"])

    report = json.loads(capsys.readouterr().out)
    problems = [problem for problem in report["problems"] if "GPU" in problem]
    assert report["computes_on"] == ("cpu" if spoil else "gpu")
    assert reason in problems[0] if spoil else not problems


def test_the_profile_has_the_gpus_time_and_memory():
    pipe = flipped()
    for _ in range(4):
        pipe.run()

    profile = pipe.profile()

    figures = profile.to_dict()["gpu"]
    assert figures["ms"] > 0
    assert figures["peak"] > sum(image.nbytes for image in IMAGES)
    assert figures["name"] in repr(profile)


def test_nvtx_ranges_name_the_launches(monkeypatch):
    import nvtx  # noqa: F401

    seen = []
    push = ctypes.CFUNCTYPE(None, ctypes.c_char_p)(lambda name: seen.append(name.decode()))
    pop = ctypes.CFUNCTYPE(None)(lambda: seen.append("end"))
    addresses = [ctypes.cast(function, ctypes.c_void_p).value for function in (push, pop)]
    gpus.forget(monkeypatch)
    monkeypatch.setattr(ranges, "functions", lambda: addresses)
    monkeypatch.setenv("HEADRACE_NVTX", "1")

    flipped(prefetch_queue_depth=1).run()

    assert seen == ["upload", "end", "upload + view", "end", "download", "end"]
