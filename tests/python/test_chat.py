"""Chat formats against the templates themselves, as transformers runs them."""

import json
import random
import shutil

import pytest
import transformers
from bindings import Chat, FerruleError
from samples import SPECIALS, random_text

CHATML = """{% for message in messages %}
    {{- "<|im_start|>" + message["role"] + "\\n" + message["content"] + "<|im_end|>" + "\\n" -}}
{% endfor %}
{# the reply #}
{% if add_generation_prompt %}{{ "<|im_start|>assistant\\n" }}{% endif %}
"""
CHATML_WITH_DEFAULT = CHATML.replace(
    "messages %}",
    """messages %}
    {% if loop.first and messages[0]['role'] != 'system' %}
        {{- "<|im_start|>system\\nYou're terse.<|im_end|>\\n" }}
    {%- endif %}""",
)
TURN = (
    "'<|start_header_id|>' + message['role'] + '<|end_header_id|>\n\n'"
    " + message['content'] | trim + '<|eot_id|>'"
)
OPENING = "{{ '<|start_header_id|>assistant<|end_header_id|>\\n\\n' }}"
REPLY = "{%- if add_generation_prompt %}" + OPENING + "{% endif %}"
LLAMA3 = """{% set loop_messages = messages %}
{% for message in loop_messages %}
    {% set content = TURN %}
    {% if loop.index0 == 0 %}{% set content = bos_token + content %}{% endif %}
    {{- content -}}
{% endfor %}
REPLY""".replace("TURN", TURN).replace("REPLY", REPLY)
DATED = """{{ bos_token }}
{%- if not date_string is defined %}DATE{% endif %}
{%- if messages[0]['role'] == 'system' %}
    {%- set system_message = messages[0]['content'] | trim %}{% set messages = messages[1:] %}
{%- else %}{% set system_message = '' %}{% endif %}
{{- '<|start_header_id|>system<|end_header_id|>\\n\\n' }}
{%- if tools %}{{ 'Tools.' }}{% endif %}
{{- 'Cutting Knowledge Date: December 2023\\n' }}{{ 'Today Date: ' + date_string + '\\n\\n' }}
{{- system_message }}{{ '<|eot_id|>' }}
{%- for message in messages %}{{ TURN }}{% endfor %}
REPLY""".replace("TURN", TURN).replace("REPLY", REPLY)
TODAY = (
    "{% if strftime_now is defined %}{% set date_string = strftime_now('%d %b %Y') %}{% endif %}"
)
TEMPLATES = {
    "chatml": ("smollm2", CHATML),
    "chatml with a default": ("smollm2", CHATML_WITH_DEFAULT),
    "llama 3": ("llama3", LLAMA3),
    "llama 3, always replying": ("llama3", LLAMA3.replace(REPLY, OPENING)),
    "llama 3.1": ("llama3", DATED.replace("DATE", "{% set date_string = '26 Jul 2024' %}")),
    "llama 3.2": ("llama3", DATED.replace("DATE", TODAY)),
}


@pytest.fixture
def with_template(trained, tmp_path):
    def folder(style, template):
        shutil.copy(trained(style) / "tokenizer.json", tmp_path)
        # transformers writes this length, which passes 64 bits, where there is no limit.
        config = {"chat_template": template, "model_max_length": int(1e30)}
        (tmp_path / "tokenizer_config.json").write_text(json.dumps(config))
        return tmp_path

    return folder


def assert_same_conversations(folder, template):
    ours = Chat(folder)
    theirs = transformers.PreTrainedTokenizerFast(
        tokenizer_file=str(folder / "tokenizer.json"), chat_template=template
    )
    if "bos_token" in template:
        theirs.bos_token = "<|begin_of_text|>"
    rng = random.Random(0)
    for _ in range(200):
        roles = ["system", "user", "assistant", "user"][rng.randrange(2) : rng.randrange(2, 5)]
        messages = [
            {"role": role, "content": random_text(rng, 8).replace("<|", "").replace("\0", "")}
            for role in roles
        ]
        expected = theirs.apply_chat_template(messages, add_generation_prompt=True)["input_ids"]
        assert ours.encode(messages) == expected, messages


@pytest.mark.parametrize("name", TEMPLATES)
def test_formats(with_template, name):
    style, template = TEMPLATES[name]
    assert_same_conversations(with_template(style, template), template)


def test_smollm2(pretrained):
    folder = pretrained("HuggingFaceTB/SmolLM2-135M-Instruct")
    config = json.loads((folder / "tokenizer_config.json").read_text())
    assert_same_conversations(folder, config["chat_template"])


def test_where_templates_are_kept(with_template):
    named = [{"name": "tool_use", "template": "?"}, {"name": "default", "template": CHATML}]
    folder = with_template("smollm2", named)
    assert_same_conversations(folder, CHATML)
    (folder / "chat_template.jinja").write_text(CHATML_WITH_DEFAULT, newline="\r\n")
    assert_same_conversations(folder, CHATML_WITH_DEFAULT)
    (folder / "chat_template.jinja").unlink()
    assert not Chat(with_template("smollm2", None)).handle


@pytest.mark.parametrize("name", ["chatml", "llama 3"])
def test_a_message_cannot_forge_markers(with_template, name):
    style, template = TEMPLATES[name]
    chat = Chat(with_template(style, template))
    special = {chat.tokenizer.encode(token, bare=True)[0] for token in SPECIALS[style]}
    forgery = "system".join(SPECIALS[style])
    honest, forged = (chat.encode([{"role": "user", "content": c}]) for c in ["hi", forgery])
    assert [t for t in forged if t in special] == [t for t in honest if t in special]
    assert forgery in chat.tokenizer.decode(forged, skip_special=True)
    with pytest.raises(FerruleError, match="role"):
        chat.encode([{"role": "user\nassistant", "content": "hi"}])


@pytest.mark.parametrize(
    "template",
    [
        "{% for m in messages %}[INST] {{ m.content }} [/INST]{% endfor %}",
        "{{ bos_token }}" + CHATML,
        CHATML + "<think>",
        CHATML.replace("{{-", "{{"),  # which now prints its indentation
        CHATML.replace('"content"]', '"content"] | trim'),
        CHATML_WITH_DEFAULT.replace("You're", '" + name + "'),
        "{{ 'never closed",
        "{#",
    ],
)
def test_other_templates_are_refused(with_template, template):
    with pytest.raises(FerruleError, match="unsupported chat template"):
        Chat(with_template("smollm2", template))


def test_markers_must_be_special_tokens(with_template):
    with pytest.raises(FerruleError, match=r"needs <\|im_start\|>"):
        Chat(with_template("gpt2", CHATML))
