"""Makes a network fit for 8-bit arithmetic, which a CPU does nearly twice as fast.

A vision transformer's feed-forward layers hold a few neurons with huge values. Rounded on one scale with them, the
others would be lost. They are the same neurons for any picture, so a few sketches find them.
"""

import io
import random

import numpy as np
import torch
from PIL import Image, ImageDraw, ImageFilter

from offermatch.services.pictures.decoding import SIDE, decode

SKETCHES = 8


class Smoothed(torch.nn.Module):
    """The same function, with loud inputs turned down and their weights turned up."""

    def __init__(self, linear: torch.nn.Linear, peaks: torch.Tensor) -> None:
        super().__init__()
        self.linear, self.gain = linear, peaks.clamp(min=1).rsqrt()
        linear.weight.data /= self.gain

    def forward(self, given: torch.Tensor) -> torch.Tensor:
        result: torch.Tensor = self.linear(given * self.gain)
        return result


def smooth(network: torch.nn.Module) -> None:
    """Each layer that narrows a feed-forward block again."""
    peaks: dict[torch.nn.Module, torch.Tensor] = {}

    def note(layer: torch.nn.Module, given: tuple[torch.Tensor, ...]) -> None:
        peaks[layer] = given[0].abs().flatten(0, -2).amax(0)

    narrowing = {
        name: layer
        for name, layer in network.named_modules()
        if isinstance(layer, torch.nn.Linear) and layer.in_features > layer.out_features
    }
    hooks = [layer.register_forward_pre_hook(note) for layer in narrowing.values()]
    network(sketches())
    for hook in hooks:
        hook.remove()
    for name, layer in narrowing.items():
        if layer in peaks:
            network.set_submodule(name, Smoothed(layer, peaks[layer]))


def sketches(seed: int = 1) -> torch.Tensor:
    """Made-up pictures, some on white and some cluttered."""
    pick, rows = random.Random(seed), []
    for number in range(SKETCHES):
        image = Image.new("RGB", (SIDE, SIDE), "white" if number % 2 else tuple(pick.choices(range(256), k=3)))
        draw = ImageDraw.Draw(image)
        for _ in range(2 + 6 * number):
            left, top, width, height = pick.choices(range(10, SIDE * 2 // 3), k=4)
            shape = pick.choice([draw.ellipse, draw.rectangle])
            shape((left, top, left + width, top + height), tuple(pick.choices(range(256), k=3)))
            draw.text((left, top), f"Fresh {pick.randrange(999)} g", "black", font_size=pick.randrange(8, 24))
        image.filter(ImageFilter.GaussianBlur(number % 3 / 2)).save(file := io.BytesIO(), "JPEG")
        rows.append(decode(file.getvalue()).pixels)
    return torch.from_numpy(np.stack(rows))
