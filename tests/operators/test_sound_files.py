import io
import os
import struct
import sys
import tracemalloc
import warnings

import numpy as np
import pytest
import soundfile
from support.pipes import make, run_op, samples_of
from support.sounds import by_ffmpeg, by_sndfile, tones

import headrace
from headrace import fn, types
from headrace._codecs import sound
from headrace._codecs.base import CodecError
from headrace._errors import ArgumentError, DataError

TYPES = {"float32": types.FLOAT, "int16": types.INT16, "int32": types.INT32}
STEREO = tones(20_000, 2)
FORMS = {
    "wav": lambda: by_sndfile(STEREO),
    "rf64": lambda: by_sndfile(STEREO, "RF64"),
    "rifx": lambda: by_sndfile(STEREO, endian="BIG"),
    "adpcm": lambda: by_sndfile(STEREO, subtype="IMA_ADPCM"),
    "mu-law": lambda: by_sndfile(STEREO, subtype="ULAW"),
    "flac": lambda: by_sndfile(STEREO, "FLAC"),
    "flac-24": lambda: by_sndfile(STEREO, "FLAC", "PCM_24"),
    "vorbis": lambda: by_sndfile(STEREO, "OGG", "VORBIS"),
    "opus": lambda: by_sndfile(STEREO, "OGG", "OPUS"),
    **{kind: lambda kind=kind: by_sndfile(STEREO, kind) for kind in ("AIFF", "AU", "CAF", "W64")},
    "sphere": lambda: by_sndfile(STEREO, "NIST"),
    "voc": lambda: by_sndfile(STEREO, "VOC"),
    "mp3": lambda: by_sndfile(STEREO, "MP3", "MPEG_LAYER_III"),
    "tagged mp3": lambda: by_ffmpeg(STEREO, "mp3", "mp3"),
    "m4a": lambda: by_ffmpeg(STEREO, "ipod", "aac"),
    "alac": lambda: by_ffmpeg(STEREO, "ipod", "alac"),
    "mp4": lambda: by_ffmpeg(STEREO, "mp4", "aac", picture=True),
    "matroska": lambda: by_ffmpeg(STEREO, "matroska", "flac", picture=True),
    "piped flac": lambda: by_ffmpeg(STEREO, "flac", "flac", piped=True),
    "ogg flac": lambda: by_ffmpeg(STEREO, "ogg", "flac"),
    "wavpack": lambda: by_ffmpeg(STEREO, "wv", "wavpack"),
}


def as_samples(*files):
    return [np.frombuffer(file, np.uint8) for file in files]


def decode(*files, **arguments):
    return run_op(lambda x: fn.decoders.audio(x, **arguments), as_samples(*files))


def failure(file):
    with pytest.raises(DataError) as caught:
        decode(file)
    return caught.value.reason


@pytest.mark.parametrize("dtype", TYPES)
def test_plain_wav_is_what_libsndfile_reads(target, dtype, monkeypatch):
    noise = np.random.default_rng(0).uniform(-1, 1, (2051, 3))
    files = [
        by_sndfile(noise[:frames, :channels], kind, subtype)
        for subtype in ("PCM_U8", "PCM_16", "PCM_24", "PCM_32")
        for frames, channels, kind in [(0, 1, "WAV"), (17, 2, "RF64"), (2051, 3, "WAVEX")]
    ]
    expected = [soundfile.read(io.BytesIO(x), dtype=dtype, always_2d=True)[0] for x in files]
    monkeypatch.setitem(sys.modules, "soundfile", None)

    signals, rates = decode(*files, dtype=TYPES[dtype])

    for got, wanted in zip(signals, expected, strict=True):
        np.testing.assert_array_equal(got, wanted, strict=True)
    np.testing.assert_array_equal(rates[0], np.float32(16000), strict=True)


@pytest.mark.parametrize("subtype", ["FLOAT", "DOUBLE"])
def test_stored_floats_become_integers_at_full_scale(target, subtype):
    values = np.array([0, 0.25, -1, 1, 7, -np.inf, np.nan])
    file = by_sndfile(values, subtype=subtype)

    np.testing.assert_array_equal(decode(file, downmix=True)[0][0], values)
    got = decode(file, downmix=True, dtype=types.INT16)[0][0]
    assert got.tolist() == [0, 8192, -32767, 32767, 32767, -32768, 0]
    got = decode(file, downmix=True, dtype=types.INT32)[0][0]
    assert got.tolist() == [0, 2**29, 1 - 2**31, 2**31 - 1, 2**31 - 1, -(2**31), 0]


