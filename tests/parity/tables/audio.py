import numpy as np
from parity.data import FLOAT, UINT8, Each, Named
from parity.table import Table


def share(fraction):
    """Of the sample's largest value, since that sets the error of a transform. Or one level."""
    return lambda call, theirs: max(
        fraction * abs(theirs.astype(float)).max(initial=0), theirs.dtype.kind != "f"
    )


def sound(*shapes, dtype="float32"):
    values = [np.random.RandomState(i).uniform(-0.9, 0.9, shape) for i, shape in enumerate(shapes)]
    if dtype == "float32":
        return [x.astype(dtype) for x in values]
    top = np.iinfo(dtype).max
    return [((x + 1) / 2 * top if dtype[0] == "u" else x * top).astype(dtype) for x in values]


TABLE = Table(share(1e-5))
SHORT, INT16 = sound(70, 45), Named("INT16")

TABLE.add("spectrogram", sound(600))
for arguments in (
    {},
    {"nfft": 32, "power": 1},
    {"nfft": 21, "reflect_padding": False},
    {"nfft": 22, "center_windows": False},
    {"window_fn": [1.0, 2.0, 0.0, -1.0] * 4},
):
    TABLE.add("spectrogram", SHORT, window_length=16, window_step=9, **arguments)
TABLE.add("spectrogram", SHORT, window_length=11, window_step=5, layout_="tf")
TABLE.add("spectrogram", sound((1, 30), (20, 1)), window_length=8, window_step=8)
TABLE.add("spectrogram", sound(1, 3), window_length=16, window_step=2)
TABLE.add("spectrogram", sound(13), window_length=16, window_step=4, center_windows=False)

TABLE.add("power_spectrum", sound(64, 45, 13))
TABLE.add("power_spectrum", sound((3, 20), (2, 9)), layout="ct", nfft=16, power=1)
TABLE.add("power_spectrum", sound((12, 3), (7, 2)), axis=0)
TABLE.add("power_spectrum", sound((2, 8, 3)), axis=1)

SPECTRA = [abs(x) for x in sound((65, 3), (33, 2))]
TABLE.add("mel_filter_bank", [abs(x) for x in sound((257, 2))], tolerance=share(1e-4))
for arguments in (
    {"sample_rate": 16000.0},
    {"mel_formula": "htk", "normalize": False},
    {"sample_rate": 8000.0, "freq_low": 200.0, "freq_high": 3000.0},
    {"sample_rate": 8000.0, "freq_low": 1200.0, "mel_formula": "htk"},
):
    TABLE.add("mel_filter_bank", SPECTRA, layout="ft", nfilter=10, **arguments)
TABLE.add("mel_filter_bank", [x.T.copy() for x in SPECTRA], layout="tf", nfilter=7)
TABLE.add("mel_filter_bank", sound((2, 33, 3)), nfilter=5)
TABLE.add("mel_filter_bank", sound(33), nfilter=6)

TABLE.add("mfcc", sound((24, 3), (9, 2)), layout="ft")
for kind in (1, 2, 3, 4):
    for normalize in {False, kind > 1}:
        TABLE.add("mfcc", sound((12, 3)), n_mfcc=8, dct_type=kind, normalize=normalize)
for lifter in (22.0, -2.5):
    TABLE.add("mfcc", sound((2, 12, 3)), n_mfcc=5, axis=1, lifter=lifter)

POWERS = [np.float32([[0, 1e-9, 0.01], [3, 250, -1]]), np.zeros((1, 2), "float32")]
TABLE.add("to_decibels", POWERS, layout="ft")
TABLE.add("to_decibels", POWERS, multiplier=20.0, cutoff_db=-80.0)
TABLE.add("to_decibels", POWERS, reference=2.5, cutoff_db=-1000.0)

for border in ("zero", "clamp", "reflect"):
    TABLE.add("preemphasis_filter", SHORT, layout="t", border=border)
TABLE.add("preemphasis_filter", sound((5, 2), (3, 1)), preemph_coeff=Each([0.5, 0]))
TABLE.add("preemphasis_filter", sound(30, dtype="int16"), dtype=INT16)
TABLE.add("preemphasis_filter", sound(30, dtype="uint8"), note="uint8")

BURSTS = [
    x * np.exp(-(((np.arange(len(x)) - 5000) / 700) ** 2), dtype="float32")
    for x in sound(12000, 5500)
]
TABLE.add("nonsilent_region", BURSTS, cutoff_db=-40.0, tolerance=0)
for arguments in (
    {"window_length": 100, "reset_interval": 100},
    {"window_length": 1, "cutoff_db": -20.0},
    {"window_length": 256, "cutoff_db": -10.0, "reference_power": 0.3},
    {"window_length": 64, "cutoff_db": 3.0},
):
    TABLE.add("nonsilent_region", BURSTS, tolerance=0, **arguments)
TABLE.add("nonsilent_region", [(x * 9000).astype("int16") for x in BURSTS], tolerance=0)
TABLE.add("nonsilent_region", [np.zeros(50, "float32"), SHORT[0]], note="short", tolerance=0)


def resample(inputs=SHORT, operator="audio_resample", **arguments):
    # DALI adds up positions in float32, and drifts by up to 0.0001 of a sample here.
    TABLE.add(operator, inputs, tolerance=share(3e-4), **arguments)


for name in ("audio_resample", "experimental.audio_resample"):
    resample(SHORT, name, in_rate=44100.0, out_rate=16000.0, layout="t")
    resample(SHORT, name, scale=1.1, quality=0.0)
    resample(SHORT, name, out_length=Each([33, 50], "int64"), dtype=INT16)
resample(in_rate=Each([3, 5]), out_rate=Each([4, 0]), quality=100.0)
resample(sound((30, 2), (20, 3)), scale=Each([0.7, 1.5]), quality=30.0)
for stored, wanted in [("int16", None), ("uint8", None), ("uint16", FLOAT), ("int32", UINT8)]:
    resample(sound(30, dtype=stored), note=stored, scale=1.3, dtype=wanted)
