"""Rebuild photo_segmenter.onnx: `python models/photo_segmenter/fit.py PHOTOS`. Needs torch.

PHOTOS holds the `wheat` and `papaya` folders that sources.py credits. The network first learns
from rendered scenes and papaya. Four copies then go on to learn three quarters of the wheat each,
and are scored on the other quarter. The last copy is the one that ships.
"""

import argparse
import copy
from functools import partial
from pathlib import Path

import numpy as np
import onnx
import scenes
import sources
import torch
from torch import nn
from torch.nn import functional

from leafscan.measure.photo_foliage import network_input

CREDIT = (
    "Fitted to wheat photos and masks by Zenkl et al. 2022 (doi:10.3929/ethz-b-000512332, "
    "CC BY-SA 4.0), papaya photos by Guilherme Esgario (esgario/chlestimator, MIT; "
    "model-labelled) and rendered scenes."
)
BATCH, FOLDS = 12, 4


def layer(inputs, outputs, size=3, stride=1):
    convolution = nn.Conv2d(inputs, outputs, size, stride, (size - 1) // 2, bias=False)
    return nn.Sequential(convolution, nn.BatchNorm2d(outputs), nn.ReLU())


def doubled(x):
    return functional.interpolate(x, scale_factor=2.0)


class Network(nn.Module):
    """A U-Net from log RGB to the logit that each pixel is foliage.

    It sees the mean of the whole frame too, which tells a yellow lamp from a yellow leaf.
    """

    def __init__(self):
        super().__init__()
        self.half_ = nn.Sequential(layer(6, 16, 4, 2), layer(16, 16))
        self.quarter = nn.Sequential(layer(16, 32, 3, 2), layer(32, 32))
        self.eighth = nn.Sequential(layer(32, 48, 3, 2), layer(48, 32))
        self.sixteenth = nn.Sequential(layer(32, 48, 3, 2), layer(48, 48), layer(48, 32))
        self.frame = nn.Sequential(nn.Conv2d(32, 32, 1), nn.ReLU(), nn.Conv2d(32, 32, 1))
        self.up_eighth = layer(32, 32)
        self.up_quarter = nn.Sequential(layer(32, 32), layer(32, 16, 1))
        self.up_half = nn.Sequential(layer(16, 16), nn.Conv2d(16, 4, 1), nn.PixelShuffle(2))

    def forward(self, x):
        half = self.half_(x)
        quarter = self.quarter(half)
        eighth = self.eighth(quarter)
        deep = self.sixteenth(eighth)
        deep = deep + self.frame(deep.mean((2, 3), keepdim=True))
        x = self.up_eighth(eighth + doubled(deep))
        x = self.up_quarter(quarter + doubled(x))
        return self.up_half(half + doubled(x))


def batch(composed, papaya, wheat):
    items = []
    for _ in range(BATCH // 2 if wheat else 0):
        rgb, mask = scenes.field_crop(*scenes.pick(wheat))
        items.append((scenes.relight(rgb, 0.5), mask))
    rgb, mask = scenes.crop(*scenes.pick(papaya), scenes.log_uniform(0.4, 1.5))
    items.append((scenes.relight(rgb, 0.5), mask))
    while len(items) < BATCH:
        rgb, mask = scenes.pick(composed)
        items.append((scenes.relight(rgb, 1), mask))
    images = torch.from_numpy(np.stack([network_input(rgb) for rgb, *_ in items]))
    truth = torch.from_numpy(np.stack([item[1:] for item in items]))
    for axis in 2, 3:
        if scenes.uniform() < 0.5:
            images, truth = images.flip(axis), truth.flip(axis)
    return images, truth


def loss_of(logits, truth):
    """Cross-entropy, and each crop's overlap so that sparse seedlings count as much as canopies."""
    known, target = ((truth < 32) | (truth > 223)).float(), (truth > 127).float()
    entropy = functional.binary_cross_entropy_with_logits(logits, target, known, reduction="none")
    found, target = logits.sigmoid() * known, target * known
    shared, total = (found * target).sum((2, 3)), (found + target).sum((2, 3))
    return 1.5 * entropy.mean() + 1 - ((shared + 30) / (total - shared + 30)).mean()


def export(network, path):
    sizes = {2: "rows", 3: "columns"}
    torch.onnx.export(
        network.eval(),
        (torch.zeros(1, 6, 64, 64),),
        str(path),
        input_names=["image"],
        output_names=["logits"],
        dynamic_axes={"image": sizes, "logits": sizes},
        opset_version=17,
        dynamo=False,
    )
    model = onnx.load(path)
    onnx.helper.set_model_props(model, {"credit": CREDIT})
    onnx.save(model, path)


def learn(network, steps, next_batch):
    """Muon for the inner convolutions, which it wants as matrices, and AdamW for the rest."""
    kernels = [p for p in network.parameters() if p.ndim == 4][:-1]
    others = [p for p in network.parameters() if all(p is not kernel for kernel in kernels)]
    matrices = [kernel.detach().permute(0, 2, 3, 1).view(len(kernel), -1) for kernel in kernels]
    optimisers = [
        torch.optim.Muon(matrices, 0.015, weight_decay=0.03),
        torch.optim.AdamW(others, 0.006, weight_decay=0, fused=True),
    ]
    schedules = [
        torch.optim.lr_scheduler.LambdaLR(each, lambda step: min(step / 50, 1 - step / steps))
        for each in optimisers
    ]
    network.train()
    for _ in range(steps):
        images, truth = next_batch()
        with torch.autocast("cpu", torch.bfloat16):
            logits = network(images.contiguous(memory_format=torch.channels_last))
        network.zero_grad()
        loss_of(logits.float().contiguous(), truth).backward()
        for matrix, kernel in zip(matrices, kernels, strict=True):
            matrix.grad = kernel.grad.permute(0, 2, 3, 1).reshape(matrix.shape)
        for each in optimisers + schedules:
            each.step()


def overlap(network, rgb, mask):
    padded = np.pad(rgb, [(0, -side % 16) for side in mask.shape] + [(0, 0)], "symmetric")
    with torch.no_grad():
        logits = network.eval()(torch.from_numpy(network_input(padded)[None])).numpy()
    found, true = logits[0, 0, : mask.shape[0], : mask.shape[1]] > 0, mask > 0
    return (found & true).sum() / (found | true).sum()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("photos", type=Path)
    parser.add_argument("--steps", type=int, default=1200, help="of each of the five fits")
    parser.add_argument("--out", type=Path, default=Path(__file__).parent.with_suffix(".onnx"))
    arguments = parser.parse_args()
    torch.manual_seed(0)
    wheat = sources.wheat(arguments.photos)
    cutouts = sources.papaya_on_white(arguments.photos)
    on_plants = sources.papaya_on_plants(arguments.photos)
    composed = [scenes.compose(cutouts, on_plants) for _ in range(600)]

    def next_batch(fields=()):
        composed.append(scenes.compose(cutouts, on_plants))
        return batch(composed, cutouts + on_plants, fields)

    base = Network().to(memory_format=torch.channels_last)
    learn(base, arguments.steps, next_batch)
    scores = []
    for fold in range(FOLDS):
        network = copy.deepcopy(base)
        fitted = [pair for index, pair in enumerate(wheat) if index % FOLDS != fold]
        learn(network, arguments.steps, partial(next_batch, fitted))
        scores.append([overlap(network, *pair) for pair in wheat[fold::FOLDS]])
        print(f"fold {fold}: mean IoU {np.mean(scores[-1]):.3f} held out", flush=True)
        export(network, arguments.out)
    print(f"all wheat: mean IoU {np.concatenate(scores).mean():.3f} held out")


if __name__ == "__main__":
    main()
