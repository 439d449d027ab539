"""Run by test_torch_example.py in a process of its own, because Keras has one backend in each."""

import re
import runpy
import sys
from pathlib import Path

ROOT = Path(__file__).parents[2]
example = runpy.run_path(str(ROOT / "examples" / "pfn_in_pytorch.py"))  # selects the backend

import keras  # noqa: E402
import numpy as np  # noqa: E402
import torch  # noqa: E402

from hepnets.jets import DEMO_SAMPLE, read  # noqa: E402

keras.utils.set_random_seed(0)
jets = read(DEMO_SAMPLE)
auc = example["main"](jets[:: len(jets) // 2000], epochs=4)["auc"]

# Finite differences need a function without kinks.
tagger = example["Tagger"]("tanh")
before = [parameter.detach().clone() for parameter in tagger.parameters()]
example["train"](tagger, jets[:64], epochs=1)
moved = [not torch.equal(old, new) for old, new in zip(before, tagger.parameters(), strict=True)]

particles = example["padded"](jets[:16])
random = torch.randn(particles.shape)
step = 0.01 * random * particles.abs()  # in proportion, so z stays positive and padding zero
with torch.no_grad():
    ahead, behind = (tagger(particles + sign * step).diff()[:, 0] for sign in (1, -1))
tagger.pfn.save("pfn.keras")
np.savez(
    sys.argv[1],
    auc=auc,
    moved=moved,
    particles=particles,
    gradients=example["sensitivities"](tagger, particles),
    step=step,
    change=(ahead - behind) / 2,
    **{name: getattr(tagger, name).detach() for name in ("power", "scale")},
    head=tagger.head.weight.detach(),
)

page = (ROOT / "docs" / "backends.md").read_text(encoding="utf-8")
[listing] = re.findall(r"^```py\n(.*?)^```", page, re.S | re.M)
exec(listing, {"__name__": "__main__"})