def test_downmix_is_the_average(target):
    stored = [np.rint(tones(3001, n) * 32768).astype(np.int16) for n in (1, 2, 5)]
    files = list(map(by_sndfile, stored))

    floats, integers = (decode(*files, downmix=True, dtype=TYPES[x])[0] for x in list(TYPES)[:2])

    for values, real, whole in zip(stored, floats, integers, strict=True):
        np.testing.assert_allclose(real, values.mean(1) / 32768, rtol=0, atol=1e-7)
        # Full scale is 32768 on the way in and 32767 on the way out; rounding adds a half.
        np.testing.assert_allclose(whole, values.mean(1), rtol=0, atol=1.1)
    np.testing.assert_array_equal(integers[0], stored[0][:, 0])


@pytest.mark.parametrize("form", FORMS)
def test_each_format_gives_the_sound_that_was_written(form):
    (_, got), (_, rate) = decode(by_sndfile(tones(9)), data := FORMS[form]())
    # FFmpeg 9 states too short a delay for its encoder, so mpg123's reading is the reference.
    wanted = soundfile.read(io.BytesIO(data))[0] if form == "tagged mp3" else STEREO

    assert rate == 16000
    assert len(got) == len(wanted) or form == "adpcm"  # which fills its last block
    lossy = form in ("adpcm", "mu-law", "vorbis", "opus", "mp3", "tagged mp3", "m4a", "mp4")
    # A shift by one sample would cost 0.03.
    assert np.sqrt(np.mean((got[: len(wanted)] - wanted) ** 2)) < (0.02 if lossy else 2e-5)


def awkward(channels):
    """Stretches that make an encoder use each kind of subframe, and of stereo."""
    generator, tone = np.random.default_rng(0), tones(4700, channels)
    noise = generator.uniform(-0.99, 0.99, tone.shape)
    spikes = noise * (generator.random(tone.shape) < 0.002)
    same, hiss = tone[:, :1] + 0 * tone, noise / 50
    sides = [same + hiss * (np.arange(channels) == at) for at in (0, 1)]
    coarse = np.rint(tone * 64) / 64
    return np.concatenate([tone, 0 * tone + 0.25, noise, spikes, coarse, same + hiss, *sides])


@pytest.mark.parametrize("dtype", TYPES)
def test_flac_is_what_libflac_reads(target, dtype, monkeypatch):
    files = [
        by_sndfile(awkward(channels)[:frames], "FLAC", subtype, rate, compression_level=level)
        for channels, frames, subtype, rate, level in [
            (1, None, "PCM_16", 16000, 0.0),
            (2, None, "PCM_16", 11025, 0.6),
            (2, None, "PCM_24", 96000, 1.0),
            (3, 4096 + 7, "PCM_S8", 11000, 0.6),
            (8, 1, "PCM_16", 70010, 0.6),
        ]
    ]
    for mode, size in {"left_side": "192", "right_side": "1152", "mid_side": "999"}.items():
        orders = {"min_prediction_order": "20", "max_prediction_order": "32"}
        files.append(by_ffmpeg(awkward(2), "flac", "flac", ch_mode=mode, frame_size=size, **orders))
    expected = [soundfile.read(io.BytesIO(x), dtype=dtype, always_2d=True)[0] for x in files]
    monkeypatch.setitem(sys.modules, "soundfile", None)

    for got, wanted in zip(decode(*files, dtype=TYPES[dtype])[0], expected, strict=True):
        np.testing.assert_array_equal(got, wanted, strict=True)


def test_no_cut_or_altered_flac_frame_passes():
    file = np.frombuffer(by_sndfile(awkward(2)[::4], "FLAC"), np.uint8)
    generator, start = np.random.default_rng(0), file.tobytes().index(b"\xff\xf8", 42)
    files = [file[:size] for size in [*range(start + 20), *generator.integers(len(file), size=50)]]
    for place in [*range(start, start + 60), *generator.integers(start, len(file), 200)]:
        files.append(file.copy())
        files[-1][place] ^= generator.integers(1, 256, dtype=np.uint8)
    pipe = make(fn.decoders.audio, [file, *files], on_error="skip", max_bad_samples=1000)

    with pytest.warns(UserWarning, match="skipped"):
        assert len(pipe.run()[0]) == 1


def test_silence_that_packs_beyond_belief_is_still_decoded():
    assert decode(by_sndfile(np.zeros(300_000), "FLAC"))[0][0].shape == (300_000, 1)


def test_eight_planar_channels():
    values = tones(3000, 8)
    got = decode(by_ffmpeg(values, "wv", "wavpack"))[0][0]
    np.testing.assert_allclose(got, values, rtol=0, atol=2**-15)


def test_chained_ogg_streams_are_read_to_the_end():
    got = decode(FORMS["vorbis"]() + by_sndfile(STEREO, "OGG", "VORBIS"))[0][0]
    assert len(got) == pytest.approx(2 * len(STEREO), abs=2048)  # with their padding


