"""Transformer embeddings, with a tiny randomly initialized BERT."""

import json
import shutil

import numpy as np
import polars as pl
import pytest
from synthetic import generate_labeled_authors

import lookalike
from lookalike.features import embeddings, transformer

REASON = "needs the extra `encoder`"
torch = pytest.importorskip("torch", reason=REASON)
transformers = pytest.importorskip("transformers", reason=REASON)
tokenizers = pytest.importorskip("tokenizers", reason=REASON)

POSTS, LABELS = generate_labeled_authors(authors=40, posts=2)
# A word that only the encoder knows: it has the same token id as `kettle`.
SYNONYM = "samovar"
HIDDEN_SIZE = 16


def save_tiny_encoder(directory, seed=0):
    words = sorted({word.rstrip(".") for text in POSTS["text"] for word in text.split()})
    vocabulary = {word: i for i, word in enumerate(["[PAD]", "[UNK]", "[CLS]", "[SEP]", *words])}
    tokenizer = tokenizers.Tokenizer(tokenizers.models.WordLevel(vocabulary, "[UNK]"))
    tokenizer.normalizer = tokenizers.normalizers.Replace(SYNONYM, "kettle")
    tokenizer.pre_tokenizer = tokenizers.pre_tokenizers.Whitespace()
    tokenizer.post_processor = tokenizers.processors.BertProcessing(("[SEP]", 3), ("[CLS]", 2))
    torch.manual_seed(seed)
    config = transformers.BertConfig(
        vocab_size=len(vocabulary),
        hidden_size=HIDDEN_SIZE,
        num_hidden_layers=6,
        num_attention_heads=2,
        intermediate_size=32,
    )
    transformers.BertModel(config).save_pretrained(directory)
    tokenizer.save(str(directory / "tokenizer.json"))
    return directory


@pytest.fixture(scope="module")
def encoder_directory(tmp_path_factory):
    return save_tiny_encoder(tmp_path_factory.mktemp("encoder"))


@pytest.fixture(scope="module")
def profiler(encoder_directory):
    profiler = lookalike.Profiler(settings={"prior": "none"}, encoder=encoder_directory)
    return profiler.fit(POSTS, labels=LABELS)


def test_embedding_is_mean_of_full_models_hidden_states(encoder_directory):
    model = transformers.BertModel.from_pretrained(encoder_directory).eval()
    tokenizer = tokenizers.Tokenizer.from_file(str(encoder_directory / "tokenizer.json"))
    texts = ["the kettle is on", "a mug"]
    actual = transformer.load_transformer(str(encoder_directory)).embed_texts(texts)
    for text, row in zip(texts, actual, strict=True):
        with torch.no_grad():
            output = model(torch.tensor([tokenizer.encode(text).ids]), output_hidden_states=True)
        means = [output.hidden_states[layer][0].mean(0) for layer in transformer.POOLED_LAYERS]
        assert row == pytest.approx(torch.cat(means).numpy(), abs=1e-5)


def test_embedding_ignores_tokens_past_cap(encoder_directory):
    head = "kettle " * (transformer.MAX_TOKEN_COUNT - 1)
    texts = [f"{head}mug", f"{head}mug beans", f"{head}beans"]
    capped, longer, other = transformer.load_transformer(str(encoder_directory)).embed_texts(texts)
    assert longer == pytest.approx(capped, abs=1e-6)
    assert other != pytest.approx(capped, abs=1e-6)


def test_predict_uses_word_that_only_encoder_knows(profiler):
    profiles = profiler.predict_texts([f"the {w} and " * 20 for w in (SYNONYM, "zzz")], lang="en")
    assert profiles["drink_p_tea"][0] > profiles["drink_p_tea"][1] + 0.05


def test_saved_model_predicts_same_profile_in_any_batch(profiler, tmp_path):
    posts, _ = generate_labeled_authors(authors=5, seed=1)
    profiler.save(tmp_path / "m.lookalike")
    alone = lookalike.load(tmp_path / "m.lookalike").predict(posts.tail(6))
    assert alone.equals(profiler.predict(posts).tail(1))


