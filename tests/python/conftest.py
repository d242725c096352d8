"""Fixtures. FERRULE_BUILD names the build folder, and FERRULE_DEVICE the device under test."""

import re
import shutil
from functools import cache
from pathlib import Path

import pytest
import transformers
from bindings import ferrule
from samples import random_model, train_tokenizer

transformers.logging.disable_progress_bar()


@cache
def fetch(name):
    sizes = ["--prompt-tokens", 1, "--max-tokens", 1, "--repeat", 1]
    return ferrule("bench", "--model", name, *sizes)


@pytest.fixture(scope="session")
def pretrained():
    """The folder of a real model, which `ferrule` downloads once into its usual cache."""

    def folder(name):
        result = fetch(name)
        if result.returncode != 0 and re.search(r"https?://|HTTP \d", result.stderr):
            pytest.skip(result.stderr.splitlines()[-1])
        assert result.returncode == 0, result.stderr
        models = re.search(r"^models +(.*)$", ferrule("info").stdout, re.MULTILINE)[1]
        return Path(models) / name.replace("/", "--")

    return folder


@pytest.fixture(scope="session")
def trained(tmp_path_factory):
    """A folder that holds a small tokenizer.json in the given style."""

    @cache
    def folder(style):
        path = tmp_path_factory.mktemp(style)
        train_tokenizer(style).save(str(path / "tokenizer.json"))
        return path

    return folder


@pytest.fixture(scope="session")
def original_tiny(tmp_path_factory, trained):
    @cache
    def folder(family):
        path = tmp_path_factory.mktemp(family)
        random_model(family).save_pretrained(path)
        shutil.copy(trained("smollm2") / "tokenizer.json", path)
        return path

    return folder


@pytest.fixture
def tiny(original_tiny, tmp_path):
    """A whole small model of the given family, in a folder that the test may change."""
    return lambda family="llama": shutil.copytree(original_tiny(family), tmp_path / family)
