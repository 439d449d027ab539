"""A PFN as one differentiable part of a PyTorch module, trained by a PyTorch optimizer."""

import os

os.environ["KERAS_BACKEND"] = "torch"  # Keras reads this once, when it is first imported

import numpy as np
import torch

from hepnets.archs import PFN
from hepnets.jets import DEMO_SAMPLE, read
from hepnets.jets.features import centred
from hepnets.jets.metrics import headline, measure


class Tagger(torch.nn.Module):
    """Padded (z, Δy, Δφ) → learnt power of z and scale of the angles → PFN → two logits."""

    def __init__(self, activation="relu"):
        super().__init__()
        self.power = torch.nn.Parameter(torch.tensor(0.5))
        self.scale = torch.nn.Parameter(torch.tensor(3.0))
        sizes = {"input_dim": 3, "Phi_sizes": (32, 32), "F_sizes": (32,), "output_dim": 8}
        acts = {"Phi_acts": activation, "F_acts": activation, "output_act": "linear"}
        self.pfn = PFN(sizes, acts, compile=False, summary=False).model
        self.head = torch.nn.Linear(8, 2)

    def forward(self, particles):
        z, angles = particles[..., :1], particles[..., 1:]
        real = z > 0
        # Padding must reach the PFN as zeros, and must not meet the power's infinite slope at 0.
        features = torch.cat([z.where(real, 1) ** self.power, self.scale * angles], dim=-1) * real
        return self.head(self.pfn(features, training=self.training))


def padded(jets):
    return torch.from_numpy(jets.pad(centred(jets)))


def train(tagger, jets, epochs):
    examples = torch.utils.data.TensorDataset(padded(jets), torch.tensor(jets.labels).long())
    optimizer = torch.optim.Adam(tagger.parameters(), lr=0.003)  # the PFN's weights among them
    for _ in range(epochs):
        for particles, labels in torch.utils.data.DataLoader(examples, 64, shuffle=True):
            optimizer.zero_grad()
            torch.nn.functional.cross_entropy(tagger(particles), labels).backward()
            optimizer.step()


def sensitivities(tagger, particles):
    """The derivatives of each jet's log likelihood ratio by its particles' z, Δy and Δφ."""
    particles = particles.clone().requires_grad_()
    logits = tagger(particles)
    return torch.autograd.grad((logits[:, 1] - logits[:, 0]).sum(), particles)[0]


def main(jets, epochs=5):
    torch.manual_seed(0)
    jets = jets[np.random.default_rng(0).permutation(len(jets))]
    tagger, test = Tagger(), jets[len(jets) * 3 // 4 :]
    train(tagger, jets[: len(jets) * 3 // 4], epochs)

    tagger.eval()
    with torch.no_grad():
        scores = tagger(padded(test)).softmax(dim=1).numpy()
    metrics = measure(test, {"score_0": scores[:, 0], "score_1": scores[:, 1]})
    print(headline(metrics))
    print("The first particle's sensitivities:", sensitivities(tagger, padded(test[:1]))[0, 0])
    return metrics


if __name__ == "__main__":
    main(read(DEMO_SAMPLE))
