"""Which models are downloaded, and what happens without them. Tiny made-up checkpoints stand in for the hub's."""

import asyncio
import json
import math
import os
import random
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest

from runner.core.events import ignore
from runner.core.messages import ToolSpec
from runner.core.passages import Passage
from runner.formats.cache_folder import models_folder
from runner.models.embeddings import embedder_for, loader, local, reranker
from runner.models.embeddings.bert_export import export
from runner.models.embeddings.tokenizer import load_tokenizer
from runner.models.settings import Settings
from runner.search import model_choice
from runner.search.index import Index
from runner.search.tool_finder import ToolFinder
from runner.store.sqlite import SqliteDatabase
from tests.models.local.hub import Hub
from tests.support.platforms import needs_posix

tokenizers = pytest.importorskip("tokenizers")
pytest.importorskip("onnxruntime")

WORDS = ["[UNK]", "[CLS]", "[SEP]", "kettle", "toaster", "price", "preis", "kocher", "the", "is", "der", "ist"]
SIZE, HEADS = 32, 2
ENGLISH = ["The price of the kettle is 30.", "The price of the toaster is 45.", "We are closed."]
GERMAN = ["Der Preis ist 30 für den Kocher.", "Der Preis ist 45 für den Toaster.", "Wir sind nicht im Laden."]


def made_up_tensors(*, classifier):
    chance = np.random.default_rng(0)
    shapes = {
        f"embeddings.{kind}_embeddings": (rows, SIZE)
        for kind, rows in (("word", len(WORDS)), ("position", 512), ("token_type", 2))
    }
    layer = [
        *(f"attention.self.{one}" for one in ("query", "key", "value")),
        "attention.output.dense",
        "intermediate.dense",
        "output.dense",
    ]
    shapes |= {f"encoder.layer.0.{name}": (SIZE, SIZE) for name in layer}
    shapes |= {
        f"{name}.LayerNorm": (SIZE,)
        for name in ("embeddings", "encoder.layer.0.attention.output", "encoder.layer.0.output")
    }
    shapes |= {"pooler.dense": (SIZE, SIZE), "classifier": (1, SIZE)} if classifier else {}
    tensors = {f"{name}.weight": chance.normal(len(shape) == 1, 0.2, shape) for name, shape in shapes.items()}
    return tensors | {f"{name}.bias": chance.normal(0, 0.1, shape[0]) for name, shape in shapes.items()}


def checkpoint(*, classifier):
    header, data = {"__metadata__": {"format": "pt"}}, b""
    for name, tensor in made_up_tensors(classifier=classifier).items():
        offsets = [len(data), len(data := data + tensor.astype("<f4").tobytes())]
        header[f"bert.{name}"] = {"dtype": "F32", "shape": tensor.shape, "data_offsets": offsets}
    described = json.dumps(header).encode()
    tokenizer = tokenizers.Tokenizer(tokenizers.models.WordLevel({word: at for at, word in enumerate(WORDS)}, "[UNK]"))
    tokenizer.normalizer, tokenizer.pre_tokenizer = (
        tokenizers.normalizers.Lowercase(),
        tokenizers.pre_tokenizers.Whitespace(),
    )
    tokenizer.post_processor = tokenizers.processors.BertProcessing(("[SEP]", 2), ("[CLS]", 1))
    config = {"model_type": "bert", "num_hidden_layers": 1, "num_attention_heads": HEADS, "layer_norm_eps": 1e-12}
    return {
        "config.json": json.dumps(config).encode(),
        "tokenizer.json": tokenizer.to_str().encode(),
        "model.safetensors": len(described).to_bytes(8, "little") + described + data,
    }


def plain_bert(ids, types):
    """The same network in full precision, as its paper gives it."""
    weights = made_up_tensors(classifier=True)

    def dense(name, x):
        return x @ weights[f"{name}.weight"].T + weights[f"{name}.bias"]

    def normalized(name, x):
        x = (x - x.mean(1, keepdims=True)) / x.std(1, keepdims=True)
        return x * weights[f"{name}.LayerNorm.weight"] + weights[f"{name}.LayerNorm.bias"]

    rows = {"word": ids, "position": list(range(len(ids))), "token_type": types}
    x = normalized("embeddings", sum(weights[f"embeddings.{kind}_embeddings.weight"][at] for kind, at in rows.items()))
    layer = "encoder.layer.0"
    q, k, v = (
        dense(f"{layer}.attention.self.{one}", x).reshape(len(ids), HEADS, -1) for one in ("query", "key", "value")
    )
    shares = np.exp(np.einsum("ihd,jhd->hij", q, k) / math.sqrt(SIZE / HEADS))
    attended = np.einsum("hij,jhd->ihd", shares / shares.sum(2, keepdims=True), v).reshape(x.shape)
    x = normalized(f"{layer}.attention.output", x + dense(f"{layer}.attention.output.dense", attended))
    inner = dense(f"{layer}.intermediate.dense", x)
    inner *= (1 + np.vectorize(math.erf)(inner / math.sqrt(2))) / 2
    x = normalized(f"{layer}.output", x + dense(f"{layer}.output.dense", inner))
    return dense("classifier", np.tanh(dense("pooler.dense", x[0]))).item()


