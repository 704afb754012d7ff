"""ResNet-18 and ResNet-34, with the state-dict keys of timm's checkpoints on the Hugging Face hub."""

from collections.abc import Sequence
from typing import Any

from pretrained import WEIGHTS, InputError, model_file, read_config

import samegrad as sg
import samegrad.nn.functional as F
from samegrad import nn

DEPTHS = {"resnet18": (2, 2, 2, 2), "resnet34": (3, 4, 6, 3)}


class Block(nn.Module):
    def __init__(self, inputs: int, outputs: int, stride: int) -> None:
        super().__init__()
        self.conv1 = nn.Conv2d(inputs, outputs, 3, stride, padding=1, bias=False)
        self.bn1 = nn.BatchNorm2d(outputs)
        self.conv2 = nn.Conv2d(outputs, outputs, 3, padding=1, bias=False)
        self.bn2 = nn.BatchNorm2d(outputs)
        self.downsample = nn.Sequential()
        if stride != 1 or inputs != outputs:
            self.downsample.extend([nn.Conv2d(inputs, outputs, 1, stride, bias=False), nn.BatchNorm2d(outputs)])

    def forward(self, x: sg.Tensor) -> sg.Tensor:
        return F.relu(self.bn2(self.conv2(F.relu(self.bn1(self.conv1(x))))) + self.downsample(x))


class ResNet(nn.Module):
    """Gives the logits of the classes for images `(batch, 3, height, width)`."""

    def __init__(self, depths: Sequence[int], classes: int, widths: Sequence[int] = (64, 128, 256, 512)) -> None:
        super().__init__()
        self.conv1 = nn.Conv2d(3, 64, 7, stride=2, padding=3, bias=False)
        self.bn1 = nn.BatchNorm2d(64)
        stages: list[nn.Module] = []
        for depth, inputs, width in zip(depths, (64, *widths), widths, strict=False):
            first = Block(inputs, width, stride=2 if stages else 1)
            stages.append(nn.Sequential(first, *[Block(width, width, 1) for _ in range(depth - 1)]))
        self.layer1, self.layer2, self.layer3, self.layer4 = stages
        self.fc = nn.Linear(widths[-1], classes)

    def forward(self, images: sg.Tensor) -> Any:
        x = F.max_pool2d(F.relu(self.bn1(self.conv1(images))), 3, stride=2, padding=1)
        return self.fc(self.layer4(self.layer3(self.layer2(self.layer1(x)))).mean(axis=(2, 3)))


def load(model: str) -> ResNet:
    """The model of that name or folder, on the default device."""
    config = read_config(model)
    architecture, changes = config.get("architecture"), config.get("model_args", {})
    if architecture not in DEPTHS or changes.keys() - {"layers", "channels"}:
        found = f"{architecture} with {changes}" if changes else architecture
        raise InputError(f"{model} is not a {' or '.join(DEPTHS)} in timm's format: its architecture is {found}")
    depths, widths = changes.get("layers", DEPTHS[architecture]), changes.get("channels", (64, 128, 256, 512))
    network = nn.utils.skip_init(ResNet, depths, config.get("num_classes", 1000), widths)
    network.load_state_dict(sg.load(model_file(model, WEIGHTS)))
    return network
