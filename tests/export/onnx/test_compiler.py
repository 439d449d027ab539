"""Each rule against JAX itself, at sizes that the translation never saw."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from jax import lax

from hepnets import InputError

GENERATOR = np.random.default_rng(0)
MATRIX = GENERATOR.normal(size=(6, 4)).astype(np.float32)

# Of x, which is (batch, slots, 6).
FUNCTIONS = {
    "activations": lambda x: jax.nn.gelu(x, False) + jax.nn.elu(x) + jax.nn.softplus(20 * x),
    "powers": lambda x: x**3 + (x + 9) ** -2 + jnp.exp2(x) + lax.rsqrt(x * x + 1) + 2.5**x,
    "inverse sigmoid": lambda x: jnp.log(jnp.reciprocal(jax.nn.sigmoid(x[..., :1] - 12)[..., 0])),
    "rounding": lambda x: jnp.round(3 * x) + lax.round(x) + jnp.floor(x) + x % 0.7,
    "whole numbers": lambda x: (5 * x).astype(jnp.int32) // 2 + (5 * x).astype(jnp.int32) % 3,
    "logic": lambda x: jnp.where(x[..., :1] > 0, x < 1, (x != 0) & ~jnp.isfinite(1 / (x > 0))),
    "neutral terms": lambda x: (0 - x) * 1 + 1 / (x + 9) + jnp.minimum(0, x) + jnp.maximum(0, -x),
    "softmax": lambda x: jax.nn.softmax(x, 1) + jax.nn.softmax(x, (1, 2)),
    "log softmax": lambda x: jax.nn.log_softmax(x, 1) + jax.nn.log_softmax(x, (1, 2)),
    "clipping": lambda x: jnp.clip(x, 0, 0.5) + jnp.minimum(jnp.maximum(x, 0), -1),
    "reductions": lambda x: x.mean(1) + x.min(1) + x.prod(1) + (x > 0).all(1) + (x > 0).any(1),
    "positions": lambda x: x.argmax(1) + 10 * x.argmin(1),
    "sum of a broadcast": lambda x: jnp.broadcast_to(x[:, :1], x.shape).sum(1),
    "constant result": lambda x: jnp.ones_like(x),
    "running sum": lambda x: jnp.cumsum(x[..., ::-1], 1) + jnp.arange(x.shape[1])[:, None],
    "outer product": lambda x: x[:, :, None, :] * x.transpose(1, 0, 2).sum(2).T[:, None, :, None],
    "merged axes": lambda x: jnp.tanh(x.T.reshape(6, -1)).reshape(2, 3, *x.shape[1::-1]),
    "mixed axes": lambda x: x.reshape(*x.shape[:2], 2, 3).swapaxes(2, 3).reshape(x.shape[0], -1),
    "slices": lambda x: x[..., 1:5:2] + x[:, :1, -2:] + x[:, -1, 4, None, None],
    "take": lambda x: x[..., np.array([[5, 0], [2, 2]])],
    "look-up": lambda x: jnp.take(MATRIX, (4 * x).astype(jnp.int32), axis=0),
    "joins": lambda x: jnp.concatenate([x, jnp.zeros_like(x[:, :1]), x.max(1, keepdims=True)], 1),
    "stacks": lambda x: jnp.stack([*jnp.unstack(x, axis=2)[::-1], jnp.ones(x.shape[:2])], 1),
    "splits": lambda x: jnp.concatenate(jnp.split(x, [1, 4], 2)[::-1], 2),
    "split and joined": lambda x: jnp.concatenate(jnp.split(jnp.clip(x, -1, 0.5), 2, 2), 1),
    "joined and split": lambda x: jnp.split(jnp.concatenate([x, -x], 2), 2, 2)[1],
    "padding": lambda x: jnp.pad(x, [(0, 0), (1, 2), (0, 1)], constant_values=3),
    "weights on the right": lambda x: (x @ MATRIX) @ MATRIX[0],
    "weights on the left": lambda x: MATRIX.T @ x.reshape(-1, 6).T,
    "attention": lambda x: jnp.einsum("bik,bjk->bij", x, x) @ x,
}


def session_of(function):
    import onnxruntime

    from hepnets.export.onnx.compiler import protobuf, tracing

    inputs = tracing.placeholders({"x": (("batch", "slots", 6), np.dtype(np.float32))})
    (result,) = tracing.translate(lambda x: [function(x)], inputs)
    model = protobuf.to_model("test", inputs, {"y": result})
    return onnxruntime.InferenceSession(model.SerializeToString()), model


@pytest.mark.parametrize("name", FUNCTIONS)
def test_agrees_with_jax(name):
    session, _ = session_of(FUNCTIONS[name])
    for shape in ((3, 5, 6), (1, 1, 6)):
        x = np.random.default_rng(1).normal(size=shape).astype(np.float32)
        expected = np.asarray(jax.jit(FUNCTIONS[name])(x))
        (result,) = session.run(None, {"x": x})
        np.testing.assert_allclose(result, expected, rtol=1e-5, atol=1e-5, strict=True)


def test_layout_and_repeats_cost_no_operators():
    def function(x):
        columns = x.transpose(2, 0, 1)[None]
        return (jnp.sin(columns) + jnp.sin(columns) * jnp.exp(MATRIX[0, 0]))[0].transpose(1, 2, 0)

    _, model = session_of(function)
    assert [node.op_type for node in model.graph.node] == ["Sin", "Mul", "Add", "Identity"]


def test_an_unknown_operation_is_named():
    with pytest.raises(InputError, match="'sort'"):
        session_of(jnp.sort)
