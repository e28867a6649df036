"""Digits in the middle of 640x480 frames, named by an engine with no processor.

Run it in an empty folder. It needs Verilator.
"""

import subprocess
import sys
from pathlib import Path

from PIL import Image
from sklearn.datasets import load_digits

CAMERA = ("--camera", "640x480", "--window", "80,0,480,480", "--gallery", "digits.gallery")


def simkrt(*arguments: str) -> None:
    subprocess.run([sys.executable, "-m", "simkrt_hw", *arguments], check=True)


digits = load_digits()
for n, (pixels, digit) in enumerate(zip(digits.images[:600], digits.target, strict=False)):
    folder = Path("training" if n < 500 else "test", str(digit))
    folder.mkdir(parents=True, exist_ok=True)
    Image.fromarray((pixels * 15).astype("uint8")).save(folder / f"{n}.png")

simkrt("train", "training", "-o", "model.json", "--size", "16x16", "--max-splits", "64")
simkrt("gallery", "add", "digits.gallery", "training", "--per-class", "3")
simkrt("generate", "model.json", "-o", "camera", *CAMERA)
simkrt("simulate", "model.json", "test", *CAMERA)
