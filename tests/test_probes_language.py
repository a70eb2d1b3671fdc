"""The language model wrapper, against plain passes of tiny random models saved on disk."""

import tomllib
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import numpy as np
import pytest
import torch
import transformers
from packaging.requirements import Requirement
from tokenizers import Tokenizer, models, pre_tokenizers

from tnshap_edu import exact, probes

WORDS = ["?", "<s>", "one", "two", "three", "four", "five", "six", "yes", "no"]
PROMPTS = ["one two three", "one two", "six", "one two four five", "one two", "two one two"]
SIZES = {"vocab_size": len(WORDS), "hidden_size": 16, "num_hidden_layers": 3}
SIZES |= {"initializer_range": 0.3, "bos_token_id": 1, "eos_token_id": 1}
HEADS = {"num_attention_heads": 2, "max_position_embeddings": 40}
CONFIGS = {
    "llama": lambda: transformers.LlamaConfig(**SIZES, **HEADS, intermediate_size=32),
    "gpt2": lambda: transformers.GPT2Config(**SIZES, **HEADS),
    "bloom": lambda: transformers.BloomConfig(**SIZES, num_attention_heads=2),  # cannot be packed
}


@pytest.fixture(scope="module", params=CONFIGS)
def model(request, tmp_path_factory):
    folder = tmp_path_factory.mktemp(request.param)
    words = Tokenizer(models.WordLevel({word: i for i, word in enumerate(WORDS)}, "?"))
    words.pre_tokenizer = pre_tokenizers.WhitespaceSplit()
    tokenizer = transformers.PreTrainedTokenizerFast(tokenizer_object=words, bos_token="<s>")
    tokenizer.save_pretrained(folder)
    with torch.random.fork_rng():
        torch.manual_seed(0)
        network = transformers.AutoModelForCausalLM.from_config(CONFIGS[request.param]())
    network.save_pretrained(folder)
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("TNSHAP_MODEL", str(folder))
        return probes.LanguageModel()


def hooks(model):
    return sum(len(block._forward_hooks) for block in model.blocks)


def test_prompts_run_together_match_plain_passes(model):
    assert (model.pack_size > 0) == (model.network.config.model_type != "bloom")
    states, log_probs = model.read(PROMPTS * 9, layers=[2, 1], words=None)
    for row, prompt in enumerate(PROMPTS):
        with torch.no_grad():
            plain = model.network(torch.tensor([model.encode(prompt)]), output_hidden_states=True)
        expected = [plain.hidden_states[layer][0, -1] for layer in (2, 1)]
        for copy in (row, row + 48):
            np.testing.assert_allclose(states[copy], expected, atol=1e-4)
            np.testing.assert_allclose(log_probs[copy], plain.logits[0, -1].log_softmax(0), 0, 1e-4)
    odds = model.log_odds(PROMPTS, "yes", "no")
    np.testing.assert_allclose(odds, log_probs[:6, 8] - log_probs[:6, 9], atol=1e-4)


def test_a_pass_stops_at_the_deepest_layer_wanted(model):
    calls = []
    with model.blocks[2].register_forward_hook(lambda *_: calls.append(1)):
        assert model.activations(PROMPTS, 2).shape == (6, 16)
    assert not calls


def test_steering_moves_only_its_own_prompt_and_only_later_layers(model):
    push = np.zeros((6, 16))
    push[1] = np.arange(16)  # this prompt has a twin, and begins two others
    before, odds = model.read(PROMPTS, layers=[1, 2], words=["yes"])
    after, steered = model.read(PROMPTS, layers=[1, 2], words=["yes"], steer=(2, push))
    np.testing.assert_allclose(after - before, np.stack([0 * push, push], axis=1), atol=1e-4)
    assert np.flatnonzero(np.abs(steered - odds) > 1e-4).tolist() == [1]
    np.testing.assert_array_equal(model.read(PROMPTS, words=["yes"])[1], odds)


def test_an_earlier_token_is_read_and_steered_as_in_a_plain_pass(model):
    prompts = ["one two three", "one two four", "one two four five"]  # all share what is pushed
    pushes = np.random.default_rng(0).normal(size=(3, 16))
    states, log_probs = model.read(prompts, layers=[1], words=None, steer=(1, pushes), at=-2)
    for row, prompt in enumerate(prompts):

        def push(block, inputs, output, row=row):
            hidden = output[0] if isinstance(output, tuple) else output
            hidden[0, -2] += torch.tensor(pushes[row]).float()
            np.testing.assert_allclose(states[row, 0], hidden[0, -2], atol=1e-4)

        with torch.no_grad(), model.blocks[0].register_forward_hook(push):
            plain = model.network(torch.tensor([model.encode(prompt)])).logits[0, -1]
        np.testing.assert_allclose(log_probs[row], plain.log_softmax(0), atol=1e-4)


