"""Affine matrices and points, against NumPy's matrix products."""

import numpy as np
import pytest
from support.pipes import run_op

import headrace
from headrace import fn, types

transforms = fn.transforms


def numbers(*shape):
    return np.random.default_rng(sum(shape)).uniform(-3, 3, shape).astype(np.float32)


def test_a_chain_moves_points_step_by_step():
    def graph(points, angle):
        matrix = transforms.translation(offset=(1, -2))
        matrix = transforms.rotation(matrix, angle=angle, center=(3, 0))
        matrix = transforms.combine(matrix, transforms.scale(scale=(2, 0.5)))
        return fn.coord_transform(points, MT=transforms.shear(matrix, angles=(45, 0)))

    points, angles = [numbers(4, 2), numbers(9, 2)], np.float32([30, -100])

    for got, old, angle in zip(run_op(graph, points, list(angles)), points, angles, strict=True):
        turned = (old @ [1, 1j] + 1 - 2j - 3) * np.exp(1j * np.radians(angle)) + 3
        x, y = 2 * turned.real, turned.imag / 2
        np.testing.assert_allclose(got, np.stack([x + y, y], 1), atol=1e-5)


@pytest.mark.parametrize(
    ("function", "expected"),
    [
        (lambda m: transforms.translation(m, offset=2), [[1, 0, 2], [0, 1, 2]]),
        (lambda m: transforms.crop(m, from_end=4), [[0.25, 0, 0], [0, 0.25, 0]]),
        (lambda m: transforms.scale(scale=2, center=(1, 3)), [[2, 0, -1], [0, 2, -3]]),
    ],
)
def test_a_lone_number_stands_for_all_dimensions(function, expected):
    assert run_op(function, [np.eye(2, 3, dtype=np.float32)])[0].tolist() == expected


@pytest.mark.parametrize(("m", "n"), [(1, 1), (2, 2), (3, 3), (4, 4), (1, 3), (2, 3), (7, 5)])
def test_points_match_a_matrix_product(target, m, n):
    matrix = numbers(m, n + 1)
    points = [numbers(count, n) for count in (0, 1, 17, 2049)]

    results = run_op(lambda x: fn.coord_transform(x, MT=matrix), points)

    for got, old in zip(results, points, strict=True):
        np.testing.assert_allclose(got, old @ matrix[:, :n].T + matrix[:, n], atol=1e-5)


def test_frames_longer_than_a_chunk_keep_their_own_matrices():
    video, offsets = np.zeros((3, 1500, 2), np.int16), np.float32([[1.5, 2], [-3, 4], [4e4, 0]])

    (got,) = run_op(
        lambda x, t: fn.coord_transform(x, T=fn.per_frame(t), dtype=types.INT16),
        [video],
        [offsets],
        layout="F**",
    )

    np.testing.assert_array_equal(got, video + np.int16([[2, 2], [-3, 4], [32767, 0]])[:, None])


def test_a_flip_keeps_nan_to_its_own_coordinate():
    (got,) = run_op(fn.coord_flip, [np.float32([[0.25, np.nan], [np.inf, 3]])])

    np.testing.assert_array_equal(got, [[0.75, np.nan], [-np.inf, 3]])


def test_an_empty_box_gives_infinite_factors_without_a_warning():
    got = run_op(lambda: transforms.crop(from_start=1, from_end=1))

    assert got[0].tolist() == [[np.inf, -np.inf]]


@pytest.mark.parametrize(
    ("function", "message"),
    [
        (lambda x: transforms.translation(x, offset=(1, 2)), r"n x \(n \+ 1\).*shape \(4, 2\)"),
        (lambda x: transforms.translation(offset=[1] * 7), "1 to 6 dimensions, not 7"),
        (lambda x: transforms.scale(scale=1, ndim=0), "1 to 6 dimensions, not 0"),
        (lambda x: transforms.combine(np.eye(2, 3), np.eye(3, 4)), "2-D and 3-D"),
        (lambda x: transforms.rotation(angle=1, axis=(0, 0, 0)), "not all zeros"),
        (lambda x: transforms.rotation(angle=1, center=(0, 0, 0)), "`center` takes one value"),
        (lambda x: transforms.shear(), "give `shear` or `angles`"),
        (lambda x: transforms.shear(angles=(0, 91)), "between -90 and 90"),
        (lambda x: transforms.shear(shear=(1, 2, 3)), "2 numbers for 2-D"),
        (lambda x: fn.coord_transform(x, M=(1, 2, 3)), "need rows of 2"),
        (lambda x: fn.coord_transform(x, MT=np.eye(3, 2)), r"shape \(3, 2\).*rows of 3"),
        (lambda x: fn.coord_transform(x, T=1, MT=1), "cannot be used together"),
        (lambda x: fn.coord_transform(x, T=fn.per_frame(x)), "does not start with F"),
        (lambda x: fn.coord_flip(x, layout="xyz"), "the points have 2 coordinates"),
    ],
)
def test_a_wrong_call_is_explained(function, message):
    with pytest.raises(headrace.Error, match=message):
        run_op(function, [numbers(4, 2)])
