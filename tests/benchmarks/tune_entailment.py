"""Tunes the entailment model: python tests/benchmarks/tune_entailment.py

It needs torch, transformers and peft, and none of gitmem, so give it an environment of its own.
"""

import random
from pathlib import Path

import numpy as np
import torch
from peft import LoraConfig, get_peft_model
from transformers import AutoModelForSequenceClassification, AutoTokenizer

HERE = Path(__file__).resolve().parent
TUNING = HERE.parents[1] / "gitmem" / "index" / "models" / "graphs" / "deberta-tuning.npz"
MODEL = "cross-encoder/nli-deberta-v3-xsmall"
# The model's own classes: contradiction, entailment and neutral.
CLASSES = {"conflict": 0, "same": 1, "compatible": 2, "different": 2}
RANK = 4
EPOCHS = 3
BATCH = 24
LEARNING_RATE = 2e-3
SMOOTHING = 0.03


def rows(name: str) -> list[list[str]]:
    lines = (HERE / "pairs" / name).read_text("utf-8").rstrip("\n").split("\n")
    return [line.split("\t") for line in lines[1:]]


def batches(pairs: list[list[str]], epoch: int) -> list[list[list[str]]]:
    """A pair changes its order each epoch. Like lengths go together, to save padding."""
    turned = [
        [b, a, label] if (place + epoch) % 2 else [a, b, label]
        for place, (a, b, label) in enumerate(pairs)
    ]
    turned.sort(key=lambda pair: (len(pair[0]) + len(pair[1])) * random.uniform(0.85, 1.15))
    found = [turned[start : start + BATCH] for start in range(0, len(turned), BATCH)]
    random.shuffle(found)
    return found


def narrow(encoder: torch.nn.Module, length: int) -> None:
    """Leaves out the distances that a batch cannot have, which is most of the work."""
    every = encoder.LayerNorm(encoder.rel_embeddings.weight)
    middle = len(every) // 2
    encoder.get_rel_embedding = lambda: every[middle - length : middle + length]
    for layer in encoder.layer:
        layer.attention.self.pos_ebd_size = length


def tune(pairs: list[list[str]]) -> dict[str, np.ndarray]:
    """Low-rank changes to every linear layer (LoRA), by the names of the model's own weights."""
    tokenizer = AutoTokenizer.from_pretrained(MODEL)
    layers = ["query_proj", "key_proj", "value_proj", "dense", "classifier"]
    base = AutoModelForSequenceClassification.from_pretrained(MODEL)
    model = get_peft_model(base, LoraConfig(r=RANK, lora_alpha=RANK, target_modules=layers))
    model.eval()  # dropout would take a third of the time
    learned = {name: value for name, value in model.named_parameters() if value.requires_grad}
    steps = [batch for epoch in range(EPOCHS) for batch in batches(pairs, epoch)]
    optimiser = torch.optim.AdamW(learned.values())
    schedule = torch.optim.lr_scheduler.OneCycleLR(
        optimiser, LEARNING_RATE, total_steps=len(steps), pct_start=0.06, anneal_strategy="linear"
    )
    for step, batch in enumerate(steps):
        ones, others, labels = map(list, zip(*batch, strict=True))
        pieces = tokenizer(ones, others, padding=True, return_tensors="pt")
        narrow(base.deberta.encoder, pieces["input_ids"].shape[1])
        logits = model(**pieces).logits
        truth = torch.tensor([CLASSES[label] for label in labels])
        torch.nn.functional.cross_entropy(logits, truth, label_smoothing=SMOOTHING).backward()
        torch.nn.utils.clip_grad_norm_(learned.values(), 1.0)
        optimiser.step()
        schedule.step()
        optimiser.zero_grad()
        print(f"step {step + 1} of {len(steps)}", end="\r", flush=True)
    return {
        name.removeprefix("base_model.model.").removesuffix(".default.weight"): array
        for name, value in learned.items()
        for array in [value.detach().half().numpy()]
    }


def main() -> None:
    random.seed(0)
    torch.manual_seed(0)
    np.savez_compressed(TUNING, **tune(rows("tuning.tsv") + rows("entailment.tsv")))


if __name__ == "__main__":
    main()
