import numpy as np
from parity.data import Each, Named
from parity.table import Table
from support.sounds import by_sndfile, tones


def files(*forms):
    return [
        np.frombuffer(by_sndfile(tones(60, channels), kind, subtype, rate), np.uint8)
        for kind, subtype, channels, rate in forms
    ]


def rounding(share):
    """A share of full scale, or one level."""
    return lambda call, theirs: (
        share if theirs.dtype.kind == "f" else max(share * np.iinfo(theirs.dtype).max, 1)
    )


TABLE = Table()
PLAIN = files(("WAV", "PCM_16", 2, 16000), ("WAV", "PCM_U8", 1, 8000), ("RF64", "PCM_24", 3, 44100))
CODED = files(("FLAC", "PCM_16", 2, 16000), ("WAV", "ALAW", 1, 8000), ("FLAC", "PCM_24", 3, 44100))

for note, samples in {"plain": PLAIN, "coded": CODED}.items():
    for dtype in map(Named, ("FLOAT", "INT16", "INT32")):
        given = {"note": note, "dtype": dtype}
        TABLE.add("decoders.audio", samples, **given)
        TABLE.add("decoders.audio", samples, downmix=True, tolerance=rounding(2e-7), **given)
        TABLE.add("decoders.audio", samples, sample_rate=16000.0, tolerance=rounding(2e-5), **given)

RATES = Each([np.float32(rate) for rate in (22050.5, 8000, 11025)])
TABLE.add("decoders.audio", PLAIN, sample_rate=RATES, quality=0.0, downmix=True, tolerance=2e-5)
TABLE.add("audio_decoder", PLAIN)

for name in "readers.nemo_asr", "nemo_asr_reader":
    TABLE.excuse(name, reason="it needs files, so tests/readers/test_nemo.py compares it")
