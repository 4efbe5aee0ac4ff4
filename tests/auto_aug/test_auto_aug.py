import numpy as np
import pytest
from PIL import Image, ImageEnhance, ImageOps
from support.pipes import make, run_op

import headrace
from headrace import fn, pipeline_def, types
from headrace.auto_aug import augmentations as steps
from headrace.auto_aug import auto_augment, rand_augment, trivial_augment
from headrace.auto_aug.core import Policy, _Augmentation, augmentation, select, signed_bin

RNG = np.random.default_rng(0)
IMAGES = [RNG.integers(30, 200, (9 + i % 3, 14 - i % 2, 3), np.uint8) for i in range(200)]
for flat in IMAGES[4::2]:
    flat[..., 1] = 77


def _inside(image):
    return np.asarray(image)[1:-1, 1:-1].astype(int)


@pytest.mark.parametrize(
    ("step", "pillow", "tolerance"),
    [
        # Pillow truncates where we round, and rounds the mean or the blurred image in between.
        (steps.brightness, lambda image: ImageEnhance.Brightness(image).enhance(1.45), 1),
        (steps.contrast, lambda image: ImageEnhance.Contrast(image).enhance(1.45), 1),
        (steps.sharpness, lambda image: ImageEnhance.Sharpness(image).enhance(1.45), 1),
        (steps.auto_contrast, ImageOps.autocontrast, 1),
        (steps.posterize, lambda image: ImageOps.posterize(image, 2), 0),
        (steps.solarize, lambda image: ImageOps.solarize(image, 128), 0),
        (steps.invert, ImageOps.invert, 0),
    ],
    ids=lambda value: getattr(value, "name", ""),
)
def test_steps_agree_with_pillow(step, pillow, tolerance):
    def apply(x):
        level = signed_bin(1, types.Constant(0, device="cpu"))
        return step(x, magnitude_bin=level, num_magnitude_bins=3)

    for got, image in zip(run_op(apply, IMAGES[:4], layout="HWC"), IMAGES, strict=False):
        assert abs(_inside(got) - _inside(pillow(Image.fromarray(image)))).max() <= tolerance


class Apart(_Augmentation):
    """A subclass may do anything, so its instances never share a branch."""


