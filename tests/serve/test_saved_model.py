import io
import re
import subprocess
import sys
import wave

import numpy as np
import pytest
from PIL import Image
from support.exports import calls, export_call, jpegs, through, validation

import headrace
from headrace import fn, pipeline_def

pytestmark = [pytest.mark.tensorflow, pytest.mark.filterwarnings("ignore")]


def signature(folder):
    import tensorflow as tf

    loaded = tf.saved_model.load(str(folder))
    return lambda **given: {
        name: x.numpy()
        for name, x in loaded.signatures["serving_default"](
            **{k: tf.constant(y) for k, y in given.items()}
        ).items()
    }


def make_model(kind):
    import keras
    import tensorflow as tf

    class Subclassed(keras.Model):
        def __init__(self):
            super().__init__()
            self.drop, self.dense = keras.layers.Dropout(0.5), keras.layers.Dense(3)

        def call(self, x, training=False):
            return {"scores": self.dense(self.drop(keras.ops.mean(x, (2, 3)), training=training))}

    if kind == "functional":
        x = keras.Input((3, 16, 16))
        return keras.Model(x, keras.layers.Dense(3, name="scores")(keras.layers.Flatten()(x)))
    weights = tf.Variable([1.0, 2, 3])
    return (
        Subclassed()
        if kind == "subclassed"
        else tf.function(lambda x: {"scores": tf.reduce_mean(x, (2, 3)) * weights})
    )


@pytest.mark.parametrize("kind", ["functional", "subclassed", "function"])
def test_each_kind_of_model_goes_from_bytes_to_predictions_in_both_formats(tmp_path, photos, kind):
    model, files = make_model(kind), jpegs(photos)

    headrace.export(validation(), tmp_path / "net", model)
    headrace.export(validation(), tmp_path / "net.onnx", model)

    wanted = model(through(validation(), image=files))
    wanted = wanted["scores"] if isinstance(wanted, dict) else wanted
    np.testing.assert_allclose(
        signature(tmp_path / "net/1")(image=files)["scores"], wanted, atol=0.05
    )
    with headrace.load(tmp_path / "net.onnx") as loaded:
        np.testing.assert_allclose(loaded(files)["scores"], wanted, atol=1e-4)


def test_versions_count_up_and_load_without_headrace_or_keras(tmp_path, photos):
    for _ in range(2):
        report = headrace.export(validation(), tmp_path / "net", make_model("subclassed"))
    program = """import sys; sys.modules["headrace"] = None; import tensorflow as tf
model = tf.saved_model.load(sys.argv[1], tags="serve")
print(model.signatures["serving_default"](image=tf.io.read_file(sys.argv[2])[None])["scores"].shape)"""

    done = subprocess.run(
        [sys.executable, "-c", program, report.path, min(photos.rglob("*.jpg"))],
        capture_output=True,
        text=True,
    )

    assert (sorted(x.name for x in (tmp_path / "net").iterdir()), done.stdout) == (
        ["1", "2"],
        "(1, 3)\n",
    )
    assert b"PyFunc" not in (tmp_path / "net/2/saved_model.pb").read_bytes()


def test_files_decode_to_the_same_pixels_whatever_their_orientation(tmp_path, photos):
    decode = pipeline_def(lambda: fn.decoders.image(fn.external_source(name="image")), batch_size=1)
    headrace.export(decode(), tmp_path / "p")
    run, image = signature(tmp_path / "p/1"), Image.open(min(photos.rglob("*.jpg")))

    for orientation in range(9):
        exif = Image.Exif()
        exif.endian, exif[0x0112], exif[0x010F] = "<>"[orientation % 2], orientation, "maker"
        image.save(file := io.BytesIO(), "JPEG" if orientation else "PNG", exif=exif)
        np.testing.assert_array_equal(
            run(image=[file.getvalue()])["output"], through(decode(), image=[file.getvalue()])
        )


def test_sound_is_brought_to_its_rate(tmp_path):
    @pipeline_def(batch_size=1)
    def graph():
        signal = fn.decoders.audio(
            fn.external_source(name="sound"), downmix=True, sample_rate=8000
        )[0]
        return fn.spectrogram(signal, window_length=200, power=1)

    with wave.open(data := io.BytesIO(), "wb") as file:
        file.setparams((2, 2, 22050, 0, "NONE", ""))
        file.writeframes(np.random.default_rng(0).integers(-9000, 9000, 20000, np.int16).tobytes())

    assert headrace.export(graph(), tmp_path / "p", sample=[data.getvalue()]).relative < 1e-4


def test_a_call_of_each_operator_agrees_or_is_refused(tmp_path):
    chosen = {getattr(call, "operator", name): call for name, call in reversed(calls().items())}
    exported = 0
    for name, call in list(chosen.items())[::3]:
        try:
            exported += export_call(call, tmp_path / "p") is not None
        except headrace.Error as error:
            assert re.search("cannot be exported|batch|peek_image", str(error)), name
    assert exported > 20
