"""Training tokens a second: our trainer against an eager transformers Llama of the same shape, both in bf16.

The targets are for a GPU. Without one, it times the smallest proxy on the CPU.
"""

import tempfile
import time
from pathlib import Path

import numpy as np
import torch
import transformers

from corpusmill.mixing.proxies.batches import batches, to_windows
from corpusmill.mixing.proxies.model import Llama
from corpusmill.mixing.proxies.sizes import SIZES, Proxy, Shape
from corpusmill.mixing.proxies.trainer import Trainer, find_device, has_fast_bfloat16

TARGETS = {"2M": 4, "30M": 2.5}
STEPS = 200


def llama_like(ours: Llama, shape: Shape) -> torch.nn.Module:
    """With the same weights."""
    config = transformers.LlamaConfig(
        vocab_size=ours.embedding.num_embeddings,
        hidden_size=shape.width,
        intermediate_size=shape.hidden,
        num_hidden_layers=shape.layers,
        num_attention_heads=shape.heads,
        tie_word_embeddings=True,
        use_cache=False,
    )
    theirs = transformers.LlamaForCausalLM(config)
    pairs = [(theirs.model.embed_tokens, ours.embedding.weight)]
    for layer, block in zip(theirs.model.layers, ours.blocks, strict=True):
        attention, mlp = layer.self_attn, layer.mlp
        pairs += zip((attention.q_proj, attention.k_proj, attention.v_proj), block.qkv.weight.chunk(3), strict=True)
        pairs += zip((mlp.gate_proj, mlp.up_proj), block.gate_and_up.weight.chunk(2), strict=True)
        pairs += [(attention.o_proj, block.attention_out.weight), (mlp.down_proj, block.mlp_out.weight)]
    for module, weight in pairs:
        module.weight.data.copy_(weight)
    return theirs


def rate(run, proxy: Proxy) -> float:
    """Of a second run, as in a sweep, where only the first compiles."""
    for _ in range(2):
        started = time.perf_counter()
        run()
        if proxy.device != "cpu":
            torch.cuda.synchronize()
    return proxy.tokens / (time.perf_counter() - started)


def rates(proxy: Proxy, checkpoint: Path) -> tuple[float, float]:
    shape, trainer = proxy.shape, Trainer(proxy, proxy.shape.vocabulary)
    domains = [to_windows(np.random.default_rng(0).integers(shape.vocabulary, size=proxy.tokens + 1), shape.context)]
    model = llama_like(trainer.model, shape).to(proxy.device)
    optimizer = torch.optim.AdamW(model.parameters(), fused=True)

    def eager() -> None:
        for _, (windows, _) in zip(range(proxy.steps), batches(domains, np.ones(1), shape.batch, 0), strict=False):
            ids = torch.from_numpy(windows[:, :-1]).to(proxy.device)
            with torch.autocast(proxy.device, torch.bfloat16, has_fast_bfloat16(proxy.device)):
                loss = model(ids, labels=ids).loss
            loss.backward()
            torch.nn.utils.clip_grad_norm_(model.parameters(), 1)
            optimizer.step()
            optimizer.zero_grad()

    return rate(lambda: trainer.train(domains, np.ones(1), 0, checkpoint, lambda steps: None), proxy), rate(
        eager, proxy
    )


def main() -> None:
    device = find_device(None)
    if device == "cpu":
        print("There is no GPU, so the targets are not measured.")
    for size in ["250K"] if device == "cpu" else TARGETS:
        shape = SIZES[size]
        with tempfile.TemporaryDirectory() as folder:
            ours, theirs = rates(Proxy(size, shape, STEPS, device), Path(folder, "checkpoint.pt"))
        print(
            f"{shape.layers} layers × {shape.width} on {device}: {ours:,.0f} tokens/s against {theirs:,.0f}, "
            f"{ours / theirs:.1f}×" + (f" (target {TARGETS[size]}×)" if size in TARGETS else "")
        )


if __name__ == "__main__":
    main()
