"""Architectures that between them set every hyperparameter. Both libraries build them."""

BASES = {
    "EFN": {"input_dim": 2, "Phi_sizes": (4, 4), "F_sizes": (5, 5)},
    "PFN": {"input_dim": 3, "Phi_sizes": (4, 4), "F_sizes": (5, 5)},
    "CNN": {"input_shape": (11, 12, 2), "filter_sizes": (3, 2), "num_filters": (3, 2)},
    "DNN": {"input_dim": 3, "dense_sizes": (5, 5)},
}
# Options are text, to be evaluated beside either version of Keras.
ACTIVATION_NAMES = (
    "elu exponential gelu hard_sigmoid leaky_relu linear log_softmax mish relu6 selu sigmoid silu "
    "softmax softplus softsign swish tanh"
)
ACTIVATION_LAYERS = [
    "'LeakyReLU'",
    "'PReLU'",
    "'ThresholdedReLU'",
    "'ELU'",
    "'Softmax'",
    "layers.LeakyReLU(0.1)",
    "layers.PReLU()",
    "[layers.PReLU(), layers.PReLU()]",
    "[layers.ELU(0.5), layers.ReLU(0.8, 0.1, 0.2)]",
    "layers.Activation('tanh')",
    "[layers.BatchNormalization(), layers.LayerNormalization()]",
    "[keras.activations.softplus, cubic]",
]
EVERY_CLASS = [
    "",
    "name_layers=False",
    "compile=False",
    "output_dim=4",
    "output_dim=1, output_act='sigmoid', loss='binary_crossentropy'",
    "output_dim=1, output_act='linear', loss='mse', metrics=[]",
    "output_act='PReLU', loss='mae'",
    "output_act=layers.Softmax()",
]
SETS = [
    "Phi_sizes=[]",
    "F_sizes=[]",
    "Phi_sizes=[], F_sizes=[], num_global_features=2",
    "Phi_sizes=[3] * 12, F_sizes=[3] * 12, Phi_acts='tanh', F_acts='tanh'",
    "input_dim=1",
    "Phi_k_inits='glorot_normal', F_k_inits=['orthogonal', keras.initializers.Constant(0.1)]",
    "latent_dropout=0.2, F_dropouts=[0, 0.3]",
    "latent_dropout=0.2, F_dropouts=0.1, num_global_features=3, name_layers=False",
    "Phi_l2_regs=[0.1, 0], F_l2_regs=0.02",
    "mask_val=-999",
    "mask_val=np.pi",
    "mask_val=np.float32(0.1)",
    "Phi_acts=['hard_sigmoid', 'softmax']",
    "Phi_acts=layers.PReLU(shared_axes=[1])",
    "Phi_acts=[layers.PReLU(shared_axes=[1, 2]), 'tanh'], F_acts='PReLU'",
    *(f"Phi_acts={activation}" for activation in ACTIVATION_LAYERS),
    *(f"F_acts={activation}" for activation in ACTIVATION_LAYERS[5:8]),
    "**dict.fromkeys(['Phi_acts', 'F_acts'], layers.LeakyReLU(0.1))",
]
IMAGES = [
    "dense_sizes=[4, 3], dense_acts=['tanh', 'PReLU'], dense_dropouts=[0.1, 0]",
    "dense_sizes=[4], conv_k_inits='lecun_normal', dense_k_inits='uniform'",
    "filter_sizes=[1], num_filters=[1]",
    "pool_sizes=2",
    "pool_sizes=[3, 0]",
    "padding='same'",
    "padding=['same', 'valid'], pool_sizes=2",
    "conv_dropouts=0.2",
    "conv_dropouts=[0.2, 0.1], num_spatial2d_dropout=1",
    "conv_dropouts=[0, 0.1], num_spatial2d_dropout=2, pool_sizes=2",
    "conv_acts=['hard_sigmoid', 'softmax'], pool_sizes=2",
    "conv_acts=layers.PReLU(shared_axes=[1, 2]), num_filters=(2, 2), conv_dropouts=0.1",
    "conv_acts=layers.ELU(0.5), dense_sizes=[4, 4], dense_acts=layers.LeakyReLU(0.1), pool_sizes=2",
    "**dict.fromkeys(['conv_acts', 'dense_acts'], layers.LeakyReLU(0.1)), dense_sizes=[4, 4]",
    *(f"conv_acts={activation}" for activation in ACTIVATION_LAYERS),
]
CHANNELS_FIRST = "data_format='channels_first', input_shape=(2, 11, 12)"
ROWS = [
    "dense_sizes=[]",
    "dropouts=[0.1, 0.2], l2_regs=[0.1, 0.01]",
    "k_inits=['truncated_normal', 'identity']",
    "k_inits=[keras.initializers.VarianceScaling(2, seed=1), keras.initializers.RandomNormal(1)]",
    "acts=None",
    *(f"acts={name!r}" for name in ACTIVATION_NAMES.split()),
    *(f"acts={activation}" for activation in ACTIVATION_LAYERS),
    *(f"optimizer={name!r}" for name in ["sgd", "rmsprop", "adagrad", "adadelta", "nadam"]),
    "optimizer=keras.optimizers.Adam(0.01, 0.8, amsgrad=True, clipnorm=2.0)",
    "optimizer=keras.optimizers.AdamW(0.01, 0.1)",
    "optimizer=legacy_optimizers.Adam(0.01, clipvalue=0.5)",
    "optimizer=keras.optimizers.SGD(keras.optimizers.schedules.ExponentialDecay(0.1, 9, 0.5), 0.9)",
    *(f"loss={name!r}" for name in ["huber", "log_cosh", "kl_divergence", "logcosh", "kld"]),
    "loss='sparse_categorical_crossentropy'",
    "loss=['mse']",
    "loss=keras.losses.mean_squared_error",
    "loss=keras.losses.Huber(0.1, reduction='sum')",
    "loss=keras.losses.CategoricalCrossentropy(True, 0.1), output_act='linear'",
    "loss=quartic_error",
    "metrics=['acc', 'mse', 'AUC']",
    "metrics=['categorical_accuracy', 'crossentropy', 'logcosh', 'log_cosh']",
    "metrics=[keras.metrics.AUC(50, name='area'), keras.metrics.Precision(class_id=1)]",
    "metrics=[keras.metrics.categorical_accuracy, quartic_error]",
    "compile_opts={'loss': 'mse', 'loss_weights': [0.5], 'weighted_metrics': ['mae']}",
]
CASES = [
    *((kind, options) for kind in BASES for options in EVERY_CLASS),
    *((kind, options) for kind in ("EFN", "PFN") for options in SETS),
    *(("CNN", options) for options in IMAGES),
    *(("CNN", f"{CHANNELS_FIRST}, {IMAGES[index]}") for index in (0, 3, 6, 8)),
    *(("DNN", options) for options in ROWS),
]
# Without a suffix, Keras 2 writes a SavedModel folder or a TensorFlow checkpoint.
MODEL_FILES = ("model.h5", "model.keras", "model")
WEIGHT_FILES = ("weights.h5", "new.weights.h5", "weights")


def cubic(x):
    return x**3 / 10


def quartic_error(labels, output):
    return (labels[:, 0] - output[:, 0]) ** 4


OWN_OBJECTS = {"cubic": cubic, "quartic_error": quartic_error}


def options_of(kind, text, keras, np):
    names = {"keras": keras, "layers": keras.layers, "np": np, **OWN_OBJECTS}
    is_keras_2 = keras.__version__.startswith("2")
    names["legacy_optimizers"] = keras.optimizers.legacy if is_keras_2 else keras.optimizers
    return {**BASES[kind], **eval(f"dict({text})", names), "summary": False}
