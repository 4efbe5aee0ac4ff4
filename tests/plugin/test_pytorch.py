import re
import runpy
import sys
from pathlib import Path
from unittest import mock

import numpy as np
import pytest
from support.pipes import train

from headrace import fn, pipeline_def, types
from headrace.cli._scenes import write_scenes

pytestmark = pytest.mark.torch


# Imported in fixtures, so that collecting this file needs no PyTorch.
@pytest.fixture
def torch():
    import torch

    return torch


@pytest.fixture
def plugin():
    import headrace.plugin.pytorch

    return headrace.plugin.pytorch


@pytest.fixture(scope="module")
def scenes(tmp_path_factory):
    root = tmp_path_factory.mktemp("scenes")
    write_scenes(root, per_class=12)
    return root


def test_the_resnet_pipeline_trains_a_network(torch, plugin, scenes):
    @pipeline_def(batch_size=64, num_threads=2, device_id=None, seed=1)
    def train(root):
        jpegs, labels = fn.readers.file(
            file_root=root, random_shuffle=True, pad_last_batch=True, name="Reader"
        )
        images = fn.decoders.image_random_crop(jpegs, random_area=[0.08, 1.0])
        images = fn.resize(images, size=(224, 224))
        images = fn.crop_mirror_normalize(
            images,
            mirror=fn.random.coin_flip(),
            dtype=types.FLOAT,
            mean=[123.7, 116.3, 103.5],
            std=[58.4, 57.1, 57.4],
        )
        return images, labels

    loader = plugin.DALIGenericIterator(
        train(str(scenes)),
        ["x", "y"],
        reader_name="Reader",
        last_batch_policy=plugin.LastBatchPolicy.PARTIAL,
    )
    nn = torch.nn
    torch.manual_seed(0)
    layers = [nn.AvgPool2d(14), nn.Conv2d(3, 32, 1), nn.ReLU(), nn.AdaptiveAvgPool2d(1)]
    model = nn.Sequential(*layers, nn.Flatten(), nn.Linear(32, 6))
    optimizer = torch.optim.Adam(model.parameters(), lr=0.03)

    losses = []
    for _ in range(10):
        labels, total = [], 0.0
        for (batch,) in loader:
            x, y = batch["x"], batch["y"]
            assert (x.shape[1:], x.dtype) == ((3, 224, 224), torch.float32)
            assert (y.shape, y.dtype) == ((len(x), 1), torch.int32)
            loss = nn.functional.cross_entropy(model(x), y[:, 0].long())
            optimizer.zero_grad()
            loss.backward()
            optimizer.step()
            labels += y[:, 0].tolist()
            total += loss.item() * len(x)
        assert np.bincount(labels).tolist() == [12] * 6
        losses.append(total / len(labels))
    # Labels that did not match their images would leave the loss at that of a guess, ln 6.
    assert losses[-1] < 0.5 * np.log(6) < losses[0]


def test_the_example_learns(scenes, monkeypatch, capsys):
    example = Path(__file__).parents[2] / "examples" / "train_classifier.py"
    monkeypatch.setattr(sys, "argv", [str(example), "--data", str(scenes), "--quick"])
    runpy.run_path(str(example), run_name="__main__")

    losses = [float(x) for x in re.findall(r"72 images, loss ([\d.]+)", capsys.readouterr().out)]
    assert len(losses) == 10
    assert losses[-1] < 0.5 * np.log(6) < losses[0]


@pytest.mark.parametrize(
    "dtype", ["bool", "uint8", "int8", "uint16", "int16", "int32", "int64", "float16", "float64"]
)
def test_tensors_keep_their_type_and_values(torch, plugin, source, dtype):
    values = np.array([[0, 1, 100], [1, 0, 5]]).astype(dtype)
    (batch,) = next(plugin.DALIGenericIterator(source(values), ["y"]))
    assert batch["y"].dtype == getattr(torch, dtype)
    assert batch["y"].tolist() == values.tolist()


def test_tensors_are_not_copied_and_outlive_their_pipeline(plugin, reader):
    pipe, addresses = reader(19, 2), []
    run = pipe.run

    def watched_run():
        outputs = run()
        addresses.append(outputs[0].as_array().ctypes.data)
        return outputs

    with mock.patch.object(pipe, "run", watched_run):
        policy = plugin.LastBatchPolicy.PARTIAL
        it = plugin.DALIGenericIterator(pipe, ["y"], reader_name="R", last_batch_policy=policy)
        kept = [batch["y"] for (batch,) in it]
    pipe.close()

    assert [tensor.data_ptr() for tensor in kept] == addresses
    assert [i for tensor in kept for i in tensor.flatten().tolist()] == list(range(19))


@pytest.mark.filterwarnings("ignore:.*CPU")
@pytest.mark.parametrize("has_gpu", [True, False])
def test_gpu_outputs_go_to_their_pipelines_device(torch, plugin, has_gpu):
    @pipeline_def(batch_size=2, num_threads=1)
    def placed():
        data = fn.external_source(lambda: np.ones((2, 3), np.float32))
        return data.gpu(), data

    pipes = [placed(device_id=0), placed(device_id=3), placed(device_id=None)]
    with (
        mock.patch.object(torch.cuda, "is_available", return_value=has_gpu),
        mock.patch.object(torch.Tensor, "to", lambda self, device: (str(device), self.tolist())),
    ):
        step = next(plugin.DALIClassificationIterator(pipes, size=6))

    ones = [[1.0] * 3] * 2
    for batch, device in zip(step, ["cuda:0", "cuda:3", "cuda"], strict=True):
        assert batch["label"].tolist() == ones
        assert batch["data"] == (device, ones) if has_gpu else batch["data"].tolist() == ones


def test_positional_arguments_come_in_dalis_order(plugin):
    @pipeline_def(batch_size=2, num_threads=1, device_id=None)
    def pairs():
        data = fn.external_source(lambda: np.zeros((2, 1), np.int32))
        return data, data

    # size, reader_name, auto_reset, fill_last_batch, dynamic_shape, last_batch_padded, policy
    arguments = (3, None, True, None, True, True, plugin.LastBatchPolicy.FILL, False)
    for it in (
        plugin.DALIGenericIterator(pairs(), ["data", "label"], *arguments),
        plugin.DALIClassificationIterator(pairs(), *arguments),
    ):
        for _ in range(2):
            assert [list(batch) for (batch,) in iter(it.next, None)] == [["data", "label"]] * 2


@pytest.mark.parametrize(("drop_last", "shares"), [(False, [4, 5, 5, 5, 5]), (True, [4] * 5)])
def test_a_loader_has_what_loops_ask_of_a_dataloader(plugin, photos, drop_last, shares):
    ranks = [
        plugin.Loader(train(photos, batch_size=2), rank=rank, world_size=5, drop_last=drop_last)
        for rank in range(5)
    ]
    assert [len(loader.sampler) for loader in ranks] == shares
    assert [sum(len(labels) for _, labels in loader) for loader in ranks] == shares
    assert len(ranks[0].dataset) == 24
    assert ranks[0].dataset.classes == sorted(folder.name for folder in photos.iterdir())
    ranks[0].sampler.set_epoch(7)
    assert ranks[0].epoch == 7
