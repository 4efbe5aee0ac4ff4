"""Makes JPEG files for tests: through Pillow, or from coefficients for what Pillow cannot write."""

import io
import struct
from collections import Counter

import numpy as np
from PIL import Image

END = b"\xff\xd9"
JFIF = b"\xff\xe0\x00\x10JFIF\x00\x01\x01\x00\x00\x01\x00\x01\x00\x00"


def photo(height, width, seed=0):
    """An RGB image with smooth, flat and noisy parts, so that its blocks differ in length."""
    rng = np.random.default_rng(seed)
    coarse = rng.integers(0, 256, (height // 24 + 2, width // 24 + 2, 4), np.uint8)
    layers = [Image.fromarray(coarse[..., c]).resize((width, height)) for c in range(4)]
    smooth = np.stack(layers, axis=-1).astype(float)
    roughness = np.maximum(smooth[..., 3:] - 110, 0) / 3
    pixels = smooth[..., :3] + roughness * rng.standard_normal((height, width, 3))
    pixels[: height // 4, : width // 2] = (250, 10, 90)
    return np.clip(pixels, 0, 255).astype(np.uint8)


def save(pixels, mode=None, **options):
    """The file that Pillow writes."""
    file = io.BytesIO()
    Image.fromarray(pixels).convert(mode).save(file, "JPEG", **options)
    return file.getvalue()


def pillow_pixels(file, mode="RGB"):
    """What libjpeg-turbo gives when asked for "RGB" or "L"."""
    with Image.open(io.BytesIO(file)) as image:
        image.draft(mode, image.size)
        return np.asarray(image.convert(mode))


def segment(marker, body):
    return bytes([0xFF, marker]) + struct.pack(">H", len(body) + 2) + bytes(body)


def find_segments(file):
    """The marker, start and end of each segment, up to the first scan's header."""
    found = []
    while not found or found[-1][0] != 0xDA:
        start = found[-1][2] if found else 2
        (length,) = struct.unpack_from(">H", file, start + 2)
        found.append((file[start + 1], start, start + 2 + length))
    return found


def scan_start(file):
    return find_segments(file)[-1][2]


def without_segments(file, marker):
    kept = [file[start:end] for other, start, end in find_segments(file) if other != marker]
    return file[:2] + b"".join(kept) + file[scan_start(file) :]


def with_segment(file, marker, body):
    return file[:2] + segment(marker, body) + file[2:]


def with_frame(file, *, marker=None, precision=None, size=None):
    """The same data under a changed frame header. `size` is height and width."""
    start = next(start for found, start, _ in find_segments(file) if found in (0xC0, 0xC1, 0xC2))
    changed = bytearray(file)
    if marker is not None:
        changed[start + 1] = marker
    if precision is not None:
        changed[start + 4] = precision
    if size is not None:
        struct.pack_into(">HH", changed, start + 5, *size)
    return bytes(changed)


def random_blocks(rng, count, *, density=0.15, largest=40):
    """Coefficients in zigzag order. Blocks range from empty to full."""
    fullness = density * rng.exponential(size=(count, 1)) ** 2
    kept = rng.random((count, 64)) < fullness * np.linspace(2, 0.3, 64)
    kept[:, 0] = True
    size = np.rint((largest + 1.0) ** rng.random((count, 64)) ** 2).clip(1, largest)
    return (kept * size * rng.choice([-1, 1], (count, 64))).astype(int)


def block_count(height, width, sampling):
    if len(sampling) == 1:
        sampling = [(1, 1)]
    across, down = np.max(sampling, axis=0)
    return int(-(-height // (8 * down)) * -(-width // (8 * across)) * np.prod(sampling, 1).sum())


def _symbols(block, predictor):
    """Each is whether it is AC, the Huffman symbol, and the magnitude's bits."""

    def symbol(ac, run, value):
        size = abs(value).bit_length()
        bits = format((value - (value < 0)) % (1 << size), f"0{size}b") if size else ""
        return ac, run << 4 | size, bits

    yield symbol(0, 0, block[0] - predictor)
    run = 0
    for value in block[1:]:
        if value == 0:
            run += 1
            continue
        yield from [symbol(1, 15, 0)] * (run // 16)
        yield symbol(1, run % 16, value)
        run = 0
    if run:
        yield symbol(1, 0, 0)


def _code(counts, shortest):
    """A prefix code whose lengths follow the symbols' frequencies, in canonical order."""
    total = 1.1 * sum(counts.values())  # leaves room for the codes that are cut to 16 bits
    lengths = {
        s: int(np.clip(np.ceil(np.log2(total / n)), shortest, 16)) for s, n in counts.items()
    }
    words, position = {}, 0
    for symbol in sorted(lengths, key=lengths.get):
        words[symbol] = format(position, "016b")[: lengths[symbol]]
        position += 1 << (16 - lengths[symbol])
    return words


def _stuffed(bits):
    bits += "1" * (-len(bits) % 8)
    return int(bits, 2).to_bytes(len(bits) // 8).replace(b"\xff", b"\xff\x00")


def encode(
    height,
    width,
    blocks,
    sampling=((1, 1),) * 3,
    *,
    quantiser=(4,) * 64,
    restart=0,
    tables=(0, 1, 1),
    shortest_code=1,
    ids=(1, 2, 3),
    preamble=JFIF,
    before_markers=b"",
):
    """A sequential JPEG of `blocks`, which are in scan order.

    `sampling` has each component's blocks across and down, and `tables` its Huffman slot.
    `before_markers` is put before each restart marker and the end marker.
    """
    components = range(len(sampling))
    owners = [c for c in components for _ in range(np.prod(sampling[c]))]
    if len(sampling) == 1:
        owners = [0]
    step = restart * len(owners) or len(blocks)
    intervals = []
    for start in range(0, len(blocks), step):
        predictors, symbols = [0] * len(sampling), []
        for i, block in enumerate(blocks[start : start + step].tolist()):
            c = owners[i % len(owners)]
            symbols += [
                (ac << 4 | tables[c], *rest) for ac, *rest in _symbols(block, predictors[c])
            ]
            predictors[c] = block[0]
        intervals.append(symbols)

    counts = {}
    for symbols in intervals:
        for slot, symbol, _ in symbols:
            counts.setdefault(slot, Counter())[symbol] += 1
    codes = {slot: _code(counts[slot], shortest_code) for slot in counts}

    wide = max(quantiser) > 255
    frame = struct.pack(">BHHB", 8, height, width, len(sampling))
    frame += b"".join(bytes([ids[c], sampling[c][0] << 4 | sampling[c][1], 0]) for c in components)
    file = b"\xff\xd8" + preamble
    file += segment(
        0xDB, bytes([wide << 4]) + np.array(quantiser, ">u2" if wide else "u1").tobytes()
    )
    file += segment(0xC1, frame)
    for slot, words in codes.items():
        per_length = Counter(map(len, words.values()))
        file += segment(0xC4, [slot, *(per_length[n] for n in range(1, 17)), *words])
    if restart:
        file += segment(0xDD, struct.pack(">H", restart))
    selectors = [byte for c in components for byte in (ids[c], 0x11 * tables[c])]
    file += segment(0xDA, [len(sampling), *selectors, 0, 63, 0])
    for i, symbols in enumerate(intervals):
        file += _stuffed("".join(codes[slot][symbol] + bits for slot, symbol, bits in symbols))
        file += before_markers + (END if i + 1 == len(intervals) else bytes([0xFF, 0xD0 + i % 8]))
    return file


def synthetic(
    height, width, sampling=((1, 1),) * 3, *, seed=0, density=0.15, largest=40, **options
):
    """A JPEG of random coefficients. `options` are those of `encode`."""
    count = block_count(height, width, sampling)
    blocks = random_blocks(np.random.default_rng(seed), count, density=density, largest=largest)
    return encode(height, width, blocks, sampling, **options)
