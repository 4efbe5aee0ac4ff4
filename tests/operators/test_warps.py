"""Warps, against sampling in float64."""

import itertools

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from parity.data import noise
from support.pipes import run_op

import headrace
from headrace import _native, fn, types

NEAREST, LINEAR = types.INTERP_NN, types.INTERP_LINEAR
# Rounding costs 0.5, and the rest allows for 14-bit weights and float32 coordinates.
LEVEL = 0.58
MATRICES = {
    "turn": [0.87, -0.48, 2.3, 0.48, 0.87, -3.1],
    "shear across": [1, 0.3, -4.2, 0, 1, 0],
    "shear down": [1, 0, 0, -0.1, 1, 2.7],
    "whole shift": [1, 0, 3, 0, 1, -2],
    "shift": [1, 0, -2.25, 0, 1, 1.6],
    "far shift": [1, 0, 1000.5, 0, 1, 0],
    "shrink": [2.5, 0, -3, 0, 3.25, -3],
}


def pick(image, places, fill):
    """The pixels at whole `places`, (x, y) or (x, y, z)."""
    places, size = places[::-1], image.shape[: len(places)]
    kept = [np.clip(place, 0, extent - 1) for place, extent in zip(places, size, strict=True)]
    values = image[tuple(np.int64(kept))].astype(float)
    return (
        values if fill is None else np.where(np.equal(kept, places).all(0)[..., None], values, fill)
    )


def sample(image, points, fill, kernel=lambda away: 1 - abs(away), radius=1):
    points = np.asarray(points, float) - 0.5
    total = weights = 0
    for steps in itertools.product(range(1 - radius, radius + 1), repeat=len(points)):
        places = np.array([np.floor(x) + step for x, step in zip(points, steps, strict=True)])
        weight = kernel(places - points).prod(0)[..., None]
        total, weights = total + weight * pick(image, places, fill), weights + weight
    return total / weights


def points_of(matrix, size):
    matrix = np.float32(matrix).reshape(len(size), -1).astype(float)
    centres = [*(np.indices(size)[::-1] + 0.5), np.ones(size)]
    return np.tensordot(matrix, centres, 1)


@pytest.mark.parametrize("fill", [None, 200])
@pytest.mark.parametrize("channels", [1, 2, 3, 4, 5])
def test_bytes_match_float64_sampling(target, channels, fill):
    # Around a vector's and a run's length, and the least that the vector loops take.
    sizes = [(1, 9), (2, 5), (2, 6), (9, 15), (7, 16), (5, 65), (4, 259), (40, 67)]
    pairs = list(itertools.product(sizes, MATRICES.values()))
    images = [noise((*size, channels)) for size, _ in pairs]
    matrices = [np.float32(matrix) for _, matrix in pairs]

    def both(x, matrix):
        return [
            fn.warp_affine(x, matrix, fill_value=fill, interp_type=i) for i in (LINEAR, NEAREST)
        ]

    results = run_op(lambda x, m: fn.cat(*both(x, m)), images, matrices)
    for got, image, matrix in zip(results, images, matrices, strict=True):
        points = points_of(matrix, image.shape[:2])
        blended, sharp = np.split(got, 2)
        np.testing.assert_allclose(blended, sample(image, points, fill), rtol=0, atol=LEVEL)
        clear = (abs(points - points.round()) > 1e-4).all(0)  # of the pixels' edges
        np.testing.assert_array_equal(sharp[clear], pick(image, np.floor(points), fill)[clear])


@pytest.mark.parametrize("interp_type", [NEAREST, LINEAR])
def test_every_target_gives_the_same_bits(target, interp_type):
    images = [noise((53, 70, 3))] * len(MATRICES)
    matrices = list(np.float32([*MATRICES.values()]))

    def graph(x, matrix):
        x = fn.warp_affine(x, matrix, fill_value=9, interp_type=interp_type)
        return fn.grid_mask(fn.sphere(x, interp_type=interp_type), tile=7, angle=0.4)

    got = run_op(graph, images, matrices)
    _native.select_target("baseline")

    np.testing.assert_array_equal(got, run_op(graph, images, matrices))


