"""Trains a small texture classifier with the Encoding layer, and again with the plain formula."""

import argparse
import math
import time

import torch

from dlpack_ops.torch import Encoding

CLASSES, CHANNELS, CODES = 6, 64, 16


class PlainEncoding(Encoding):
    def forward(self, x):
        residuals = x.flatten(2).mT[:, :, None] - self.codewords  # [B, N, K, D]
        weights = (self.scale * residuals.square().sum(-1)).softmax(-1)
        return (weights[..., None] * residuals).sum(1)


def draw_textures(count, size, device):
    """Noisy stripes, whose class is their direction. The pitch and the phase are random."""
    labels = torch.randint(CLASSES, (count,), device=device)
    angles = labels[:, None, None] * math.pi / CLASSES
    side = torch.arange(size, device=device)
    pitch, phase = torch.rand(2, count, 1, 1, device=device)
    along = angles.cos() * side + angles.sin() * side[:, None]
    stripes = torch.sin((1 + pitch) * along + 2 * math.pi * phase)
    return (stripes + 0.5 * torch.randn_like(stripes))[:, None], labels


def train(layer_type, args, device):
    """The loss of each step, and the median seconds of one."""
    torch.manual_seed(0)
    model = torch.nn.Sequential(
        torch.nn.Conv2d(1, CHANNELS, 5, padding=2),
        torch.nn.ReLU(),
        layer_type(CHANNELS, CODES),
        torch.nn.Flatten(),
        torch.nn.LayerNorm(CODES * CHANNELS),
        torch.nn.Linear(CODES * CHANNELS, CLASSES),
    ).to(device)
    optimizer = torch.optim.SGD(model.parameters(), lr=0.01, momentum=0.9)
    losses, seconds = [], []
    for _ in range(args.steps):
        images, labels = draw_textures(args.batch, args.size, device)
        start = time.perf_counter()
        optimizer.zero_grad()
        loss = torch.nn.functional.cross_entropy(model(images), labels)
        loss.backward()
        optimizer.step()
        losses.append(loss.item())  # Waits for the GPU.
        seconds.append(time.perf_counter() - start)
    return losses, sorted(seconds)[args.steps // 2]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--size", type=int, default=64, help="pixels along each side")
    parser.add_argument("--batch", type=int, default=32)
    parser.add_argument("--steps", type=int, default=100)
    args = parser.parse_args()

    device = "cuda" if torch.cuda.is_available() else "cpu"
    for name, layer_type in [("formula", PlainEncoding), ("Encoding", Encoding)]:
        if device == "cuda":
            torch.cuda.reset_peak_memory_stats()
        losses, seconds = train(layer_type, args, device)
        memory = f", {torch.cuda.max_memory_allocated() >> 20} MiB" if device == "cuda" else ""
        curve = " ".join(f"{loss:.4f}" for loss in losses[:: max(args.steps // 10, 1)])
        print(f"{name}: {seconds * 1e3:.2f} ms a step{memory}\n  loss: {curve}")


if __name__ == "__main__":
    main()