@pytest.fixture
def hub(tmp_path, monkeypatch):
    server = Hub()
    for name, content in (files := checkpoint(classifier=False)).items():
        (tmp_path / name).write_bytes(content)
    export(tmp_path / "config.json", tmp_path / "model.safetensors", tmp_path / "model.onnx")
    server.repos[local.REPOSITORY] = files | {loader.WEIGHTS: (tmp_path / "model.onnx").read_bytes()}
    server.repos |= {model.repository: files for model in (local.MULTILINGUAL, local.SECOND_OPINION)}
    server.repos |= {
        model.repository: checkpoint(classifier=True) for model in (reranker.ENGLISH, reranker.MULTILINGUAL)
    }
    monkeypatch.setenv("HF_ENDPOINT", server.url)
    monkeypatch.setenv("AGENTRUN_THREADS", "1")
    monkeypatch.setattr(model_choice, "_warned", set())
    yield server
    server.close()


def asked_of(hub):
    return {"/".join(seen.path.split("/")[1:3]) for seen in hub.requests}


def search(texts, *queries, name="local"):
    """The numbers of the texts found for the last query, and the notices."""
    index, events = Index(SqliteDatabase(None), "help", embedder_for(name, Settings(), os.environ)), []
    asyncio.run(index.put([(str(n), "1", [Passage(str(n), "", text)]) for n, text in enumerate(texts)], events.append))
    hits = [asyncio.run(index.search(query, 2, events.append))[0] for query in queries][-1]
    return [int(hit.passage.source) for hit in hits], [one.data["message"] for one in events if one.type == "notice"]


@needs_posix
def test_a_chat_loads_the_model_before_anything_is_typed(project, provider, hub):
    from tests.support.terminal import Terminal

    project.write("agents/help/kettle.md", ENGLISH[0])
    assert project.run("search", project.agent("rag: {documents: [help/]}"), "price").code == 0
    # Loading the model makes these again.
    folder = (models_folder(os.environ) / local.REPOSITORY / loader.WEIGHTS).parent
    for copy in folder.glob("*.prepared"):
        copy.unlink()
    with closing(Terminal(project.root, "agents/a.yaml")) as terminal:
        terminal.wait_until(lambda: any(folder.glob("*.prepared")), "The prepared model")
    assert not provider.requests


def test_an_exported_model_scores_as_the_checkpoint_does(hub):
    scores = asyncio.run(
        reranker.Reranker(os.environ, reranker.ENGLISH).scores("kettle price", ["the toaster", "is"], ignore)
    )
    expected = [plain_bert([1, 3, 5, 2, *rest, 2], [0] * 4 + [1] * (len(rest) + 1)) for rest in ([8, 4], [9])]
    assert scores == pytest.approx(expected, abs=0.06)


@pytest.mark.parametrize(
    ("texts", "query", "models"),
    [
        (ENGLISH, "price", [local.ENGLISH, reranker.ENGLISH]),
        (GERMAN, "Preis", [local.MULTILINGUAL, reranker.MULTILINGUAL]),
        (ENGLISH[:1], "price", [local.ENGLISH]),
        (ENGLISH, "Thanks!", []),
    ],
)
def test_models_go_by_language_and_come_only_when_they_can_change_the_result(hub, texts, query, models):
    assert search(texts, query)[1] == []
    assert asked_of(hub) == {model.repository for model in models}


def test_naming_the_model_rules_out_the_others(hub):
    assert sorted(search(GERMAN, "Preis", name=f"local:{local.REPOSITORY}")[0]) == [0, 1]
    assert asked_of(hub) == {local.REPOSITORY}


@pytest.mark.parametrize("sign", [1, -1])
def test_the_reranker_decides_between_close_passages(hub, monkeypatch, sign):
    async def scores(self, query, passages, emit):
        return [8.0 * (sign if "toaster" in text else -sign) if "price" in text else -11.0 for text in passages]

    monkeypatch.setattr(reranker.Reranker, "scores", scores)
    assert search(ENGLISH, "price")[0] == [1, 0][::sign]


@pytest.mark.parametrize(
    ("texts", "query", "missing", "said"),
    [
        (ENGLISH, "price", reranker.ENGLISH, "without the ranking model"),
        (GERMAN, "Preis", reranker.MULTILINGUAL, "without the ranking model"),
        (GERMAN, "Preis", local.MULTILINGUAL, "with the model for English"),
    ],
)
@pytest.mark.parametrize("files", [{}, {"model.safetensors": b"not a model"}])
def test_a_model_that_cannot_be_had_is_named_once(hub, texts, query, missing, said, files):
    hub.repos[missing.repository] = files and hub.repos[missing.repository] | files
    found, (told,) = search(texts, query, query)
    assert (sorted(found), said in told, missing.repository.partition("/")[2] in told) == ([0, 1], True, True)


