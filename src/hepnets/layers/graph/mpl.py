"""The muon study's own layer of message passing."""

from collections import Counter

import keras
from keras import ops

from hepnets.layers import Tensor
from hepnets.layers.graph.base import GraphConv, Shape
from hepnets.layers.graph.columns import join, linear, softmax_by_group, split
from hepnets.layers.graph.edges import Edge

_ATTENTION_WIDTH = 16


@keras.saving.register_keras_serializable("hepnets")
class MPL(GraphConv):
    """Edge messages, shared out by their sender's attention and gated against the node itself.

        m_ji = ReLU(A [x_i, x_j − x_i])                  for an edge j → i
        a_ji = softmax_i g(tanh(E x_i) ⊙ tanh(G m_ji))    over the edges that j sends
        M_i  = Σ_j a_ji m_ji,   h_i = ReLU(B x_i)
        out  = σ(c [h, M]) M + σ(d [h, M]) h

    The weights are a kernel and a bias for each of A, B, E, G, g, c and d, in that order.
    """

    def build(self, input_shape: Shape) -> None:
        super().build(input_shape)
        self.message = self.add_linear("message", 2 * self.features, self.units)
        self.own = self.add_linear("own", self.features, self.units)
        self.query = self.add_linear("query", self.features, _ATTENTION_WIDTH)
        self.key = self.add_linear("key", self.units, _ATTENTION_WIDTH)
        self.score = self.add_linear("score", _ATTENTION_WIDTH, 1)
        self.message_gate = self.add_linear("message_gate", 2 * self.units, 1)
        self.own_gate = self.add_linear("own_gate", 2 * self.units, 1)

    def convolve(self, x: Tensor) -> Tensor:
        as_receiver, as_sender, own, query = self._node_maps(x)
        as_receiver, as_sender = split(as_receiver, self.nodes), split(as_sender, self.nodes)

        def messages_along(edges: list[Edge]) -> Tensor:
            ends = join([as_receiver[i] for _, i in edges]), join([as_sender[j] for j, _ in edges])
            return ops.relu(ops.add(*ends))

        # A sender's only edge has a share of 1.
        sent = Counter(edge.sender for edge in self.edges)
        messages = {e: messages_along([e]) for e in self.edges if sent[e.sender] == 1}
        if rivals := sorted(set(self.edges) - set(messages), key=lambda e: (e.receiver, e.sender)):
            shared = self._shared_out(messages_along(rivals), split(query, self.nodes), rivals)
            messages |= zip(rivals, split(shared, len(rivals)), strict=True)
        received = [
            sum((m for e, m in messages.items() if e.receiver == node), ops.zeros_like(block))
            for node, block in enumerate(as_receiver)
        ]
        return self._gate(ops.relu(own), join(received))

    def _node_maps(self, x: Tensor) -> list[Tensor]:
        """A, B and E in one product: A [x_i, x_j − x_i] = (A₁ − A₂) x_i + A₂ x_j."""
        message, message_bias = self.message
        own, own_bias = self.own
        query, query_bias = self.query
        first, second = ops.split(message, 2, axis=0)
        maps = linear(
            x,
            ops.concatenate([first - second, second, own, query], axis=1),
            ops.concatenate([message_bias, ops.zeros((self.units,)), own_bias, query_bias]),
        )
        return ops.split(maps, [self.units, 2 * self.units, 3 * self.units], axis=0)

    def _shared_out(self, messages: Tensor, queries: list[Tensor], edges: list[Edge]) -> Tensor:
        """a_ji m_ji along these edges."""
        query = ops.tanh(join([queries[edge.receiver] for edge in edges]))
        scores = linear(query * ops.tanh(linear(messages, *self.key)), *self.score)
        return messages * softmax_by_group(scores, [edge.sender for edge in edges])

    def _gate(self, own: Tensor, received: Tensor) -> Tensor:
        kernel, bias = (
            ops.concatenate(pair, axis=-1)
            for pair in zip(self.message_gate, self.own_gate, strict=True)
        )
        from_own, from_received = ops.split(kernel, 2, axis=0)
        gates = ops.sigmoid(linear(own, from_own) + linear(received, from_received, bias))
        return gates[:1] * received + gates[1:] * own