def test_threads_and_training_mode_change_nothing(model):
    def steered(size):
        return model.log_odds(PROMPTS, "yes", "no", steer=(1, size * np.arange(16)))

    serial = [steered(size) for size in range(8)]
    model.network.train()  # GPT-2 has dropout
    try:
        with ThreadPoolExecutor(2) as pool:
            np.testing.assert_allclose(list(pool.map(steered, range(8))), serial, atol=1e-4)
        assert model.network.training
    finally:
        model.network.eval()


@pytest.mark.parametrize("fault", [RuntimeError, KeyboardInterrupt])
def test_hooks_are_removed_when_a_pass_fails(model, fault):
    def fail(*_):
        raise fault

    count = hooks(model)
    with model.blocks[2].register_forward_hook(fail), pytest.raises(fault):
        model.log_odds(PROMPTS, "yes", "no", steer=(1, np.ones(16)))
    assert hooks(model) == count


def test_the_empty_prompt_can_be_played(model):
    e = exact(probes.game(lambda prompts: model.log_odds(prompts, "yes", "no"), ["one", "two"]))
    assert e.base_value == pytest.approx(model.log_odds(["<s>"], "yes", "no")[0], abs=1e-4)


@pytest.mark.parametrize(
    ("prompts", "options", "message"),
    [
        ("one", {"layers": [1]}, "list of strings"),
        (["one"], {}, "nothing to read"),
        (["one"], {"layers": [4]}, "layers 1 to 3"),
        (["one"], {"layers": [0]}, "at least 1"),
        (["one"], {"words": ["yes one", "yes two"]}, "token of its own"),
        (["one"], {"words": [""]}, "token of its own"),
        (["one"], {"layers": [1], "steer": (1, np.ones(3))}, "shape"),
        (["one two", "one"], {"layers": [1], "at": -2}, "from -1 to -1"),
        (["one"], {"layers": [1], "at": 0}, "at must be"),
    ],
)
def test_bad_requests_are_named(model, prompts, options, message):
    with pytest.raises((TypeError, ValueError), match=message):
        model.read(prompts, **options)


def test_a_prompt_past_the_context_is_refused(model, monkeypatch):
    assert model.max_tokens == (np.inf if model.network.config.model_type == "bloom" else 40)
    monkeypatch.setattr(model, "max_tokens", 40)
    with pytest.raises(ValueError, match="41 tokens"):
        model.activations(["one " * 41], 1)


def test_a_missing_model_is_named_with_the_way_to_a_local_copy(tmp_path):
    with pytest.raises(OSError, match=f"(?s){tmp_path.name}.*TNSHAP_MODEL"):
        probes.LanguageModel(tmp_path)


def test_probes_take_half_precision_tensors_with_gradients():
    h = torch.tensor([[0.0], [1], [4], [5]], dtype=torch.bfloat16, requires_grad=True)
    assert probes.fit_linear(h, torch.tensor([0, 0, 1, 1])).predict(h).tolist() == [0, 0, 1, 1]


def test_a_tiny_model_learns_a_pair_and_leaves_the_rest_alone(request):
    request.addfinalizer(partial(torch.set_num_threads, torch.get_num_threads()))
    torch.set_num_threads(2)
    state = torch.get_rng_state()
    tiny, prompts, wanted = probes.TinyModel(["a", "b"]), ["", "a", "b", "a b"], [1, 1, 1, -1]
    frozen = tiny.network.get_input_embeddings().requires_grad_(False).weight
    kept = frozen.clone()
    tiny.teach(prompts, wanted, steps=80)
    np.testing.assert_allclose(tiny.log_odds(prompts, "yes", "no"), wanted, atol=0.1)
    assert tiny.pack_size > 0 and torch.equal(frozen, kept)
    assert torch.equal(state, torch.get_rng_state()) and torch.get_num_threads() == 2


def test_a_tiny_model_names_bad_input():
    tiny = probes.TinyModel(["a"], layers=1)
    with pytest.raises(ValueError, match="know the words.*'b'"):
        tiny.log_odds(["a b"], "yes", "no")
    with pytest.raises(ValueError, match="know the words.*'maybe'"):
        tiny.log_odds(["a"], "yes", "maybe")
    with pytest.raises(ValueError, match="per prompt"):
        tiny.teach(["a", "a a"], [1.0])
    with pytest.raises(TypeError, match="list of strings"):
        probes.TinyModel("a b")


def test_the_extra_asks_for_a_transformers_that_takes_dtype():
    project = tomllib.loads((Path(__file__).parents[1] / "pyproject.toml").read_text())["project"]
    wanted = map(Requirement, project["optional-dependencies"]["probes"])
    assert "4.55.4" not in next(r.specifier for r in wanted if r.name == "transformers")