@pytest.mark.parametrize(("count", "second"), [(20, set()), (60, {local.SECOND_OPINION.repository})])
def test_a_second_model_helps_only_among_many_tools(hub, count, second):
    tools = [ToolSpec(f"tool{n}", "Kettle price." if n == 7 else "The toaster.", {}) for n in range(count)]
    finder = ToolFinder(tools, embedder_for("local", Settings(), os.environ))
    assert asyncio.run(finder.relevant("kettle price", "balanced", ignore))[0][0] == "tool7"
    assert asked_of(hub) == {local.REPOSITORY, *second}


@pytest.mark.slow
@pytest.mark.downloads
def test_the_real_reranker_gives_the_scores_of_its_model_card(tmp_path):
    model = reranker.Reranker({**os.environ, "AGENTRUN_CACHE": str(tmp_path)}, reranker.ENGLISH)
    scores = asyncio.run(
        model.scores("How many people live in Berlin?", ["Berlin is well known for its museums."], ignore)
    )
    assert scores == pytest.approx([-4.32], abs=0.4)


def test_a_part_of_the_vocabulary_makes_the_same_tokens_as_all_of_it(tmp_path):
    chance = random.Random(7)
    pieces = {"".join(chance.choices("abcdé", k=chance.randint(1, 4))) for _ in range(150)}
    names = [
        "x",
        "[UNK]",
        "y",
        "[CLS]",
        "[SEP]",
        "#",
        "###",
        ".",
        *sorted(pieces),
        *sorted(f"##{one}" for one in pieces),
    ]
    whole = tokenizers.Tokenizer(tokenizers.models.WordPiece({name: at for at, name in enumerate(names)}))
    whole.normalizer = tokenizers.normalizers.BertNormalizer()
    whole.pre_tokenizer = tokenizers.pre_tokenizers.BertPreTokenizer()
    whole.post_processor = tokenizers.processors.BertProcessing(("[SEP]", 4), ("[CLS]", 3))
    whole.add_special_tokens(["[UNK]", "[CLS]", "[SEP]"])
    whole.save(str(tmp_path / "tokenizer.json"))
    for _ in range(100):
        tokenizer = load_tokenizer(tmp_path / "tokenizer.json")
        letters = [*"abcdABz #.\n", "[SEP]", *chance.choice(["", "", "\x07\t", "Ààé你"])]
        for _ in range(3):
            texts = ["".join(chance.choices(letters, k=chance.randint(0, 12))) for _ in range(chance.randint(1, 3))]
            assert tokenizer.encode(texts) == [whole.encode(text).ids for text in texts]


def test_a_prepared_vocabulary_that_was_cut_short_is_prepared_again(tmp_path):
    whole = tokenizers.Tokenizer(tokenizers.models.WordPiece({"[UNK]": 0, "fern": 1, "30": 2, "refund": 3}))
    whole.pre_tokenizer = tokenizers.pre_tokenizers.BertPreTokenizer()
    whole.add_special_tokens(["[UNK]"])
    whole.save(str(tmp_path / "tokenizer.json"))
    load_tokenizer(tmp_path / "tokenizer.json")
    [copy] = tmp_path.glob("*.prepared")
    saved = copy.read_bytes()
    for length in [*range(25), *range(len(saved) - 25, len(saved))]:
        copy.write_bytes(saved[:length])
        assert load_tokenizer(tmp_path / "tokenizer.json").encode(["fern refund"]) == [[1, 3]]


def test_a_prepared_model_whose_tensors_are_gone_is_prepared_again(hub, monkeypatch):
    def scores():
        monkeypatch.setattr(loader, "_encoders", {})
        return asyncio.run(reranker.Reranker(os.environ, reranker.ENGLISH).scores("kettle", ["the toaster"], ignore))

    first = pytest.approx(scores())
    assert scores() == first
    copies = list(Path(os.environ["AGENTRUN_CACHE"]).rglob("*.onnx.*.prepared"))
    assert len(copies) == 2
    for damaged in range(2):
        copies = sorted(copies[0].parent.glob("*.prepared"), key=lambda one: b"input_ids" in one.read_bytes())
        copies[damaged].unlink()
        assert scores() == first


def test_an_order_number_that_no_passage_has_needs_no_model(hub):
    assert search(ENGLISH, "Where is order 2317?") == ([], [])
    assert not hub.requests
    assert search([*ENGLISH, "Order 2317 was lost."], "Where is order 2317?")[0][0] == 3