@pytest.mark.parametrize(
    "options",
    [{}, {"fill_value": None}, {"fill_value": 3, "rotate_keep_size": False}],
    ids=str,
)
@pytest.mark.parametrize("layout", ["HWC", "FHWC"])
def test_sharing_a_branch_changes_no_result(options, layout):
    suite = trivial_augment.get_trivial_augment_wide_suite(True)
    suite += [steps.invert, steps.solarize_add, steps.translate_y_no_shape.augmentation((1, 4))]
    samples = IMAGES if layout == "HWC" else [np.stack([x, x[::-1] // 2]) for x in IMAGES]

    def both(x):
        return [
            trivial_augment.apply_trivial_augment(one, x, 7, seed=1, shape=(5, 8), **options)
            for one in (suite, [step.augmentation(augmentation_cls=Apart) for step in suite])
        ]

    for shared, apart in zip(*run_op(both, samples, layout=layout), strict=True):
        assert shared.shape == apart.shape
        # A matrix that differs in its last bit can move a value across a rounding boundary.
        assert abs(shared.astype(int) - apart).max() <= 1
        assert np.mean(shared != apart) < 0.1


def test_video_frames_get_the_same_steps_as_an_image():
    def scheme(x):
        return rand_augment.rand_augment(x, 3, 20, max_translate_abs=3, seed=4)

    videos = run_op(scheme, [np.stack([x, x]) for x in IMAGES], layout="FHWC")
    for video, image in zip(videos, run_op(scheme, IMAGES, layout="HWC"), strict=True):
        np.testing.assert_array_equal(video, [image, image])


@pytest.mark.parametrize("shape", [(0, 4, 3), (1, 1, 3), (3, 0, 3)])
def test_tiny_and_empty_images_pass(shape):
    samples = [np.full(shape, 7, np.uint8)] * 100
    results = run_op(lambda x: rand_augment.rand_augment(x, 2, 30), samples, layout="HWC")
    assert {result.shape for result in results} == {shape}


def recorder(number, **settings):
    """A step that appends its number and its parameter to a vector."""

    @augmentation(name=f"step{number}", **settings)
    def step(data, parameter, scale=1.0):
        value = types.Constant(0.0, device="cpu") if parameter is None else parameter * scale
        return fn.cat(data, np.float32([number]), fn.reshape(value, shape=[1]))

    return step


def records(scheme, count=4000):
    return [tuple(x) for x in run_op(scheme, [np.zeros(0, np.float32)] * count)]


def assert_chances(seen, expected):
    assert set(seen) == set(expected)
    for record, chance in expected.items():
        # Five standard deviations.
        assert abs(seen.count(record) / len(seen) - chance) < 5 * (chance / len(seen)) ** 0.5


def test_with_a_seed_steps_and_signs_are_still_independent():
    suite = [recorder(i, mag_range=(0, 4), randomly_negate=True) for i in range(2)]
    seen = records(lambda x: rand_augment.apply_rand_augment(suite, x, 2, 1, 3, seed=7, scale=5))
    single = [(i, value) for i in range(2) for value in (10, -10)]
    assert_chances(seen, {first + second: 1 / 16 for first in single for second in single})


def test_trivial_augment_draws_every_bin():
    suite = [recorder(0, mag_range=np.array([1, 5, 7.0])), recorder(1)]
    seen = records(lambda x: trivial_augment.apply_trivial_augment(suite, x, 3, seed=7))
    assert_chances(seen, {(0, 1): 1 / 6, (0, 5): 1 / 6, (0, 7): 1 / 6, (1, 0): 1 / 2})


def test_a_policy_of_ones_own():
    signed = recorder(1, mag_range=(0, 8), randomly_negate=True, mag_to_param=lambda x: x + 1)
    plain = recorder(2)
    policy = Policy("own", 5, [[(signed, 0.8, 1), (plain, 0.25, None)], [(signed, 1, 4)], []])
    seen = records(lambda x: auto_augment.apply_auto_augment(policy, x, seed=7))
    first = {(1, 3): 0.4, (1, -1): 0.4, (): 0.2}
    expected = {a + b: p * q / 3 for a, p in first.items() for b, q in [((2, 0), 0.25), ((), 0.75)]}
    expected[()] += 1 / 3
    assert_chances(seen, expected | {(1, 9): 1 / 6, (1, -7): 1 / 6})


def test_a_policy_tells_steps_of_one_name_apart():
    wide = steps.rotate.augmentation((0, 90))
    policy = Policy("own", 3, [[(wide, 0.5, 1), (steps.rotate, 1, 2), (wide, 1, 0)]])
    assert [one.mag_range for one in policy.augmentations.values()] == [(0, 90), (0, 30)]
    assert "[('0__rotate', 0.5, 1), ('1__rotate', 1.0, 2), ('0__rotate', 1.0, 0)]" in repr(policy)


def test_steps_may_have_conditionals_and_schemes_may_be_in_one():
    @augmentation(mag_range=(1, 1), randomly_negate=True)
    def halve_or_double(data, parameter):
        if parameter < 0:
            return data * 0.5
        return data * 2.0

    @pipeline_def(batch_size=100, seed=1, enable_conditionals=True)
    def pipe():
        x = types.Constant(4.0, device="cpu")
        if applies := fn.random.coin_flip():
            x = rand_augment.apply_rand_augment([halve_or_double], x, 1, 0)
        return x, applies

    assert set(zip(*(x.as_array() for x in pipe().run()), strict=True)) == {(4, 0), (2, 1), (8, 1)}


def test_select_takes_the_nearest_operation_and_merges_structures():
    ops = [lambda x, k, i=i: (x * k + i, {"i": i}) for i in range(3)]

    def apply(index):
        value, table = select(ops, index, index, k=10)
        return value, table["i"]

    values, taken = run_op(apply, list(np.int32([2, -1, 1, 9])))
    assert (values, taken) == ([22, -10, 11, 92], [2, 0, 1, 2])


def test_a_vector_of_signs_can_be_indexed():
    step = recorder(0, mag_range=(1, 3), randomly_negate=True)

    def apply(x):
        levels = signed_bin(types.Constant([0, 2]), types.Constant([0, 1]))
        for index in range(2):
            x = step(x, magnitude_bin=levels[index], num_magnitude_bins=3)
        return x

    assert records(apply, 1) == [(0, 1, 0, -3)]


def test_a_scheme_can_be_stored():
    @pipeline_def(batch_size=32, seed=1)
    def pipe():
        return auto_augment.auto_augment(types.Constant(IMAGES[0], layout="HWC"), shape=(9, 14))

    restored = headrace.Pipeline.deserialize(pipe().serialize())
    np.testing.assert_array_equal(restored.run()[0].as_array(), pipe().run()[0].as_array())


@pytest.mark.usefixtures("on_cpu")
def test_a_sample_takes_one_trip_and_few_calls():
    pipe = make(lambda x: rand_augment.rand_augment(x, 2, 9, shape=(9, 14)), IMAGES, layout="HWC")
    plan = pipe.explain()
    assert plan.count("For each sample") == 1
    assert plan.count(". warp ->") == plan.count(". lookup ->") == plan.count(". equalise ->") == 2


@pytest.mark.parametrize(
    ("define", "message"),
    [
        (lambda x: rand_augment.rand_augment(x, 2, 31), "`m` must be .* from 0 to 30, not 31"),
        (lambda x: rand_augment.rand_augment(x, 1.5, 3), "`n` must be a whole number"),
        (lambda x: rand_augment.rand_augment(x, 1, 3, excluded=["colour"]), "mean `color`"),
        (lambda x: rand_augment.rand_augment(x, 1, 3, max_translate_rel=1), "needs a shape"),
        (lambda x: rand_augment.apply_rand_augment([], x, 1, 3), "is empty"),
        (lambda x: rand_augment.apply_rand_augment([steps.translate_x], x, 1, 3), "`shape`"),
        (lambda x: rand_augment.apply_rand_augment([steps.rotate], x, 1, 3, fill=0), "`fill`"),
        (lambda x: rand_augment.apply_rand_augment([fn.flip], x, 1, 3), "has @augmentation"),
        (lambda x: rand_augment.rand_augment(x * 1.0, 1, 3), "uint8"),
        (lambda x: auto_augment.auto_augment(x, "cifar"), "`policy_name` must be image_net"),
        (lambda x: auto_augment.auto_augment(x, "reduced_image_net", (3, 3)), "no translations"),
        (lambda x: steps.posterize(x, num_magnitude_bins=3), "`magnitude_bin` for `posterize`"),
        (lambda x: steps.posterize(x, magnitude_bin=1), "`num_magnitude_bins` for `posterize`"),
        (lambda x: steps.posterize(x, magnitude_bin=x[0, 0, 0], num_magnitude_bins=3), "0 to 2"),
        (lambda x: signed_bin(1, x, seed=1), "`random_sign` is given"),
        (lambda x: augmentation(lambda data: data), "two positional arguments"),
        (lambda x: augmentation(steps.rotate), "an augmentation already"),
        (lambda x: Policy("p", 3, [[(steps.rotate, 0.5, None)]]), "magnitude bin of `rotate`"),
        (lambda x: Policy("p", 3, [[(steps.invert, 2, None)]]), "probability of `invert`"),
        (lambda x: select([fn.flip], x[0, 0, 0] * 0.5, x), "must be an integer, not float32"),
    ],
)
def test_mistakes_are_explained(define, message):
    with pytest.raises(headrace.Error, match=message):
        run_op(define, IMAGES, layout="HWC")


@pytest.mark.parametrize(
    ("to_parameter", "message"),
    [(lambda x: [0] * int(x), "one type and shape"), (lambda x: fn.zeros(), "not a DataNode")],
)
def test_parameters_must_form_a_table(to_parameter, message):
    step = recorder(0, mag_range=(1, 2), mag_to_param=to_parameter)
    with pytest.raises(headrace.ArgumentError, match=message):
        records(lambda x: trivial_augment.apply_trivial_augment([step], x, 2), 1)