def test_explain_lists_embedding_as_one_feature(profiler):
    target = profiler.explain(POSTS.head(2), top=1000).authors[0]["targets"]["drink"]
    contributions = {each["name"]: each["contribution"] for each in target["features"]}
    assert contributions["embedding"] > 0.1
    assert abs(contributions.get("calibration", 0)) < 0.01 * target["score"]


def test_evaluate_embeds_each_text_once(encoder_directory, monkeypatch):
    embedded, embed_texts = [], transformer.Transformer.embed_texts

    def record_texts(self, texts):
        embedded.extend(texts)
        return embed_texts(self, texts)

    monkeypatch.setattr(transformer.Transformer, "embed_texts", record_texts)
    options = {"settings": {"prior": "none"}, "encoder": encoder_directory, "folds": 2}
    result = lookalike.evaluate(POSTS, labels=LABELS, target="drink", **options)
    assert len(LABELS) <= len(embedded) == len(set(embedded))
    assert encoder_directory.name in str(result.methods)


def test_predict_rejects_changed_encoder(run, study, tmp_path):
    directory, model = save_tiny_encoder(tmp_path / "encoder"), tmp_path / "m.lookalike"
    options = ["--labels", study.labels, "--target", "drink", "--set", "prior=none"]
    assert run("train", study.posts, *options, "--encoder", directory, "-o", model).status == 0
    assert json.loads(run("models", model, "--json").out)["encoder"]["name"] == str(directory)
    transformer.load_transformer.cache_clear()
    save_tiny_encoder(directory, seed=1)
    failed = run("predict", study.posts, "-m", model)
    assert (failed.status, "checksum" in failed.err) == (2, True)


def test_features_exports_embeddings(run, study, encoder_directory):
    output = run("features", study.posts, "--encoder", encoder_directory, "--terms", 0).out
    columns = pl.read_csv(output.encode()).select("^embedding:.*$")
    assert columns.shape == (60, HIDDEN_SIZE * len(transformer.POOLED_LAYERS))
    assert np.isfinite(columns.to_numpy()).all()


def test_encoder_without_safetensors_is_rejected(encoder_directory, tmp_path):
    directory = shutil.copytree(encoder_directory, tmp_path / "encoder")
    (directory / "model.safetensors").rename(directory / "pytorch_model.bin")
    with pytest.raises(lookalike.LookalikeError, match="safetensors"):
        transformer.load_transformer(str(directory))


def test_encoder_with_custom_code_is_rejected(encoder_directory, tmp_path):
    directory = shutil.copytree(encoder_directory, tmp_path / "encoder")
    config = {"model_type": "custom", "auto_map": {"AutoConfig": "custom.Config"}}
    (directory / "config.json").write_text(json.dumps(config))
    (directory / "custom.py").write_text(f"open({str(tmp_path / 'marker')!r}, 'w')")
    with pytest.raises(lookalike.LookalikeError, match="cannot be loaded"):
        transformer.load_transformer(str(directory))
    assert not (tmp_path / "marker").exists()


@pytest.mark.parametrize(
    ("languages", "expected"),
    [
        (["en"] * 19 + ["de", None], embeddings.ENGLISH_ENCODER),
        (["en", "en", "de"], embeddings.MULTILINGUAL_ENCODER),
    ],
)
def test_default_encoder_depends_on_languages(languages, expected, encoder_directory, monkeypatch):
    tiny = transformer.load_transformer(str(encoder_directory))
    monkeypatch.setattr(embeddings, "load_transformer", lambda name: tiny)
    assert embeddings.Encoder.from_name("default", pl.Series(languages)).name == expected


def test_missing_extra_error_gives_install_command(monkeypatch):
    monkeypatch.setattr(transformer, "find_spec", lambda name: None)
    with pytest.raises(lookalike.LookalikeError, match=r"pip install -e '\.\[encoder\]'"):
        transformer.load_transformer("any")
