"""Models from the Hugging Face hub, with their trained weights, on speech, text and a photograph.

The speech needs the program espeak-ng. The photograph is $QUENCH_GALLERY_PHOTO, or else the
portrait among Matplotlib's sample data where Debian puts it.
"""

import io
import os
import subprocess
import sys
import wave
from collections.abc import Callable
from typing import Any

import torch
import torchvision
from torch import Tensor, nn

from .benchmark import Benchmark, scripted, traced
from .whisper import Transcriber

SENTENCES = [
    "The weather is cold today, so we will stay at home and read a good book by the fire.",
    "Please open the window.",
    "A compiler turns a program into instructions that a machine can run.",
]
PHOTO = "/usr/share/matplotlib/mpl-data/sample_data/grace_hopper.jpg"


def spoken(sentence: str) -> Tensor:
    """The samples at 16 kHz."""
    command = ["espeak-ng", "--stdout", "-v", "en-us", "-s", "140", sentence]
    with wave.open(io.BytesIO(subprocess.check_output(command))) as file:
        sound = torch.frombuffer(bytearray(file.readframes(1 << 24)), dtype=torch.int16) / 32768
        count = len(sound) * 16000 // file.getframerate()
    return torch.fft.irfft(torch.fft.rfft(sound), count) * count / len(sound)


def loaded(kind: str, name: str) -> Any:
    import transformers

    return getattr(transformers, kind).from_pretrained(name)


def tell(model: str, answer: object) -> None:
    print(f"{model}: {answer!r}", file=sys.stderr)


class Applied(nn.Module):
    """A model under a function that calls it with tensors and takes a tensor from its answer."""

    def __init__(self, model: Any, function: Callable[..., Tensor]) -> None:
        super().__init__()
        self.model, self.function = model, function

    def forward(self, *tensors: Tensor) -> Tensor:
        return self.function(self.model, *tensors)


def whisper_tiny() -> Benchmark:
    """Whisper from samples to tokens, one spoken sentence"""
    name = "openai/whisper-tiny"
    trained, processor = loaded("AutoModelForSpeechSeq2Seq", name), loaded("AutoProcessor", name)
    model = torch.jit.script(Transcriber(trained, processor.feature_extractor).eval())
    calls = [(spoken(sentence),) for sentence in SENTENCES[:2]]
    for (sound,) in calls:
        features = processor(sound.numpy(), sampling_rate=16000, return_tensors="pt")
        tokens = trained.generate(features.input_features, language="en", task="transcribe")[0]
        text = processor.decode(model(sound))
        assert text == processor.decode(tokens, skip_special_tokens=True), "not PyTorch's text"
        tell(name, text)
    return Benchmark(model, ["f32[T]"], calls)


def wav2vec2_base() -> Benchmark:
    """wav2vec 2.0 from samples to logits, one spoken sentence"""
    name = "facebook/wav2vec2-base-960h"
    processor = loaded("AutoProcessor", name)
    model = Applied(loaded("AutoModelForCTC", name), lambda model, sound: model(sound).logits)
    calls = [
        (
            processor(
                spoken(sentence).numpy(), sampling_rate=16000, return_tensors="pt"
            ).input_values,
        )
        for sentence in SENTENCES[:2]
    ]
    tell(name, processor.decode(model(*calls[0])[0].argmax(-1)))
    # LibTorch's own logits lie 3e-4 from those that it gives in float64.
    return traced(model, ["f32[B,T]"], calls, tolerance=2e-3)


def next_token_logits(model: Any, tokens: Tensor) -> Tensor:
    """With no mask, the model would look for packed sequences, which ONNX's exporter refuses."""
    return model(tokens, attention_mask=torch.ones_like(tokens), use_cache=False).logits


def distilgpt2() -> Benchmark:
    """DistilGPT2 from tokens to logits, three sentences as one text"""
    name = "distilbert/distilgpt2"
    tokenizer = loaded("AutoTokenizer", name)
    model = Applied(loaded("AutoModelForCausalLM", name), next_token_logits)
    texts = [" ".join(SENTENCES), "Please open the"]
    calls = [(tokenizer(text, return_tensors="pt").input_ids,) for text in texts]
    tell(name, texts[1] + tokenizer.decode(model(*calls[1])[0, -1].argmax()))
    return traced(model, ["i64[B,T]"], calls)


def sentence_vectors(model: Any, tokens: Tensor, mask: Tensor) -> Tensor:
    states = model(tokens, attention_mask=mask).last_hidden_state
    return nn.functional.normalize((states * mask[..., None]).sum(1), dim=1)


def minilm_l6() -> Benchmark:
    """MiniLM-L6 from tokens to vectors, three sentences"""
    name = "sentence-transformers/all-MiniLM-L6-v2"
    tokenizer = loaded("AutoTokenizer", name)
    batches = [tokenizer(SENTENCES[first:], padding=True, return_tensors="pt") for first in (0, 1)]
    calls = [(batch.input_ids, batch.attention_mask) for batch in batches]
    return traced(Applied(loaded("AutoModel", name), sentence_vectors), ["i64[B,T]"] * 2, calls)


def resnet18_trained() -> Benchmark:
    """ResNet-18, a photograph of 224×224"""
    from huggingface_hub import hf_hub_download
    from PIL import Image
    from safetensors.torch import load_file

    name = "timm/resnet18.a1_in1k"
    model = torchvision.models.resnet18().eval()
    model.load_state_dict(load_file(hf_hub_download(name, "model.safetensors")))
    imagenet = torchvision.models.ResNet18_Weights.DEFAULT
    photo = Image.open(os.environ.get("QUENCH_GALLERY_PHOTO", PHOTO)).convert("RGB")
    calls = [
        (imagenet.transforms(crop_size=side, resize_size=side)(photo)[None],) for side in (224, 288)
    ]
    tell(name, imagenet.meta["categories"][model(*calls[0]).argmax()])
    return scripted(model, ["f32[B,3,H,W]"], calls)