@pytest.mark.parametrize("form", FORMS)
def test_a_file_that_was_cut_short_is_never_just_shorter(form):
    file = FORMS[form]()
    whole = sound.decode(memoryview(file))
    for size in [0, 3, 30, *np.random.default_rng(0).integers(len(file), size=12), len(file) - 3]:
        try:
            part = sound.decode(memoryview(file[:size]))
        except CodecError:
            continue
        assert part.frames == whole.frames, f"at {size} of {len(file)}"


@pytest.mark.parametrize("form", FORMS)
def test_altered_bytes_give_sound_or_an_error(form):
    generator, file = np.random.default_rng(1), np.frombuffer(FORMS[form](), np.uint8)
    descriptors = len(os.listdir("/proc/self/fd"))
    for reach in [64, 400, len(file)] * 5:
        altered = file.copy()
        altered[generator.integers(reach, size=2)] = generator.choice([0, 1, 127, 255], 2)
        try:
            got = sound.decode(altered.data)
        except CodecError:
            continue
        assert got.rate > 0 and got.channels > 0
        assert len(got.data) % (got.frames * got.channels or 1) == 0
    assert len(os.listdir("/proc/self/fd")) <= descriptors


@pytest.mark.parametrize("sizes", [(2**32 - 1,) * 2, (0x7FFFF024, 0x7FFFF000), (0, 0), (36, 0)])
def test_a_wav_whose_length_was_left_open_is_read_to_its_end(sizes):
    file = bytearray(by_sndfile(tones(100)))
    struct.pack_into("<I", file, 4, sizes[0])
    struct.pack_into("<I", file, 40, sizes[1])
    assert decode(bytes(file))[0][0].shape == (100, 1)


def test_other_chunks_are_not_sound():
    file = by_sndfile(tones(100))
    padded, bare = (file[:12] + b"junk\3\0\0\0abc" + pad + file[12:] for pad in (b"\0", b""))
    tail = b"LIST\4\0\0\0INFO"
    empty = file[:4] + struct.pack("<I", 48) + file[8:40] + bytes(4) + tail

    signals = decode(file, padded, bare, file + tail, empty)[0]

    assert [x.tolist() for x in signals] == [signals[0].tolist()] * 4 + [[]]


def test_a_length_that_the_data_cannot_hold_takes_no_memory():
    wav, flac = bytearray(by_sndfile(tones())), bytearray(by_sndfile(tones(), "FLAC"))
    struct.pack_into("<I", wav, 40, 10**9)
    struct.pack_into(">I", flac, 22, 10**9)
    assert "promises 1000000000 bytes of sound, and 8000 are there" in failure(bytes(wav))
    assert "the file is" in failure(bytes(flac))
    tracemalloc.start()
    try:
        with pytest.raises(CodecError, match=r"truncated|cut short"):
            sound.decode(memoryview(flac))
        assert tracemalloc.get_traced_memory()[1] < 2e6
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize(
    ("file", "reason"),
    [
        (lambda: b"", "it has no bytes"),
        (lambda: b"<html>Not found</html>", "a web page"),
        (lambda: b"#EXTM3U\n#EXTINF:1,\nother.wav\n", "text, not sound"),
        (lambda: b"\xff\xd8\xff\xe0" + bytes(40), "an image"),
        (lambda: by_ffmpeg(None, "mp4", None, picture=True), "no sound track"),
        (lambda: (x := by_sndfile(tones()))[:24] + bytes(4) + x[28:], "1 channels at 0 Hz"),
    ],
)
def test_errors_say_what_the_file_is(file, reason):
    assert reason in failure(file())