@pytest.mark.parametrize("fill", [None, 1.0])
@pytest.mark.parametrize("channels", [1, 3])
@pytest.mark.parametrize("dtype", ["int8", "uint16", "int64", "float16", "float32", "float64"])
def test_other_types_match_float64_sampling(dtype, channels, fill):
    image, matrix = (noise((9, 11, channels)) // 2).astype(dtype), MATRICES["turn"]

    (got,) = run_op(lambda x: fn.warp_affine(x, matrix=matrix, fill_value=fill), [image])

    assert got.dtype == dtype
    allowed = {"float16": 0.04, "float32": 1e-3, "float64": 1e-3}.get(dtype, 0.501)
    np.testing.assert_allclose(got, sample(image, points_of(matrix, (9, 11)), fill), atol=allowed)


@pytest.mark.parametrize("fill", [None, -3.0])
def test_a_volume_matches_float64_sampling(fill):
    volume = noise((5, 6, 7, 1), "float32")
    matrix = np.float32([[0.9, 0.3, 0, -1], [-0.2, 1.1, 0.4, 0], [0.1, -0.3, 1.2, 0.2]])

    (got,) = run_op(
        lambda x: fn.warp_affine(x, matrix=matrix, fill_value=fill), [volume], layout="DHWC"
    )

    np.testing.assert_allclose(got, sample(volume, points_of(matrix, (5, 6, 7)), fill), atol=1e-3)


def test_a_fill_value_need_not_fit_the_inputs_type():
    shift = {"matrix": [[1, 0, 1.5], [0, 1, 0]], "dtype": types.FLOAT}

    (got,) = run_op(
        lambda x: fn.warp_affine(x, fill_value=-1.5, **shift), [np.uint8([[10, 20, 30]])]
    )

    assert got.tolist() == [[25, 14.25, -1.5]]


def test_nan_stays_where_it_is():
    image = noise((4, 5, 1), "float32")
    image[1, 2] = np.nan

    (got,) = run_op(lambda x: fn.rotate(x, angle=0, fill_value=np.nan), [image])

    np.testing.assert_array_equal(got, image)


@pytest.mark.parametrize("turns", [1, 2, 3])
@pytest.mark.parametrize(("layout", "axes"), [("HWC", (0, 1)), ("CHW", (1, 2)), ("FCHW", (2, 3))])
def test_right_angles_move_pixels_unchanged(turns, layout, axes):
    image = noise([{"F": 2, "C": 3, "H": 40, "W": 31}[axis] for axis in layout])

    (got,) = run_op(lambda x: fn.rotate(x, angle=90 * turns), [image], layout=layout)

    np.testing.assert_array_equal(got, np.rot90(image, turns, axes))


def test_a_constant_mask_counts():
    image = noise((8, 9, 3))

    np.testing.assert_array_equal(run_op(lambda x: fn.water(x, mask=0), [image])[0], image)


def catmull_rom(away):
    x = abs(away)
    return np.where(x < 1, 1.5 * x**3 - 2.5 * x**2 + 1, -0.5 * x**3 + 2.5 * x**2 - 4 * x + 2)


@pytest.mark.parametrize(("origin", "shift"), [("corner", 0), ("center", 0.5)])
@pytest.mark.parametrize(
    ("interp", "kernel"),
    [
        (NEAREST, None),
        (LINEAR, ()),
        (types.INTERP_CUBIC, (catmull_rom, 2)),
        (types.INTERP_LANCZOS3, (lambda x: np.sinc(x) * np.sinc(x / 3), 3)),
    ],
)
@pytest.mark.parametrize(("dtype", "allowed"), [("uint8", LEVEL), ("float32", 2e-3)])
def test_remap_samples_at_the_maps(origin, shift, interp, kernel, dtype, allowed):
    image = noise((9, 12, 3), dtype)
    x, y = np.random.default_rng(0).uniform(-5, 17, (2, 10, 21)).astype(np.float32)

    (got,) = run_op(
        lambda *inputs: fn.experimental.remap(*inputs, interp=interp, pixel_origin=origin),
        [image],
        [x],
        [y[..., None]],
    )

    points = np.float64([x, y]) + shift
    exact = (
        pick(image, np.floor(points), 0) if kernel is None else sample(image, points, 0, *kernel)
    )
    np.testing.assert_allclose(got, exact.clip(0, 255) if dtype == "uint8" else exact, atol=allowed)


@pytest.mark.parametrize("interp", list(types.DALIInterpType)[:4])
def test_wild_points_lie_outside(target, interp):
    wild = np.float32([[np.nan, np.inf, -np.inf, 3e38, -3e9, 2**31]])

    (got,) = run_op(
        lambda x: fn.experimental.remap(x, wild, np.ones_like(wild), interp=interp),
        [noise((9, 9, 3))],
    )

    assert got.shape == (1, 6, 3) and not got.any()


def test_remap_takes_a_map_for_each_frame():
    video = noise((2, 4, 6, 3))
    y, x = np.indices((4, 6), np.float32) + 0.5

    (got,) = run_op(
        fn.experimental.remap, [video], [np.stack([x, 6 - x])], [y], layout=["FHWC", "FHW", "HW"]
    )

    np.testing.assert_array_equal(got, [video[0], video[1, :, ::-1]])


@pytest.mark.parametrize(("degree", "offsets"), [(0, [0]), (2, [-1, 0]), (5, [-2, -1, 0, 1, 2])])
def test_jitter_draws_each_pair_of_offsets_equally_often(degree, offsets):
    places = np.dstack(np.indices((104, 304), np.int16))

    (got,) = run_op(lambda x: fn.jitter(x, nDegree=degree, fill_value=-1), [places])

    assert got.min() == 0
    pairs, counts = np.unique((got - places)[2:-2, 2:-2].reshape(-1, 2), axis=0, return_counts=True)
    assert pairs.tolist() == [[y, x] for y in offsets for x in offsets]
    assert abs(counts - counts.mean()).max() <= 5 * np.sqrt(counts.mean())


def test_jitter_depends_on_the_seed_and_the_position():
    def draw(seed):
        return run_op(lambda x: fn.jitter(x, seed=seed), [noise((9, 9, 3))] * 2)

    first = draw(1)

    np.testing.assert_array_equal(first, draw(1))
    assert (first[0] != first[1]).any() and (first[0] != draw(2)[0]).any()


@pytest.mark.parametrize("layout", ["HWC", "CHW", "FHWC"])
def test_an_upright_grid_is_exact_far_from_the_corner(target, layout):
    sizes = {"F": 2, "C": 3, "H": 130, "W": 1001}
    places = dict(zip(layout, np.indices([sizes[axis] for axis in layout]), strict=True))

    (got,) = run_op(
        lambda x: fn.grid_mask(x, shift_x=7), [np.ones_like(places["H"], np.uint8)], layout=layout
    )

    np.testing.assert_array_equal(
        got == 0, ((places["W"] - 7) % 100 < 50) & (places["H"] % 100 < 50)
    )


@pytest.mark.parametrize(
    ("function", "message"),
    [
        (lambda x: fn.warp_affine(x), "give the transform once"),
        (lambda x: fn.warp_affine(x, matrix=[1] * 12), "12 numbers.*needs a 2x3"),
        (lambda x: fn.warp_affine(x, np.eye(3)), r"shape \(3, 3\).*needs a 2x3"),
        (lambda x: fn.warp_affine(x, np.ones((3, 2))), r"shape \(3, 2\)"),
        (lambda x: fn.warp_affine(x, matrix=[1] * 6, inverse_map=False), "sample 0.*no inverse"),
        (lambda x: fn.warp_affine(x, fn.per_frame(np.ones((2, 2, 3)))), "does not start with F"),
        (lambda x: fn.rotate(x, angle=1, size=(0, 3)), "`size` must be above 0"),
        (lambda x: fn.rotate(x, angle=1, size=2e9), "sample 0"),
        (lambda x: fn.rotate(x, angle=np.nan), "`angle` must be finite"),
        (lambda x: fn.rotate(x, angle=1, interp_type=types.INTERP_CUBIC), "not INTERP_CUBIC"),
        (lambda x: fn.rotate(fn.expand_dims(x, axes=0, new_axis_names="D"), angle=1), "an `axis`"),
        (lambda x: fn.jitter(x, nDegree=-1), "`nDegree` must be 0 or more"),
        (lambda x: fn.grid_mask(x, tile=0), "`tile` must be above 0"),
        (lambda x: fn.experimental.remap(x, x, x), r"`mapx` has the shape \(4, 6, 3\)"),
        (lambda x: fn.experimental.remap(x, np.eye(2), np.eye(3)), r"`mapy` is \(3, 3\)"),
    ],
)
def test_a_wrong_call_is_explained(function, message):
    with pytest.raises(headrace.Error, match=message):
        run_op(function, [noise((4, 6, 3))], layout="HWC")


WILD = st.sampled_from([0, 1, np.nan, np.inf, -np.inf, 3e38, -3e9, 1e-40]) | st.floats(-9, 9)


@settings(max_examples=150, derandomize=True, deadline=None, database=None)
@given(
    st.lists(WILD, min_size=6, max_size=6),
    st.lists(st.tuples(*map(st.integers, (0, 0, 0, 0), (2, 3, 9, 4))), min_size=2, max_size=2),
    st.sampled_from(["FHWC", "DHWC"]),
    st.sampled_from(["uint8", "int32", "float32"]),
    st.sampled_from([NEAREST, LINEAR]),
)
def test_wild_warps_of_a_flat_image_stay_flat(numbers, shapes, layout, dtype, interp_type):
    options = {"interp_type": interp_type, "fill_value": 77}
    matrix = numbers * (2 if layout == "DHWC" else 1)
    waves = dict(zip(["ampl_x", "ampl_y", "freq_x", "phase_y"], numbers, strict=False))

    def graph(x):
        x = fn.sphere(fn.water(x, **waves, **options), **options)
        x = fn.rotate(fn.jitter(x, nDegree=10**9), angle=33, axis=(1, 2, 3), **options)
        x = fn.warp_affine(x, matrix=matrix, size=7, **options)
        return fn.warp_affine(x, matrix=matrix, interp_type=interp_type)

    for got in run_op(graph, [np.full(shape, 77, dtype) for shape in shapes], layout=layout):
        np.testing.assert_allclose(got, 77, atol=1e-4)
