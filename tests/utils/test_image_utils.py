import numpy as np
import pytest

from hepnets import InputError
from hepnets.jets import DEMO_SAMPLE
from hepnets.utils import pixelate, standardize, zero_center

JET = np.array(
    [[5, 0.01, 1.02, 211], [1, 0.23, 1, 22], [1, -0.05, 0.77, -11], [0.5, 0.9, 1, 13], [0, 0, 0, 0]]
)


@pytest.mark.parametrize(
    ("options", "from_energyflow"),
    [
        ({}, {(7, 10, 0): 1 / 7, (16, 21, 0): 1 / 7, (17, 12, 0): 5 / 7}),
        ({"npix": 8, "img_width": 1.0}, {(2, 3, 0): 1 / 7, (4, 3, 0): 5 / 7, (4, 5, 0): 1 / 7}),
        (
            {"nb_chan": 2, "charged_counts_only": True, "norm": False},
            {(7, 10, 0): 1, (7, 10, 1): 1, (16, 21, 0): 1, (17, 12, 0): 5, (17, 12, 1): 1},
        ),
    ],
)
def test_pixelate_fills_the_pixels_that_energyflow_does(options, from_energyflow):
    image = pixelate(JET, **options)
    filled = {tuple(place): image[tuple(place)] for place in np.argwhere(image).tolist()}
    assert filled == pytest.approx(from_energyflow)


def test_a_jet_across_the_seam_is_whole():
    continuous = JET + np.array([0, 0, 2.2, 0])
    wrapped = continuous.copy()
    wrapped[:, 2] = np.angle(np.exp(1j * wrapped[:, 2]))
    assert np.ptp(wrapped[:4, 2]) > 6
    np.testing.assert_allclose(pixelate(wrapped), pixelate(continuous))
    assert np.array_equal(wrapped[:, 2] < 0, [True, True, False, True, False])


def test_a_batch_equals_a_loop_and_padding_has_no_effect():
    random = np.random.default_rng(0)
    jets = random.uniform(0, 1, (600, 6, 3))
    jets[random.random((600, 6)) < 0.7] = [0, np.nan, 99]
    looped = [pixelate(jet[jet[:, 0] > 0], 9, nb_chan=2) for jet in jets]
    assert np.array_equal(pixelate(jets, 9, nb_chan=2), looped)


def test_pixelate_locates_a_bad_particle():
    jets = np.tile(JET, (600, 1, 1))
    jets[550, 2, 1] = np.nan
    with pytest.raises(InputError, match="jet 550, particle 2"):
        pixelate(jets)


@pytest.fixture
def images():
    return np.random.default_rng(0).normal(1000, 2, (2, 4000, 3, 3, 2))


def test_all_data_sets_are_scaled_by_the_first_in_place(images):
    expected = (images - images[0].mean(axis=0)) / images[0].std(axis=0)
    standardize(*zero_center(*images))
    np.testing.assert_allclose(images, expected, atol=1e-8)


def test_chosen_channels_of_a_copy(images):
    train = images[0].astype(np.float32)
    (scaled,) = standardize(train, channels=[1], copy=True, reg=1)
    assert np.array_equal(train, images[0].astype(np.float32))
    assert np.array_equal(scaled[..., 0], train[..., 0])
    np.testing.assert_allclose(scaled[..., 1], (train / (images[0].std(axis=0) + 1))[..., 1], 1e-5)


def test_a_pixel_that_is_constant_in_training_does_not_explode(images):
    images[0, :, 0, 0, 0] = 0.1
    _, test = standardize(*images, copy=True)
    assert np.array_equal(test[:, 0, 0, 0], images[1, :, 0, 0, 0])


@pytest.mark.parametrize("scale", [standardize, zero_center])
def test_scaling_refuses_what_would_be_silently_wrong(images, scale):
    with pytest.raises(InputError, match="differ in shape"):
        scale(images[0], images[1, ..., :1])
    with pytest.raises(InputError, match="copy=True"):
        scale(images[0].astype(int))
    images[0, 5, 1, 2, 0] = np.nan
    with pytest.raises(InputError, match=r"pixel \[1, 2, 0\]"):
        scale(*images)


def test_jet_images_are_scaled_only_when_asked_as_in_energyflow():
    with np.load(DEMO_SAMPLE) as file:
        train, test = zero_center(*np.split(pixelate(file["X"][:600], nb_chan=2), 2))
    assert all(map(np.array_equal, standardize(train, test, copy=True), (train, test)))
    deviation = np.where(np.ptp(train, axis=0) == 0, 1, train.std(axis=0) + 1e-10)
    for channels in (None, [0, 1]):
        _, scaled = standardize(train, test, channels=channels, copy=True)
        np.testing.assert_allclose(scaled, test / deviation, rtol=1e-6)


def test_a_table_with_a_sparse_column_is_scaled():
    table = np.random.default_rng(0).normal(0, 50, (1000, 3))
    table[100:, 0] = 0
    np.testing.assert_allclose(standardize(table)[0].std(axis=0), 1)
