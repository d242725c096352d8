"""The tokenizer against `tokenizers`."""

import random
import re
import shutil
import sys
import unicodedata

import pytest
import tokenizers
from bindings import FerruleError, Tokenizer
from samples import SPECIALS, edit_json, random_text


@pytest.fixture(
    scope="module",
    params=[*SPECIALS, "openai-community/gpt2", "HuggingFaceTB/SmolLM2-135M-Instruct"],
)
def pair(request, trained, pretrained):
    folder = (pretrained if "/" in request.param else trained)(request.param)
    return Tokenizer(folder), tokenizers.Tokenizer.from_file(str(folder / "tokenizer.json"))


@pytest.fixture
def editable(trained, tmp_path):
    shutil.copy(trained("llama3") / "tokenizer.json", tmp_path)
    return tmp_path / "tokenizer.json"


@pytest.mark.parametrize("plain_text", [False, True])
def test_random_text(pair, plain_text):
    ours, theirs = pair
    theirs.encode_special_tokens = plain_text
    rng = random.Random(1)
    for _ in range(3000):
        text, bare = random_text(rng), rng.random() < 0.5
        expected = theirs.encode(text, add_special_tokens=not bare).ids
        assert ours.encode(text, bare, plain_text) == expected, repr(text)


def test_characters_of_every_kind(pair):
    """Only those of Unicode 3.2: libraries differ in the later versions that they know."""
    ours, theirs = pair
    category = unicodedata.ucd_3_2_0.category
    known = [chr(i) for i in range(sys.maxunicode) if category(chr(i)) not in ("Cn", "Cs", "Co")]
    rng = random.Random(2)
    for character in known[:1500] + rng.sample(known, 2500):
        text = f"the{character}7 {character}! {character}{character}'s"
        assert ours.encode(text) == theirs.encode(text).ids, hex(ord(character))


@pytest.mark.parametrize("unit", ["o", "the", " ", "\n ", "7", "!", "你", "<|"])
def test_long_words(pair, unit):
    """A quadratic step would take minutes on these."""
    ours, theirs = pair
    text = unit * (100_000 // len(unit.encode())) + "x"
    assert ours.encode(text) == theirs.encode(text).ids


@pytest.mark.parametrize("skip_special", [False, True])
def test_decoding_any_tokens(pair, skip_special):
    ours, theirs = pair
    rng = random.Random(3)
    everything = range(theirs.get_vocab_size() + 5)
    few = [*range(300), *theirs.get_added_tokens_decoder()]  # single bytes, so mostly broken text
    for _ in range(2000):
        ids = rng.choices(rng.choice([everything, few]), k=rng.randrange(12))
        assert ours.decode(ids, skip_special) == theirs.decode(ids, skip_special), ids


def test_part_of_a_character_is_held_back(trained):
    ours = Tokenizer(trained("gpt2"))
    ids = ours.encode("a𝔘")
    pieces = ours.stream(ids)
    assert len(ids) > 3
    assert pieces == ["a", *[""] * (len(ids) - 2), "𝔘", ""]
    assert ours.stream(ids[:-1])[-1] == "\ufffd"


@pytest.mark.parametrize("text", [b"ab\xff", b"ab\xe4\xbd", b"ab\xed\xa0\x80", b"ab\xc0\x80"])
def test_text_must_be_utf8(trained, text):
    with pytest.raises(FerruleError, match="not UTF-8, at byte 2"):
        Tokenizer(trained("gpt2")).encode(text)


def test_both_spellings_of_merges(editable):
    text = random_text(random.Random(4), 500)
    expected = Tokenizer(editable.parent).encode(text)
    edit_json(editable, lambda t: t["model"].update(merges=[*map(" ".join, t["model"]["merges"])]))
    assert Tokenizer(editable.parent).encode(text) == expected


def test_entries_outside_the_alphabet_of_bytes(editable):
    def add_entries(t):
        vocabulary = t["model"]["vocab"]
        for spelling in [" ", "   ", " fox", "你好"]:
            vocabulary[spelling] = len(vocabulary)
        t["added_tokens"] = []

    edit_json(editable, add_entries)
    ours, theirs = Tokenizer(editable.parent), tokenizers.Tokenizer.from_file(str(editable))
    text = "你好    fox "
    assert ours.encode(text) == theirs.encode(text).ids
    last = range(theirs.get_vocab_size() - 4, theirs.get_vocab_size())
    assert ours.decode(last) == theirs.decode(last)


def steps(t):
    return t["pre_tokenizer"]["pretokenizers"]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"normalizer": {"type": "NFKC"}}, 'unsupported normalizer: {"type": "NFKC"}'),
        ({"pre_tokenizer": {"type": "Metaspace"}}, "unsupported pre_tokenizer: Metaspace"),
        ({"pre_tokenizer": None}, "unsupported pre_tokenizer: none"),
        ({"decoder": {"type": "WordPiece"}}, "unsupported decoder: WordPiece"),
        ({"post_processor": {"type": "RobertaProcessing"}}, "post_processor: RobertaProcessing"),
        ({"model": {"type": "Unigram"}}, "unsupported model: Unigram"),
        ({"model": None}, "model is missing"),
        ({"added_tokens": 3}, "added_tokens is not a list"),
        (lambda t: steps(t).reverse(), "last step"),
        (lambda t: steps(t)[0].update(pattern={"Regex": "x+"}), 'pattern: {"Regex": "x+"}'),
        (lambda t: steps(t)[0].update(behavior="Removed"), 'behavior: "Removed"'),
        (lambda t: steps(t)[1].update(add_prefix_space=True), "add_prefix_space: true"),
        (lambda t: t["model"].update(byte_fallback=True), "unsupported byte_fallback"),
        (lambda t: t["model"].update(dropout=0.1), "unsupported dropout: 0.1"),
        (lambda t: t["model"].update(end_of_word_suffix="</w>"), "end_of_word_suffix"),
        (lambda t: t["model"]["vocab"].update(a=-1), 'the id of "a"'),
        (lambda t: t["model"]["merges"].insert(0, ["a", "zzz"]), 'merges[0]: "zzz" is not in'),
        (lambda t: t["model"]["merges"].insert(1, 5), "merges[1]: not a pair"),
        (lambda t: t["added_tokens"][0].update(lstrip=True), "unsupported lstrip"),
        (lambda t: t["added_tokens"][0].update(id=2**40), "unsupported id"),
    ],
)
def test_refusals_name_the_cause(editable, change, message):
    edit_json(editable, change)
    with pytest.raises(FerruleError, match=r"tokenizer\.json: .*" + re.escape(message)):
        Tokenizer(editable.parent)
