"""The CPU kernels: under the sanitizers, on ARM, and beside Pillow and DALI."""

import numpy as np
import pytest
from PIL import Image
from support.native import run_program

pytestmark = pytest.mark.native

NEAREST, LINEAR, CUBIC, LANCZOS3, TRIANGULAR, GAUSSIAN = range(6)
CLAMP, RENORMALISE = range(2)


@pytest.mark.parametrize(
    ("check", "cases"),
    [
        ("convert", 288),  # each pair of types once, and as many images
        ("widths", 520),
        ("fill", 100),
        ("resample", 300),
        ("extremes", 30),
        ("batch", 4),
    ],
)
def test_kernels_match_the_reference_with_the_same_bits_on_arm(check, cases):
    digest = run_program("kernels_check", check, cases)

    assert int(digest, 16) != 0
    assert run_program("kernels_check", check, cases, flavour="arm") == digest


def resize_all(folder, edge, cases):
    """Resize each (HWC image, filter, (height, width), (left, top, right, bottom) or None)."""
    lines = []
    for image, kind, size, box in cases:
        height, width, channels = image.shape
        left, top, right, bottom = box or (0, 0, width, height)
        axes = [height, top, bottom, size[0], width, left, right, size[1]]
        lines.append(" ".join(map(str, [kind, edge, channels, *axes, *image.ravel().tolist()])))
    (folder / "cases").write_text("\n".join(lines))
    printed = run_program("kernels_resize", folder / "cases").splitlines()
    return [
        np.array(line.split(), int).reshape(*size, -1)
        for line, (_, _, size, _) in zip(printed, cases, strict=True)
    ]


def test_renormalised_edges_give_pillows_pixels(tmp_path):
    theirs = {
        NEAREST: Image.Resampling.NEAREST,
        LINEAR: Image.Resampling.BILINEAR,
        CUBIC: Image.Resampling.BICUBIC,
        LANCZOS3: Image.Resampling.LANCZOS,
    }
    rng = np.random.default_rng(0)
    cases = []
    for index in range(120):
        height, width = rng.integers(1, 70, 2).tolist()
        # Black and white overshoots the most, so Pillow's clipping between its passes shows.
        image = rng.choice([0, 255] if index % 3 else 256, (height, width, 3)).astype(np.uint8)
        size = rng.integers(1, 70 if index % 5 else 4, 2).tolist()
        corners = rng.uniform([0, 0, 0.6, 0.6], [0.4, 0.4, 1, 1]) * [width, height, width, height]
        box = corners.astype(np.float32).tolist() if index % 7 < 3 else None
        cases.append((image, index % 4, size, box))

    results = resize_all(tmp_path, RENORMALISE, cases)

    for got, (image, kind, size, box) in zip(results, cases, strict=True):
        wanted = Image.fromarray(image).resize(size[::-1], theirs[kind], box)
        # Pillow also rounds between its passes.
        np.testing.assert_allclose(got, wanted, rtol=0, atol=0 if kind == NEAREST else 1)


def test_filters_give_dalis_pixels(tmp_path):
    row = np.array([0, 255, 0, 0, 255, 255, 0, 255, 0, 0]).reshape(1, -1, 1)
    recorded = [  # from fn.resize of DALI 1.53, on the CPU
        (LINEAR, [96, 57, 159, 159, 142, 0]),
        (TRIANGULAR, [0, 167, 147, 0, 0, 186, 255, 186, 10, 206, 108, 0, 0]),
        (CUBIC, [107, 52, 159, 166, 139, 0]),
        (CUBIC, [0, 194, 170, 0, 0, 198, 255, 191, 1, 230, 116, 0, 0]),
        (LANCZOS3, [118, 46, 157, 177, 127, 5]),
        (LANCZOS3, [0, 204, 186, 0, 0, 191, 255, 169, 3, 227, 134, 0, 5]),
        (GAUSSIAN, [91, 41, 161, 164, 173, 3]),
        (GAUSSIAN, [5, 250, 0, 0, 250, 255, 5, 250, 5, 0]),  # every position is a tie
        (GAUSSIAN, [0, 197, 165, 0, 0, 220, 255, 220, 6, 235, 90, 0, 0]),
    ]

    results = resize_all(tmp_path, CLAMP, [(row, kind, (1, len(x)), None) for kind, x in recorded])

    for got, (_, wanted) in zip(results, recorded, strict=True):
        np.testing.assert_allclose(got.ravel(), wanted, rtol=0, atol=1)  # each side rounds


def test_nearest_breaks_ties_as_dali_does(tmp_path):
    indices = np.stack(np.indices((14, 26)), axis=-1)

    (got,) = resize_all(tmp_path, CLAMP, [(indices, NEAREST, (25, 11), None)])

    # The middle outputs fall exactly on the start of row 7 and of column 13. DALI 1.53's float32
    # sums fall just short of both.
    assert got[12, 5].tolist() == [6, 12]