@pytest.mark.parametrize("form", ["wav", "flac", "m4a"])
def test_a_bad_file_is_named_and_fails_alone(tmp_path, form):
    file, paths = FORMS[form](), [tmp_path / "good.bin", tmp_path / "cut.bin"]
    paths[0].write_bytes(file)
    paths[1].write_bytes(file[: len(file) // 2])

    def graph():
        return fn.decoders.audio(fn.readers.file(files=paths)[0])

    with pytest.raises(DataError, match=r"cut\.bin"):
        make(graph, batch_size=2).run()
    with pytest.warns(UserWarning, match=r"cut\.bin"):
        signals, _ = make(graph, batch_size=2, on_error="skip").run()
    assert signals.shape() == [STEREO.shape]


@pytest.mark.parametrize(("form", "module"), [("vorbis", "soundfile"), ("m4a", "av")])
def test_a_missing_library_is_named(monkeypatch, form, module):
    file = FORMS[form]()
    monkeypatch.setitem(sys.modules, module, None)
    with pytest.raises(headrace.Error, match=f"pip install {module}"):
        decode(file)


@pytest.mark.parametrize("dtype", TYPES)
def test_resampling_keeps_the_pitch_and_leaves_other_files_exact(dtype):
    def tone(rate):
        return 0.5 * np.sin(2 * np.pi * 440 * np.arange(rate // 4) / rate)

    files = [by_sndfile(tone(rate), subtype="PCM_32", rate=rate) for rate in (44100, 16000, 8000)]
    arguments = {"downmix": True, "dtype": TYPES[dtype]}

    signals, rates = decode(*files, sample_rate=16000, **arguments)

    assert rates == [16000] * 3
    scale = 1 if dtype == "float32" else np.iinfo(dtype).max
    for got in signals:
        np.testing.assert_allclose(got[50:-50] / scale, tone(16000)[50:-50], rtol=0, atol=1e-3)
    np.testing.assert_array_equal(signals[1], decode(files[1], **arguments)[0][0])


def test_a_rate_of_zero_keeps_the_files_own():
    files, wanted = as_samples(*[by_sndfile(tones(100))] * 2), [np.float32(0), np.float32(8000)]
    signals, rates = make(lambda x, r: fn.decoders.audio(x, sample_rate=r), files, wanted).run()
    assert (signals.shape(), samples_of(rates)) == ([(100, 1), (50, 1)], [16000, 8000])


def test_a_wild_rate_in_a_header_allocates_nothing():
    with pytest.raises(DataError, match="from 1 Hz to 48000 Hz"):
        decode(by_sndfile(tones(40_000), rate=1), sample_rate=48000)


@pytest.mark.parametrize(
    "wrong", [{"dtype": types.UINT8}, {"quality": 101}, {"sample_rate": float("nan")}]
)
def test_wrong_arguments(wrong):
    with pytest.raises(ArgumentError, match=f"`{next(iter(wrong))}`"):
        decode(by_sndfile(tones()), **wrong)


def mel_warnings(sound_of, rate=16000, **mel):
    def graph(encoded):
        return fn.mel_filter_bank(fn.spectrogram(sound_of(encoded) * 2), nfilter=8, **mel)

    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        pipe = make(graph, as_samples(by_sndfile(tones(), rate=rate)))
        for _ in range(3):
            pipe.run()
    return [str(warning.message) for warning in caught]


def decoder(**arguments):
    return lambda encoded: fn.decoders.audio(encoded, **arguments)[0]


def resampler(**arguments):
    return lambda encoded: fn.audio_resample(decoder(sample_rate=8000)(encoded), **arguments)


@pytest.mark.parametrize(
    ("sound_of", "advice"),
    [
        (decoder(sample_rate=16000), "Pass sample_rate=16000"),
        (resampler(in_rate=8000, out_rate=22050), "Pass sample_rate=22050"),
        (decoder(), "a file is at 16000 Hz"),
    ],
)
def test_a_mel_bank_that_assumes_another_rate_warns_once(sound_of, advice):
    (message,) = mel_warnings(sound_of)
    assert advice in message
    assert mel_warnings(sound_of, sample_rate=44100) == []


def test_a_mel_bank_is_quiet_where_its_default_may_be_right():
    assert mel_warnings(decoder(), rate=44100) == []
    assert mel_warnings(decoder(sample_rate=44100)) == []
    assert mel_warnings(resampler(in_rate=8000, out_rate=44100)) == []
    assert mel_warnings(resampler(scale=5.5125)) == []


@pytest.mark.parametrize(("kind", "header"), [("WAV", 36), ("AIFF", 38)])
def test_a_header_before_gigabytes_of_zeros_is_refused(tmp_path, kind, header):
    soundfile.write(path := tmp_path / "a", np.zeros(9), 8000, "PCM_16", format=kind)
    os.truncate(path, header)
    os.truncate(path, 6 << 30)

    with open(path, "rb") as file, pytest.raises(CodecError, match="first 10,000 chunks"):
        sound.read(file, sound.Span())


def test_a_title_that_is_not_utf8_is_overlooked():
    data = bytes(by_ffmpeg(STEREO, "matroska", "flac"))
    assert b"Lavf" in data

    assert sound.decode(memoryview(data.replace(b"Lavf", b"\xe9\xff\xe9\xff"))).frames == 20_000


def test_a_plain_wav_has_the_limit_of_other_sounds(monkeypatch):
    file = np.frombuffer(by_sndfile(STEREO), np.uint8)

    def decode(limit):
        monkeypatch.setattr("headrace._operators.sound_files.MAX_VALUES", limit)
        return run_op(lambda x: fn.decoders.audio(x)[0], [file])

    assert decode(40_000)[0].shape == (20_000, 2)
    with pytest.raises(DataError, match="has 40,000 values, and the limit is 39,999"):
        decode(39_999)
