"""Classify images with a pretrained ResNet, or fine-tune it on a folder of images, on any device."""

import argparse
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pretrained
import resnet_model
from pretrained import InputError, at_least
from resnet_model import ResNet

import samegrad as sg
import samegrad.nn.functional as F
from samegrad import nn, optim


class Photo(NamedTuple):
    path: Path
    label: int


class Reader:
    """Prepares images as the model's configuration says: scaled, cropped at the centre, and normalized."""

    def __init__(self, config: dict[str, Any], size: int | None) -> None:
        settings = config.get("pretrained_cfg", {})
        self.size = size or settings.get("input_size", [224])[-1]
        self.shorter_side = int(self.size / settings.get("crop_pct", 0.875))
        self.mean = np.array(settings.get("mean", (0.485, 0.456, 0.406)), np.float32)
        self.std = np.array(settings.get("std", (0.229, 0.224, 0.225)), np.float32)

    def __call__(self, paths: Sequence[Path]) -> sg.Tensor:
        pixels = np.stack([self._pixels(path) for path in paths]).astype(np.float32) / 255
        return sg.asarray(((pixels - self.mean) / self.std).transpose(0, 3, 1, 2))

    def _pixels(self, path: Path) -> Any:
        from PIL import Image, ImageOps

        try:
            with Image.open(path) as file:
                image = ImageOps.exif_transpose(file).convert("RGB")
        except (OSError, ValueError, Image.DecompressionBombError) as error:
            raise InputError(f"cannot read the image {path}: {error}") from None
        scaled = [self.shorter_side * side // min(image.size) for side in image.size]
        left, top = (round((side - self.size) / 2) for side in scaled)
        box = left, top, left + self.size, top + self.size
        return np.asarray(image.resize(scaled, Image.Resampling.BICUBIC).crop(box))


def find_photos(folder: Path) -> tuple[list[str], list[Photo], list[Photo]]:
    """The classes, which are the subfolders, and their images: for training, and each fifth one held out."""
    from PIL import Image

    endings = {ending for ending, kind in Image.registered_extensions().items() if kind in Image.OPEN}
    classes = sorted(path.name for path in folder.iterdir() if path.is_dir() and not path.name.startswith("."))
    if len(classes) < 2:
        raise InputError(f"{folder} needs a subfolder of images for each of 2 or more classes, and has {len(classes)}")
    training, held_out = [], []
    for label, name in enumerate(classes):
        paths = sorted(p for p in (folder / name).rglob("[!.]*") if p.suffix.lower() in endings and p.is_file())
        if not paths:
            raise InputError(f"{folder / name} holds no images")
        training += [Photo(path, label) for number, path in enumerate(paths, 1) if number % 5]
        held_out += [Photo(path, label) for path in paths[4::5]]
    return classes, training, held_out


def probabilities(network: ResNet, read: Reader, paths: Sequence[Path], batch: int) -> Any:
    """A row for each image, in NumPy."""
    network.eval()
    with pretrained.progress_bar("batch") as progress:
        starts = progress.track(range(0, len(paths), batch), description="classifying")
        return np.concat([F.softmax(network(read(paths[at : at + batch])), dim=1).numpy() for at in starts])


def train(network: ResNet, read: Reader, photos: Sequence[Photo], options: argparse.Namespace) -> Iterator[float]:
    """Take the steps, on whole batches so that one compiled program serves all, and yield the loss of each."""
    network.train(not options.freeze)  # a frozen network keeps its running statistics too
    if options.freeze:
        network.set_grad_req("null")
        network.fc.set_grad_req("add")
    learning = [x for x in network.parameters() if x.requires_grad]
    optimizer = optim.SGD(learning, lr=options.lr, momentum=0.9, weight_decay=1e-4)
    schedule = optim.lr_scheduler.CosineAnnealingLR(optimizer, options.steps)

    @sg.jit
    def step(images: sg.Tensor, labels: sg.Tensor) -> sg.Tensor:
        with sg.record():
            loss = F.cross_entropy(network(images), labels)
        loss.backward()
        optimizer.step()
        optimizer.zero_grad()
        return loss.detach()

    order: list[int] = []
    for _ in range(options.steps):
        while len(order) < options.batch:
            order += sg.random.permutation(len(photos)).tolist()
        chosen, order = [photos[at] for at in order[: options.batch]], order[options.batch :]
        loss = step(read([photo.path for photo in chosen]), sg.asarray([photo.label for photo in chosen]))
        schedule.step()
        yield pretrained.checked_loss(loss)


def classify(options: argparse.Namespace) -> None:
    config, network = pretrained.read_config(options.model), resnet_model.load(options.model).set_grad_req("null")
    classes = network.fc.out_features
    names = options.labels.read_text("utf-8", "replace").splitlines() if options.labels else config.get("label_names")
    if names is not None and len(names) != classes:
        raise InputError(f"the model has {classes} classes, but there are {len(names)} labels")
    names = names or [f"class {number}" for number in range(classes)]
    rows = probabilities(network, Reader(config, options.size), options.images, options.batch)
    for path, row in zip(options.images, rows, strict=True):
        print(f"{path}: " + ", ".join(f"{names[at]} ({row[at]:.1%})" for at in np.argsort(-row)[: options.top]))


def finetune(options: argparse.Namespace) -> None:
    classes, training, held_out = find_photos(options.folder)
    config, network = pretrained.read_config(options.model), resnet_model.load(options.model)
    read = Reader(config, options.size)
    with pretrained.progress_bar("image") as progress:  # to fail before the training, not in it
        for photo in progress.track([*training, *held_out], description="checking"):
            read([photo.path])
    network.fc = nn.Linear(network.fc.in_features, len(classes))
    losses = pretrained.follow(train(network, read, training, options), options.steps)
    print(f"The loss went from {losses[0]:.3f} to {losses[-1]:.3f} on {len(training)} images of {len(classes)} classes")
    if options.save:
        settings = config.get("pretrained_cfg", {}) | {"input_size": [3, read.size, read.size]}
        config |= {"num_classes": len(classes), "label_names": classes, "pretrained_cfg": settings}
        pretrained.save_model(options.save, config, network.state_dict())
    if held_out:
        guesses = probabilities(network, read, [photo.path for photo in held_out], options.batch).argmax(axis=1)
        correct = sum(guess == photo.label for guess, photo in zip(guesses, held_out, strict=True))
        print(f"Held-out accuracy: {correct / len(held_out):.1%} ({correct} of {len(held_out)} images)")


def parse(arguments: Sequence[str] | None) -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="resnet", description=__doc__)
    commands = parser.add_subparsers(required=True, metavar="{classify,finetune}")
    classifier = commands.add_parser("classify", help="print the likeliest classes of images")
    add = classifier.add_argument
    add("images", type=Path, nargs="+", metavar="image")
    add("--top", type=at_least(1), default=3, metavar="N", help="classes to print for each (default: %(default)s)")
    add("--labels", type=Path, metavar="FILE", help="the names of the classes, one a line")
    tuner = commands.add_parser("finetune", help="learn new classes")
    add = tuner.add_argument
    add("folder", type=Path, help="holds a subfolder of images for each class; a fifth of them are held out")
    add("--steps", type=at_least(1), default=50, metavar="N", help="steps of the optimizer (default: %(default)s)")
    add("--lr", type=at_least(0, float), default=0.01, help="the first learning rate (default: %(default)s)")
    add("--freeze", action="store_true", help="train only the new last layer")
    add("--save", type=Path, metavar="FOLDER", help="where to write the fine-tuned model")
    for each, command in ((classifier, classify), (tuner, finetune)):
        each.set_defaults(command=command)
        add = each.add_argument
        add("--batch", type=at_least(1), default=16, metavar="N", help="images at a time (default: %(default)s)")
        add("--size", type=at_least(1), metavar="PIXELS", help="the side of an image (default: the model's)")
        pretrained.add_shared_options(each, "timm/resnet18.a1_in1k")
    return parser.parse_args(arguments)


def main(arguments: Sequence[str] | None = None) -> None:
    pretrained.run("resnet", parse(arguments))


if __name__ == "__main__":
    main()
